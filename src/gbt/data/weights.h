// Facts about the rows' weights, none of which is negative. NULL stands for ones.
#ifndef ESP_GBT_DATA_WEIGHTS_H
#define ESP_GBT_DATA_WEIGHTS_H

#include "base/portable.h"

// Of the positive weights. The limits are 0 if there is none.
typedef struct {
  int64_t weighted_rows;
  double least, greatest;
} gbt_weight_summary;

// How many are 1, or -1 unless all others are 0.
static inline int64_t gbt_count_unit_weights(const double *weights, int64_t rows) {
  const uint64_t one = esp_bits(1);
  uint64_t ones = 0, others = 0;
#pragma omp simd reduction(+ : ones) reduction(| : others)
  for (int64_t row = 0; row < rows; row++) {
    // This bit is set in 1 and not in 0.
    const uint64_t bits = esp_bits(weights[row]), is_one = bits >> 52 & 1;
    ones += is_one;
    others |= bits ^ (one & -is_one);
  }
  return others ? -1 : (int64_t)ones;
}

// Weights that only hold rows out are the commonest, and the quickest to tell. Otherwise, positive
// numbers sort as their bits do, and taking one off the bits sends zero to the top.
static inline gbt_weight_summary gbt_summarise_weights(const double *weights, int64_t rows) {
  const int64_t ones = weights ? gbt_count_unit_weights(weights, rows) : rows;
  if (ones > 0) return (gbt_weight_summary){ones, 1, 1};
  uint64_t below_least = UINT64_MAX, greatest = 0;
  int64_t weighted_rows = rows;
  for (int64_t row = 0; weights && row < rows; row++) {
    const uint64_t bits = esp_bits(weights[row] + 0.0);
    weighted_rows -= bits == 0;
    below_least = bits - 1 < below_least ? bits - 1 : below_least;
    greatest = bits > greatest ? bits : greatest;
  }
  return (gbt_weight_summary){weighted_rows, esp_from_bits(below_least + 1),
                              esp_from_bits(greatest)};
}

#endif
