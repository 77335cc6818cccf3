// The table as the CPU's histograms read it: in groups of features, each with its codes row by row.
#ifndef ESP_GBT_CPU_TABLE_H
#define ESP_GBT_CPU_TABLE_H

#include "gbt/data/table.h"

enum { GBT_GROUP_BYTES = 32, GBT_GROUP_BINS = 256 * GBT_GROUP_BYTES };

// Features whose histograms one task builds and searches while they are in its cache: dense ones
// with up to GBT_GROUP_BYTES of codes and GBT_GROUP_BINS together, a single one with more bins, or
// a run of sparse ones.
typedef struct {
  const int32_t *features;
  int32_t count;
  int32_t first_bin, bins;
  // Dense codes row by row, so that a row costs one cache line.
  uint8_t *codes;
  int32_t row_bytes; // 0 if sparse
  uint8_t offsets[GBT_GROUP_BYTES];
} gbt_group;

typedef struct {
  const gbt_table *table;
  gbt_group *groups;
  int32_t count;
  int32_t most_dense_bins; // in a group
} gbt_groups;

// How many of a round's trees to grow together. More give the threads more nodes to share, and
// fewer keep their rows' pairs in the cache.
int32_t gbt_trees_together(const gbt_table *table, int32_t trees_per_round, int32_t threads);

// The groups are sized for so many threads to share a round of so many trees.
bool gbt_make_groups(esp_context *context, const gbt_table *table, int32_t trees_per_round,
                     int32_t threads, gbt_groups *groups);

#endif
