// The state of the trees that the host is growing. grow.h has its steps.
#ifndef ESP_GBT_CPU_GROWER_H
#define ESP_GBT_CPU_GROWER_H

#include "gbt/cpu/table.h"
#include "gbt/tree/capacity.h"

typedef struct gbt_grower gbt_grower;
struct gbt_grower {
  // Counts the rows of the expansions' nodes, and hands them over with gbt_fill_nodes().
  bool (*partition)(gbt_grower *grower);
  // Sums one group's histogram of a node. Each thread calls it just before it searches the bins, so
  // they are still in its cache. NULL if `partition` has left the histograms in their slots.
  void (*histogram)(const gbt_grower *grower, const gbt_node *node, int32_t group,
                    gbt_histogram bins, int32_t thread);
  // With `histogram`: runs the search's task for each expansion and group, in place of a plain
  // loop.
  void (*run_search)(gbt_grower *grower, double work, esp_task *task);
  int32_t least_kept_rows; // in a smaller node, summing both children costs less than subtracting

  esp_context *context;
  const gbt_groups *groups;
  gbt_capacity capacity;
  gbt_growth growth;
  uint32_t faults;
  gbt_expansion *expansions; // of the current step
  int32_t expansion_count;

  esp_vector *nodes, *routes, *values, *level_sets;
  esp_vector *open; // the open nodes, from `next_open` on
  int64_t next_open;
  int32_t *leaves; // how many each tree has
  int32_t *free_slots, free_count;
  int32_t kept_count, most_kept; // slots that nodes hold between steps
  gbt_split *best;               // for each expansion, group and node of the expansion
  uint64_t *bars; // for each expansion and node: the bits of a score that some group has reached
  struct gbt_grower_scratch *scratch;
};

#endif
