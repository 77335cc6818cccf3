// Finished trees, as a fit stores them. A tree's nodes are in breadth-first order, left before
// right.
#ifndef ESP_GBT_PREDICT_FOREST_H
#define ESP_GBT_PREDICT_FOREST_H

#include "gbt/data/route.h"

ESP_BEGIN_C

// One array for each field of a node, from a fit that may have been damaged. Features and nodes are
// numbered from 1, as in R, and a leaf has 0 for both. tree/record.h describes the fields.
typedef struct {
  const int32_t *sizes, *feature, *left, *bin, *missing_left, *levels;
  const double *value;
  int64_t nodes, level_count;
  int32_t trees, outputs;
} gbt_forest;

// Proves that walking the forest ends and stays within bounds. Sets used[feature] for each split.
bool gbt_forest_check(esp_context *context, const gbt_forest *forest, const gbt_bins *bins,
                      bool *used);

// Makes a checked forest ready to walk over codes in the given layout.
bool gbt_forest_compile(esp_context *context, const gbt_forest *forest, const gbt_layout *layout,
                        gbt_model *model);

ESP_END_C

#endif
