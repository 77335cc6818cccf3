// How far a column of errors is from the normal law.
#ifndef ESP_LINGAM_DIAGNOSTICS_SHAPE_H
#define ESP_LINGAM_DIAGNOSTICS_SHAPE_H

#include "base/portable.h"

// Writes the standard deviation, skewness and excess kurtosis, all with divisor n.
void lingam_shape(const double *errors, int64_t count, double shape[3]);

#endif
