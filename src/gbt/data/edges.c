#include "gbt/data/edges.h"

#include <float.h>

#include "base/math.h"

// Never falls as the value rises, which is all that the search relies on.
ESP_INLINE int32_t bucket_of(const gbt_edge_index *index, double value) {
  const double place = (value - index->lowest) * index->buckets_per_unit;
  const double raised = place > 0 ? place : 0;
  return (int32_t)(raised < GBT_EDGE_BUCKETS - 1 ? raised : GBT_EDGE_BUCKETS - 1);
}

// For only a few values, one bucket serves.
void gbt_index_edges(const gbt_layout *layout, int32_t feature, int64_t values,
                     gbt_edge_index *index) {
  const int32_t count = layout->features[feature].bins - 2;
  const double *cuts = index->cuts = layout->cuts + layout->features[feature].first_cut;
  index->lowest = index->buckets_per_unit = index->starts[0] = 0;
  index->span = count + 1;
  if (layout->features[feature].categorical || count < 4 || values < GBT_EDGE_BUCKETS + count)
    return;
  // The outermost cuts may be infinite.
  const double step = (cuts[count - 2] - cuts[1]) / (GBT_EDGE_BUCKETS - 4);
  index->lowest = cuts[1] - 2 * step;
  index->buckets_per_unit = esp_clamp(1 / step, 0, DBL_MAX);
  index->span = 1;
  for (int32_t bucket = 0, below = 0; bucket < GBT_EDGE_BUCKETS; bucket++) {
    index->starts[bucket] = below;
    while (below < count && bucket_of(index, cuts[below]) <= bucket) below++;
    index->span = (int32_t)esp_max(index->span, below - index->starts[bucket] + 1);
  }
  for (int32_t bucket = 0; bucket < GBT_EDGE_BUCKETS; bucket++) {
    index->starts[bucket] = (int32_t)esp_min(index->starts[bucket], count + 1 - index->span);
  }
}

// Binary searches in step, which hides each one's chain of dependent loads.
ESP_INLINE void search_edges(const gbt_edge_index *restrict index, const double *restrict values,
                             int32_t count, uint32_t *restrict codes) {
  int32_t below[GBT_EDGE_BATCH];
#pragma omp simd
  for (int32_t i = 0; i < count; i++) below[i] = bucket_of(index, values[i]);
  for (int32_t i = 0; i < count; i++) below[i] = index->starts[below[i]];
  for (int32_t span = index->span; span > 1; span -= span / 2) {
    const int32_t half = span / 2;
    const double *cuts = index->cuts + half - 1;
#pragma omp simd
    for (int32_t i = 0; i < count; i++) below[i] += half & -(int32_t)(cuts[below[i]] < values[i]);
  }
#pragma omp simd
  for (int32_t i = 0; i < count; i++) codes[i] = isnan(values[i]) ? 0 : (uint32_t)below[i] + 1;
}
ESP_VECTORISE(search_edges,
              (const gbt_edge_index *restrict index, const double *restrict values, int32_t count,
               uint32_t *restrict codes),
              (index, values, count, codes));

void gbt_search_edges(esp_simd simd, const gbt_edge_index *index, const double *values,
                      int32_t count, uint32_t *codes) {
  search_edges_on[simd](index, values, count, codes);
}
