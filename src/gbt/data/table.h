// The table: the predictors as bin numbers, or "codes". It is made once, never changes, and serves
// every booster that trains on it.
//
// Boosting asks of a number only which side of a threshold it is on. So each column is cut into at
// most max_bin bins (cuts.h), and a cell shrinks to one byte. Code 0 is missing, and a factor's
// codes are R's own.
#ifndef ESP_GBT_DATA_TABLE_H
#define ESP_GBT_DATA_TABLE_H

#include "base/context.h"
#include "gbt/data/lines.h"
#include "gbt/data/predictors.h"

ESP_BEGIN_C

enum { GBT_NONE = -1 };

typedef enum { GBT_DENSE, GBT_SPARSE, GBT_UNUSED } gbt_storage;

typedef struct {
  int32_t bins;      // counting the missing one
  int32_t first_bin; // in a histogram
  int32_t first_cut; // in the layout's cuts
  int32_t column;    // its dense codes start at byte column * stride
  int32_t zero_bin;  // the code that sparse storage leaves out
  uint8_t width;     // bytes in a dense code; 0 if the feature is not stored densely
  bool categorical;
} gbt_feature;

// A histogram holds the narrow features, whose codes are one byte, then the wide ones, then the
// sparse ones. `order` lists them so, each kind in the table's own order.
typedef struct {
  gbt_feature *features;
  const double *cuts;
  int32_t *order;
  int32_t count, narrow, wide, sparse;
  int32_t bins;      // in a histogram
  int32_t row_bytes; // of dense codes
} gbt_layout;

// Dense codes lie column by column. Sparse ones lie row by row, as ascending histogram positions.
typedef struct {
  const gbt_feature *features;
  int64_t rows, stride;
  uint8_t *dense;
  int32_t *row_starts;
  int32_t *entries;
} gbt_codes;

// On a cluster the codes are those of one shard. Otherwise `first_row` is 0 and `all_rows` theirs.
typedef struct {
  gbt_layout layout;
  gbt_codes codes;
  int32_t first_row, all_rows;
  gbt_unbinned unbinned; // for linear leaves
} gbt_table;

ESP_INLINE int64_t gbt_stride(int64_t rows) {
  // An odd number of cache lines keeps a row's codes out of each other's cache sets.
  return 64 * (esp_ceil_div(rows, 64) | 1);
}

// There is always one column, for a leaf's route to read, and room to read a vector from any code.
ESP_INLINE int64_t gbt_dense_bytes(const gbt_layout *layout, int64_t rows) {
  return esp_max(1, layout->row_bytes) * gbt_stride(rows) + 64;
}

ESP_INLINE uint32_t gbt_dense_code(const uint8_t *codes, int32_t width, int64_t row) {
  if (width == 1) return codes[row];
  if (width == 2) return ((const uint16_t *)(const void *)codes)[row];
  return ((const uint32_t *)(const void *)codes)[row];
}

ESP_INLINE void gbt_put_code(uint8_t *codes, int32_t width, int64_t row, uint32_t code) {
  if (width == 1) {
    codes[row] = (uint8_t)code;
  } else if (width == 2) {
    ((uint16_t *)(void *)codes)[row] = (uint16_t)code;
  } else {
    ((uint32_t *)(void *)codes)[row] = code;
  }
}

// The index of the first of `count` ascending values that is not below `target`.
ESP_INLINE int32_t gbt_lower_bound(const int32_t *values, int32_t count, int32_t target) {
  int32_t first = 0;
  while (count > 0) {
    const int32_t half = count / 2;
    const bool below = values[first + half] < target;
    first = below ? first + half + 1 : first;
    count = below ? count - half - 1 : half;
  }
  return first;
}

ESP_INLINE uint32_t gbt_sparse_code(const gbt_codes *data, int32_t index, int64_t row) {
  const gbt_feature *feature = &data->features[index];
  const int32_t *entries = data->entries + data->row_starts[row];
  const int32_t count = data->row_starts[row + 1] - data->row_starts[row];
  const int32_t at = gbt_lower_bound(entries, count, feature->first_bin);
  const bool stored = at < count && entries[at] < feature->first_bin + feature->bins;
  return (uint32_t)(stored ? entries[at] - feature->first_bin : feature->zero_bin);
}

ESP_INLINE uint32_t gbt_code(const gbt_codes *data, int32_t index, int64_t row) {
  const gbt_feature *feature = &data->features[index];
  if (feature->width == 0) return gbt_sparse_code(data, index, row);
  return gbt_dense_code(data->dense + feature->column * data->stride, feature->width, row);
}

// How each column is cut: into `counts` levels, or into `counts` bins by one cut fewer.
typedef struct {
  int32_t features;
  const int32_t *counts, *categorical;
  const double *cuts;
  int64_t cut_count;
} gbt_bins;

// Checks `bins`, which may come from a saved fit. `storage` holds a gbt_storage for each feature.
bool gbt_lay_out(esp_context *context, const gbt_bins *bins, const int32_t *storage,
                 gbt_layout *layout);

// Sparse for a sparse column that is mostly zeros, and otherwise dense.
gbt_storage gbt_best_storage(const gbt_predictors *table, int32_t column);

// Fills `row_starts`, which is zeroed and one longer than the table, for the sparse features.
bool gbt_count_entries(esp_context *context, const gbt_predictors *table, const gbt_layout *layout,
                       int32_t *row_starts);

// Writes the codes into `data`, whose `row_starts` are counted and whose memory the caller
// provides.
bool gbt_encode(esp_context *context, const gbt_predictors *table, const gbt_layout *layout,
                const gbt_codes *data);

ESP_END_C

#endif
