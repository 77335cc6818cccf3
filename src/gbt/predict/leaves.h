// The leaf that each row reaches in each tree.
#ifndef ESP_GBT_PREDICT_LEAVES_H
#define ESP_GBT_PREDICT_LEAVES_H

#include "gbt/data/route.h"

ESP_BEGIN_C

// Leaves are numbered as in a fit: within their tree, from 1.
ESP_INLINE int32_t gbt_leaf_number(const gbt_trees *trees, int32_t tree, const gbt_codes *data,
                                   int64_t row) {
  return gbt_find_leaf(trees, tree, data, row) - trees->roots[tree] + 1;
}

// The result has a column for each tree: all the rounds of one output, then those of the next.
ESP_INLINE int32_t gbt_tree_in_column(const gbt_trees *trees, int64_t column) {
  const int32_t rounds = trees->count / trees->outputs;
  return (int32_t)(column % rounds * trees->outputs + column / rounds);
}

// On the context's device, for a whole number of rounds. `leaves` is in the host's memory.
bool gbt_find_leaves(esp_context *context, const gbt_model *model, const gbt_table *table,
                     int32_t *leaves);
bool gbt_cuda_find_leaves(esp_context *context, const gbt_model *model, const gbt_table *table,
                          int32_t *leaves);

ESP_END_C

#endif
