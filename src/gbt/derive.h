// Learning derived columns (data/derived.h) from a booster's training rows.
//
// The "mean of the outcome" at a level is the Newton step of its rows from the base score, less
// that of all rows, and shrunk towards zero. For squared error that is the usual smoothed target
// mean (Micci-Barreca, 2001). In this form it serves every loss, with weights and offsets.
//
// A training row must not see its own outcome, or the trees would learn to read it back. So the
// rows are dealt into inner folds, and each gets the mean of the other folds' rows. Rows that are
// held out, and new rows, get the mean of all.
//
// These sums are of doubles. Both devices sort a column's rows by level, and add each level's in
// the order of the rows.
#ifndef ESP_GBT_DERIVE_H
#define ESP_GBT_DERIVE_H

#include "gbt/derive_levels.h"

ESP_BEGIN_C

typedef struct {
  const gbt_table *table;
  const gbt_objective *objective;
  const gbt_outcome *outcome; // with the training weights
  const double *base_scores;
  const int32_t *inner_folds; // for each row, from 1 to GBT_MOST_INNER_FOLDS
} gbt_derive_task;

// The values with which the table's rows are trained or evaluated. They stay on the device that
// learnt the columns, which makes the codes too.
typedef struct gbt_derived_values gbt_derived_values;
struct gbt_derived_values {
  // Writes the values of the listed rows, column by column.
  bool (*read)(gbt_derived_values *values, const int32_t *rows, int32_t count, double *to);
  // As gbt_extend_table().
  bool (*encode)(gbt_derived_values *values, const gbt_table *to);
};

// Gives the `columns` their keys and values, or for "within" their second operands. `outputs` says
// for each whose gradients a mean takes. The operands of a column that is looked up are whole
// numbers with a sum below 2^32, and the second ones of "within" are its source's codes.
//
// It works on the context's device, or on the host if a card has too little room. NULL on failure.
gbt_derived_values *gbt_learn_derived(esp_context *context, const gbt_derive_task *task,
                                      gbt_derived *columns, const int32_t *outputs, int32_t count);

// The columns of `learning` are the caller's, and all its pointers are to the host's memory. The
// second function also returns NULL, without a failure, for lack of room.
gbt_derived_values *gbt_cpu_learn_derived(esp_context *context, const gbt_table *table,
                                          const gbt_learning *learning);
gbt_derived_values *gbt_cuda_learn_derived(esp_context *context, const gbt_table *table,
                                           const gbt_learning *learning);

ESP_END_C

#endif
