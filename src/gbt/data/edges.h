// Finding a value's bin among a feature's cuts.
#ifndef ESP_GBT_DATA_EDGES_H
#define ESP_GBT_DATA_EDGES_H

#include "gbt/data/table.h"

enum { GBT_EDGE_BATCH = 64, GBT_EDGE_BUCKETS = 2048 };

// Where to search for a value's bin: among the `span` bins from the start of its bucket. Buckets
// divide the cuts' range evenly, so that most columns need one comparison for a value.
typedef struct {
  const double *cuts;
  double lowest, buckets_per_unit;
  int32_t span;
  int32_t starts[GBT_EDGE_BUCKETS];
} gbt_edge_index;

// For a search of so many `values`.
void gbt_index_edges(const gbt_layout *layout, int32_t feature, int64_t values,
                     gbt_edge_index *index);

// The codes of up to GBT_EDGE_BATCH values.
void gbt_search_edges(esp_simd simd, const gbt_edge_index *index, const double *values,
                      int32_t count, uint32_t *codes);

#endif
