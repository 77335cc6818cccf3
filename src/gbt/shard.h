// What a worker asks of its engine, in place of growing whole trees. All memory is the host's.
#ifndef ESP_GBT_SHARD_H
#define ESP_GBT_SHARD_H

#include "gbt/backend.h"

ESP_BEGIN_C

// A node's share of the worker's rows.
typedef struct {
  int32_t output, depth, begin, rows;
} gbt_range;

// Trees, with the lengths of their arrays.
typedef struct {
  gbt_trees trees;
  int32_t nodes;
  int64_t level_words;
} gbt_round_trees;

// No call has more expansions or ranges than a batch of the engine's capacity.
typedef struct {
  const gbt_capacity *(*capacity)(gbt_engine *engine);
  // From the last stage's counts over all rows, to this stage's over the worker's.
  bool (*sample)(gbt_engine *engine, gbt_stage stage, const void *before, void *after);
  // Divides the rows of the expansions' parents, and counts them.
  bool (*divide)(gbt_engine *engine, gbt_expansion *expansions, int32_t count,
                 const gbt_round_trees *sets);
  // Writes a histogram for each range to zeroed memory.
  bool (*sum)(gbt_engine *engine, const gbt_range *ranges, int32_t count, gbt_histogram to);
  // Adds the trees to the scores, which ends the round.
  bool (*advance)(gbt_engine *engine, const gbt_round_trees *round);
} gbt_shard_steps;

extern const gbt_shard_steps gbt_cpu_shard_steps, gbt_cuda_shard_steps;

ESP_END_C

#endif
