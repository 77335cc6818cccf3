// The Hilbert-Schmidt independence criterion between all pairs of columns, with the gamma
// approximation of Gretton et al. (2008).
//
// No n by n matrix is stored. One pass finds the row means of each column's Gram matrix K. A second
// recomputes its entries, centres them and multiplies them, for a tile of column pairs at a time.
// In both passes a row's terms are added in order, by one GPU thread or one vector lane, and the
// rows' sums are then added in order on the host.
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

// Writes the statistic, and its mean and variance under independence, to [i][j] for each j < i.
// The mean is that of the statistic over n. With `first_rows`, the bandwidths come from 100 rows.
bool lingam_hsic(esp_context *context, const double *x, int32_t rows, int32_t columns,
                 bool first_rows, double *statistics, double *means, double *variances);

// The two passes on a card. The first writes sums[column][row], over all b. The second writes
// sums[LINGAM_HSIC_SUMS][row], over b < a, after the offsets have been sent once.
typedef struct lingam_hsic_card lingam_hsic_card;
lingam_hsic_card *lingam_hsic_cuda_open(esp_context *context, const lingam_hsic_data *data);
bool lingam_hsic_cuda_rows(const lingam_hsic_card *card, double *sums);
bool lingam_hsic_cuda_offsets(const lingam_hsic_card *card, const double *offsets);
bool lingam_hsic_cuda_tile(const lingam_hsic_card *card, lingam_hsic_tile tile, double *sums);

ESP_END_C

#endif
