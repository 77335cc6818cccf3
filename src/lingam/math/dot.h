#ifndef ESP_LINGAM_MATH_DOT_H
#define ESP_LINGAM_MATH_DOT_H

#include "base/portable.h"

// A dot product in eight partial sums, whatever the width of the machine's vectors.
ESP_INLINE double lingam_dot(const double *x, const double *y, int64_t count) {
  double s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0;
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    s0 += x[i] * y[i], s1 += x[i + 1] * y[i + 1];
    s2 += x[i + 2] * y[i + 2], s3 += x[i + 3] * y[i + 3];
    s4 += x[i + 4] * y[i + 4], s5 += x[i + 5] * y[i + 5];
    s6 += x[i + 6] * y[i + 6], s7 += x[i + 7] * y[i + 7];
  }
  double sum = ((s0 + s4) + (s2 + s6)) + ((s1 + s5) + (s3 + s7));
  for (; i < count; i++) sum += x[i] * y[i];
  return sum;
}

#endif
