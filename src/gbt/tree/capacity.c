#include "gbt/tree/capacity.h"

#include <stdlib.h>

enum { LARGEST_BATCH = 4096 };

static bool needs_row_counts(const gbt_table *table, const gbt_params *params) {
  bool needed = false;
  for (int32_t j = 0; j < table->layout.count; j++) {
    needed |= gbt_counts_rows(params, &table->layout.features[j]);
  }
  return needed;
}

static int64_t pool_bytes(int64_t most) {
  const char *setting = getenv("ESPALIER_POOL_BYTES");
  return setting ? strtoll(setting, NULL, 10) : most;
}

gbt_capacity gbt_plan_capacity(const gbt_table *table, const gbt_params *params,
                               int32_t trees_per_round, int64_t most_bytes,
                               int64_t extra_slot_bytes) {
  gbt_capacity capacity = {.counts_rows = needs_row_counts(table, params)};
  const int64_t full_tree = (int64_t)1 << esp_min(params->max_depth, 40);
  capacity.tree_leaves = esp_min(full_tree, esp_max(1, table->all_rows / params->min_data_in_leaf));
  if (params->max_leaves > 0)
    capacity.tree_leaves = esp_min(capacity.tree_leaves, params->max_leaves);
  capacity.tree_nodes = (params->max_leaves > 0 ? 4 : 2) * capacity.tree_leaves;

  const int64_t bin_bytes =
      (int64_t)(sizeof(gbt_pair) + (capacity.counts_rows ? sizeof(int32_t) : 0));
  const int64_t affordable =
      pool_bytes(most_bytes) / (table->layout.bins * bin_bytes + extra_slot_bytes);
  // Only leaves above the greatest depth hold a histogram.
  const int64_t needed = trees_per_round * esp_min(capacity.tree_leaves, full_tree / 2);
  capacity.one_batch_a_depth = needed <= esp_min(affordable, LARGEST_BATCH);
  if (capacity.one_batch_a_depth) {
    capacity.batch = capacity.slots = capacity.kept_slots = (int32_t)needed;
  } else {
    // An expansion needs two free slots if its parent has none. Open nodes may hold the rest.
    capacity.slots = (int32_t)esp_max(3, esp_min(affordable, (int64_t)4 * LARGEST_BATCH));
    capacity.batch = (int32_t)esp_min(capacity.slots / 3, LARGEST_BATCH);
    capacity.kept_slots = capacity.slots - 2 * capacity.batch;
  }
  capacity.trees = (int32_t)esp_min(trees_per_round, capacity.batch);
  return capacity;
}
