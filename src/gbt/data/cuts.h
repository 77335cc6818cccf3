// Where to cut each numeric column into bins.
#ifndef ESP_GBT_DATA_CUTS_H
#define ESP_GBT_DATA_CUTS_H

#include "base/context.h"
#include "gbt/data/predictors.h"

typedef struct {
  double *values; // ascending; a value at or below a cut falls in the bin before it
  int32_t count;
} gbt_cuts;

// Finds at most max_bin - 1 cuts for each column that is not categorical. `weights` may be
// NULL.
gbt_cuts *gbt_find_cuts(esp_context *context, const gbt_predictors *table, int32_t columns,
                        const int32_t *categorical, const double *weights, int32_t max_bin);

// For a table in shards, the same in two steps.

// Distinct values in ascending order, and how often each occurs, with a row counted by its weight.
typedef struct {
  double *values;
  int64_t *counts;
  int64_t size;
} gbt_value_counts;

// Where a shard lies in the whole table, how many rows of that have weight, and the largest weight.
typedef struct {
  int64_t first_row, weighted_rows;
  double heaviest;
} gbt_shard_place;

// For each column, its values in the shard's part of the sample. If not `sampled`, all of its
// values, or some max_bin + 1 of them, each counted once.
gbt_value_counts *gbt_count_values(esp_context *context, const gbt_predictors *table,
                                   int32_t columns, const double *weights, int32_t max_bin,
                                   gbt_shard_place place, bool sampled);

// `cuts` has room for max_bin - 1 values, or one fewer than `counted` has.
void gbt_place_cuts(const gbt_value_counts *counted, int32_t max_bin, gbt_cuts *cuts);

#endif
