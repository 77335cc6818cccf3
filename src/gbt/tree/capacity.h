// The sizes that a backend needs to plan a booster's memory. They change its speed, never its
// model.
#ifndef ESP_GBT_TREE_CAPACITY_H
#define ESP_GBT_TREE_CAPACITY_H

#include "gbt/tree/grow.h"

ESP_BEGIN_C

typedef struct {
  int64_t tree_leaves;    // the most that a tree can have
  int64_t tree_nodes;     // with room for as many again that a GPU splits ahead in vain
  int32_t batch;          // expansions in a step
  int32_t trees;          // grown together
  int32_t slots;          // histograms in the pool
  int32_t kept_slots;     // how many of them open nodes may hold
  bool counts_rows;       // whether histograms count rows
  bool one_batch_a_depth; // whether all nodes at one depth, of every tree, fit in a batch
} gbt_capacity;

// For a booster that has the device to itself, and for one of several that run side by side.
enum { GBT_POOL_BYTES = 1000000000, GBT_SIDE_POOL_BYTES = 32000000 };

// The pool takes `most_bytes`, or three slots if those are more. `extra_slot_bytes` is what the
// backend needs for each slot besides the histogram.
gbt_capacity gbt_plan_capacity(const gbt_table *table, const gbt_params *params,
                               int32_t trees_per_round, int64_t most_bytes,
                               int64_t extra_slot_bytes);

ESP_END_C

#endif
