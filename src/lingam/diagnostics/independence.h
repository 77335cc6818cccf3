#ifndef ESP_LINGAM_DIAGNOSTICS_INDEPENDENCE_H
#define ESP_LINGAM_DIAGNOSTICS_INDEPENDENCE_H

#include "base/context.h"

// Writes the statistic, and its mean and variance under independence, to [i][j] for each j < i.
// The mean is that of the statistic over n. With `first_rows`, the bandwidths come from 100 rows.
bool lingam_hsic(esp_context *context, const double *x, int32_t rows, int32_t columns,
                 bool first_rows, double *statistics, double *means, double *variances);

#endif
