// The steps within a backend's grow(), one at a time, with their inputs and results in the host's
// memory. A worker of a cluster runs them at the caller's request, and the tests compare each on
// the GPU with its twin on the CPU.
#ifndef ESP_GBT_STEPS_H
#define ESP_GBT_STEPS_H

#include "gbt/backend.h"
#include "gbt/tree/capacity.h"

ESP_BEGIN_C

// No call has more expansions or ranges than a batch of the booster's capacity.
struct gbt_steps {
  const gbt_capacity *(*capacity)(const gbt_booster *booster);

  // From the last stage's counts over all rows, to this stage's over the table's own.
  bool (*sample)(gbt_booster *booster, gbt_stage stage, const void *before, void *after);

  // Divides the rows of the expansions' parents, and counts them. `sets` has only level sets.
  bool (*partition)(gbt_booster *booster, gbt_expansion *expansions, int32_t count,
                    const gbt_model *sets);

  // Writes a histogram for each range to zeroed memory.
  bool (*histogram)(gbt_booster *booster, const gbt_range *ranges, int32_t count, gbt_histogram to);

  // Adds a round's trees to the scores.
  bool (*update)(gbt_booster *booster, const gbt_model *round);

  // The rest serve only the tests, for a booster with one tree in a round.

  // Replaces what sampling leaves: the tree's parameters, each row's pair, and the root's rows.
  bool (*load)(gbt_booster *booster, const gbt_tree_params *tree, const gbt_pair *pairs,
               const int32_t *rows, int32_t count);

  // Copies out the numbers of a range's rows.
  bool (*read_rows)(gbt_booster *booster, gbt_range range, int32_t *rows);

  // The best splits of two siblings, from the histograms of the first and of their parent.
  bool (*search)(gbt_booster *booster, const gbt_node nodes[2], gbt_histogram histograms,
                 gbt_split best[2]);
};

// The expansion that `search` runs: nodes 0 and 1, with their histograms in slots 0 and 1.
static inline gbt_expansion gbt_sibling_expansion(const gbt_node nodes[2]) {
  gbt_expansion expansion;
  memset(&expansion, 0, sizeof expansion);
  expansion.count = 2;
  expansion.depth = nodes[0].depth;
  expansion.slots[1] = 1;
  expansion.searched = expansion.subtract = true;
  return expansion;
}

ESP_END_C

#endif
