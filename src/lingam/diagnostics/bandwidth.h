#ifndef ESP_LINGAM_DIAGNOSTICS_BANDWIDTH_H
#define ESP_LINGAM_DIAGNOSTICS_BANDWIDTH_H

#include "base/portable.h"

// The root of the median of the positive squared differences among `values`, which it sorts, or 0
// if they are all equal.
double lingam_bandwidth(double *values, int64_t count);

#endif
