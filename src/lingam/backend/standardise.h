// Brings a column to mean 0 and variance 1, with divisor n. It is first mapped onto [-1, 1], so
// that neither its unit nor its offset can overflow a square or cancel a sum.
#ifndef ESP_LINGAM_BACKEND_STANDARDISE_H
#define ESP_LINGAM_BACKEND_STANDARDISE_H

#include <float.h>
#include <math.h>

#include "lingam/backend/table.h"

// The deviation is 0 for a constant column, and NaN for one with a value that is not finite.
typedef struct {
  double mean, deviation;
} lingam_moments;

typedef struct {
  double lowest[LINGAM_BLOCK], highest[LINGAM_BLOCK], sums[LINGAM_BLOCK];
} lingam_partials;

// Also leaves the partial sums at 0, or at NaN if a value is not finite, since Inf * 0 is NaN.
LINGAM_BLOCK_INLINE void lingam_range(const double *column, int32_t rows, lingam_partials *partials,
                                      double *lowest, double *highest) {
  LINGAM_BLOCK_SIMD(thread, LINGAM_BLOCK) {
    partials->lowest[thread] = partials->highest[thread] = column[0];
    partials->sums[thread] = 0;
  }
  for (int32_t first = 0; first < rows; first += LINGAM_BLOCK) {
    const int32_t threads = (int32_t)esp_min(LINGAM_BLOCK, rows - first);
    LINGAM_BLOCK_SIMD(thread, threads) {
      const double x = column[first + thread];
      const double low = partials->lowest[thread], high = partials->highest[thread];
      partials->lowest[thread] = x < low ? x : low;
      partials->highest[thread] = x > high ? x : high;
      partials->sums[thread] += x * 0;
    }
  }
  LINGAM_BLOCK_SYNC();
  *lowest = *highest = partials->lowest[0];
  for (int32_t thread = 1; thread < LINGAM_BLOCK; thread++) {
    if (partials->lowest[thread] < *lowest) *lowest = partials->lowest[thread];
    if (partials->highest[thread] > *highest) *highest = partials->highest[thread];
  }
}

// Values that differ only by rounding, such as 0.3 and 0.1 + 0.2, count as equal.
ESP_INLINE bool lingam_varies(double lowest, double highest) {
  return highest / 2 - lowest / 2 > DBL_EPSILON * fabs(lowest / 2 + highest / 2);
}

// Adds up the partial sums, and clears them.
LINGAM_BLOCK_INLINE double lingam_total(lingam_partials *partials) {
  LINGAM_BLOCK_SYNC();
  double total = 0;
  for (int32_t thread = 0; thread < LINGAM_BLOCK; thread++) total += partials->sums[thread];
  LINGAM_BLOCK_SYNC();
  LINGAM_BLOCK_SIMD(thread, LINGAM_BLOCK) partials->sums[thread] = 0;
  return total;
}

// Replaces x by (x - shift) / divisor, and returns the mean of that or of its square.
LINGAM_BLOCK_INLINE double lingam_rescale(double *column, int32_t rows, double shift,
                                          double divisor, bool squared, lingam_partials *partials) {
  for (int32_t first = 0; first < rows; first += LINGAM_BLOCK) {
    const int32_t threads = (int32_t)esp_min(LINGAM_BLOCK, rows - first);
    LINGAM_BLOCK_SIMD(thread, threads) {
      const double x = (column[first + thread] - shift) / divisor;
      column[first + thread] = x;
      partials->sums[thread] += squared ? x * x : x;
    }
  }
  return lingam_total(partials) / rows;
}

// Also writes the column in float. A column that cannot be standardised becomes zero.
LINGAM_BLOCK_INLINE lingam_moments lingam_standardise(double *column, float *floats,
                                                      const lingam_table *table,
                                                      lingam_partials *partials) {
  const int32_t rows = table->rows, padded = table->padded;
  double lowest = 0, highest = 0, deviation = 1;
  lingam_range(column, rows, partials, &lowest, &highest);
  const double middle = lowest / 2 + highest / 2, half_range = highest / 2 - lowest / 2;
  lingam_moments moments = {middle, lingam_total(partials)};
  const bool usable = moments.deviation == 0 && lingam_varies(lowest, highest);
  if (usable) {
    const double mean = lingam_rescale(column, rows, middle, half_range, false, partials);
    deviation = sqrt(lingam_rescale(column, rows, mean, 1, true, partials));
    moments.mean = middle + mean * half_range;
    moments.deviation = deviation * half_range;
  }
  const double factor = 1 / deviation;
  const int32_t kept = usable ? rows : 0;
  LINGAM_BLOCK_SIMD(row, padded) {
    const double z = column[row] * factor;
    column[row] = row < kept ? z : 0;
    floats[row] = (float)column[row];
  }
  return moments;
}

#endif
