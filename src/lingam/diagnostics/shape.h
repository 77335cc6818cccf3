// How far a column of errors is from the normal law.
#ifndef ESP_LINGAM_DIAGNOSTICS_SHAPE_H
#define ESP_LINGAM_DIAGNOSTICS_SHAPE_H

#include "base/portable.h"

typedef struct {
  double deviation, skewness, excess_kurtosis; // all with divisor n
} lingam_shape;

lingam_shape lingam_shape_of(const double *errors, int64_t count);

#endif
