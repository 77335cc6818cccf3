// From the sums over a level's rows to its value in a derived column; see derive.h.
#ifndef ESP_GBT_DERIVE_LEVELS_H
#define ESP_GBT_DERIVE_LEVELS_H

#include "gbt/data/derived.h"
#include "gbt/loss/loss.h"

enum { GBT_MOST_INNER_FOLDS = 16 };

// For "within", `g` sums the weighted numbers and `h` their weights.
typedef struct {
  double g, h, rows;
} gbt_level_sums;

// The Newton step of all rows, and the hessian with which it counts in a level's.
typedef struct {
  double step, hessian;
} gbt_prior;

// The pointers are to the memory of the device that learns.
typedef struct {
  gbt_codes codes;
  const double *weights; // NULL for ones
  const int32_t *inner_folds;
  const gbt_gradient *gradients; // for each output and row
  const gbt_prior *priors;       // for each output: without each fold, and then with all
  gbt_derived *columns;
  const int32_t *outputs; // for each column
  int32_t folds, output_count, count;
} gbt_learning;

// What one row adds to the sums of a fold. That is number `folds` if it adds nothing.
typedef struct {
  double g, h;
  int32_t fold;
} gbt_level_term;

ESP_INLINE bool gbt_has_levels(const gbt_derived *column) {
  return column->kind <= GBT_WITHIN;
}

ESP_INLINE uint32_t gbt_level_key(const gbt_derived *column, const gbt_codes *codes, int64_t row) {
  if (column->kind == GBT_WITHIN) return gbt_code(codes, column->sources[1], row);
  return (uint32_t)(gbt_operand(column, 0, codes, row) + gbt_operand(column, 1, codes, row));
}

// From 0. A row without weight is in none, and so takes the value of all folds.
ESP_INLINE int32_t gbt_inner_fold(const gbt_learning *learning, int64_t row) {
  const bool trains = !learning->weights || learning->weights[row] > 0;
  return trains ? learning->inner_folds[row] - 1 : learning->folds;
}

ESP_INLINE gbt_level_term gbt_gradient_term(const gbt_learning *learning, int32_t output,
                                            int64_t row) {
  const gbt_gradient gradient = learning->gradients[output * learning->codes.rows + row];
  const gbt_level_term term = {gradient.g, gradient.h, gbt_inner_fold(learning, row)};
  return term;
}

// "Within" does not look at the outcome, so it needs only one fold.
ESP_INLINE gbt_level_term gbt_column_term(const gbt_learning *learning, int32_t index,
                                          int64_t row) {
  const gbt_derived *column = &learning->columns[index];
  if (column->kind != GBT_WITHIN) return gbt_gradient_term(learning, learning->outputs[index], row);
  const double number = gbt_operand(column, 0, &learning->codes, row);
  const double weight = learning->weights ? learning->weights[row] : 1;
  const gbt_level_term term = {weight * number, weight,
                               weight > 0 && isfinite(number) ? 0 : learning->folds};
  return term;
}

ESP_INLINE void gbt_add_level_term(gbt_level_sums *sums, gbt_level_term term) {
  sums->g += term.g;
  sums->h += term.h;
  sums->rows++;
}

// Added afresh, since subtracting the fold would leave a trace of it in the rounding.
ESP_INLINE gbt_level_sums gbt_without_fold(const gbt_level_sums *by_fold, int32_t folds,
                                           int32_t left_out) {
  gbt_level_sums rest = {0, 0, 0};
  for (int32_t fold = 0; fold < folds; fold++) {
    if (fold == left_out) continue;
    rest.g += by_fold[fold].g;
    rest.h += by_fold[fold].h;
    rest.rows += by_fold[fold].rows;
  }
  return rest;
}

// A level's mean or count, for the rows of one fold. A count leaves out only the row itself.
ESP_INLINE double gbt_level_value(const gbt_learning *learning, int32_t index,
                                  const gbt_level_sums *by_fold, int32_t fold) {
  const int32_t folds = learning->folds;
  if (learning->columns[index].kind == GBT_LEVEL_COUNT)
    return gbt_without_fold(by_fold, folds, folds).rows - (fold < folds);
  const gbt_level_sums rest = gbt_without_fold(by_fold, folds, fold);
  const gbt_prior all = learning->priors[learning->outputs[index] * (folds + 1) + fold];
  const double mean = (-rest.g - all.step * rest.h) / (rest.h + all.hessian);
  return isfinite(mean) ? mean + 0.0 : 0;
}

// For "within". A level without rows takes the mean of all.
ESP_INLINE double gbt_weighted_mean(gbt_level_sums sums) {
  const double mean = sums.g / sums.h;
  return isfinite(mean) ? mean : 0;
}

#endif
