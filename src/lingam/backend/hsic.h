// The two O(n^2) passes of HSIC (diagnostics/independence.h), which store no n by n matrix. The
// first finds the row sums of each column's Gram matrix K. The second recomputes its entries,
// centres them and multiplies them, for a tile of column pairs at a time. One GPU thread or vector
// lane adds a row's terms in order, and the host adds the rows in order, so the devices agree.
#ifndef ESP_LINGAM_BACKEND_HSIC_H
#define ESP_LINGAM_BACKEND_HSIC_H

#include "base/context.h"
#include "base/math.h"

ESP_BEGIN_C

enum {
  LINGAM_HSIC_TILE = 4,
  LINGAM_HSIC_SUMS = 2 * LINGAM_HSIC_TILE * LINGAM_HSIC_TILE, // each pair's products and squares
  LINGAM_HSIC_LANES = 32                                      // columns are padded to this
};

typedef struct {
  int32_t rows, columns;
  int64_t padded;
  double *values;  // [column][row], in units of the column's bandwidth
  double *offsets; // [column][row]: K_ab - offset_a - offset_b is the centred entry
} lingam_hsic_data;

// The pairs of columns (first + i, second + j), for i below `firsts` and j below `seconds`. In a
// tile on the diagonal, only those with j < i count.
typedef struct {
  int32_t first, firsts, second, seconds;
} lingam_hsic_tile;

ESP_INLINE double lingam_hsic_entry(double a, double b) {
  return esp_exp(-((a - b) * (a - b)));
}

ESP_INLINE double lingam_hsic_centred(const lingam_hsic_data *data, int32_t column, int64_t a,
                                      int64_t b) {
  const double *values = data->values + column * data->padded;
  const double *offsets = data->offsets + column * data->padded;
  return lingam_hsic_entry(values[a], values[b]) - (offsets[a] + offsets[b]);
}

typedef struct lingam_hsic_backend lingam_hsic_backend;
struct lingam_hsic_backend {
  esp_context *context;
  lingam_hsic_data data; // on the host
  // Set by the device. The first pass writes sum_b K_ab to data.offsets. The second, which runs
  // once the offsets are final, writes sums[LINGAM_HSIC_SUMS][a], over b < a.
  bool (*sum_rows)(const lingam_hsic_backend *backend);
  bool (*sum_tile)(const lingam_hsic_backend *backend, lingam_hsic_tile tile, double *sums);
  void *state;
};

// Each fills in the device's fields. data.values must be ready.
bool lingam_cpu_hsic_open(lingam_hsic_backend *backend);
bool lingam_cuda_hsic_open(lingam_hsic_backend *backend);

ESP_END_C

#endif
