#include "lingam/diagnostics/shape.h"

#include <math.h>

void lingam_shape(const double *errors, int64_t count, double shape[3]) {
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
  shape[0] = deviation * unit;
  shape[1] = third / (second * deviation);
  shape[2] = fourth * n / (second * second) - 3;
}
