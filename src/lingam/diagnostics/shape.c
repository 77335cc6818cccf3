#include "lingam/diagnostics/shape.h"

#include <math.h>

lingam_shape lingam_shape_of(const double *errors, int64_t count) {
  const double n = (double)count;
  // Working in units of the largest error keeps fourth powers in range.
  double unit = 0, mean = 0, second = 0, third = 0, fourth = 0;
  for (int64_t k = 0; k < count; k++) unit = fabs(errors[k]) > unit ? fabs(errors[k]) : unit;
  for (int64_t k = 0; k < count; k++) mean += errors[k] / unit;
  mean /= n;
  for (int64_t k = 0; k < count; k++) {
    const double e = errors[k] / unit - mean, square = e * e;
    second += square;
    third += square * e;
    fourth += square * square;
  }
  const double deviation = sqrt(second / n);
  return (lingam_shape){deviation * unit, third / (second * deviation),
                        fourth * n / (second * second) - 3};
}
