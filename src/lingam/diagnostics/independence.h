// The Hilbert-Schmidt independence criterion (HSIC) of every pair of columns, with the gamma
// approximation of Gretton et al. (2008). A column's Gram matrix is K_ab = exp(-(x_a - x_b)^2 / h),
// with h the median squared difference, and mu is its mean off the diagonal. For centred K and L,
//
//   t = sum_ab K_ab L_ab / n,  m = (1 - mu_K) (1 - mu_L) / n,
//   v = 2 (n - 4) (n - 5) / (n (n - 1) (n - 2) (n - 3)) * the mean over a != b of (K_ab L_ab)^2.
#ifndef ESP_LINGAM_DIAGNOSTICS_INDEPENDENCE_H
#define ESP_LINGAM_DIAGNOSTICS_INDEPENDENCE_H

#include "base/context.h"

// Writes t, m and v to [i][j] for each j < i. Under independence t is about gamma, with shape
// m^2 / v and scale n v / m. With `first_rows`, h comes from the first 100 rows.
bool lingam_hsic(esp_context *context, const double *x, int32_t rows, int32_t columns,
                 bool first_rows, double *statistics, double *means, double *variances);

#endif
