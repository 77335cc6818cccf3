// Where to cut each numeric column into bins.
#ifndef ESP_GBT_EDGES_H
#define ESP_GBT_EDGES_H

#include "base/context.h"
#include "gbt/table.h"

typedef struct {
  double *values; // ascending; a value at or below an edge falls in the bin before it
  int32_t count;
} gbt_edges;

// Finds at most max_bin - 1 edges for each column that is not categorical. Rows of weight zero
// have no say. `weights` may be NULL.
gbt_edges *gbt_find_edges(esp_context *context, const gbt_table *table, int32_t columns,
                          const int32_t *categorical, const double *weights, int32_t max_bin);

#endif
