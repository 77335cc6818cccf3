// Brings a column to mean 0 and variance 1, with divisor n. It is first mapped onto [-1, 1], so
// that neither its unit nor its offset can overflow a square or cancel a sum.
#ifndef ESP_LINGAM_STANDARDISE_H
#define ESP_LINGAM_STANDARDISE_H

#include <float.h>
#include <math.h>

#include "lingam/backend/table.h"

// The deviation is 0 for a constant column, and NaN for one with a value that is not finite.
typedef struct {
  double mean, deviation;
} lingam_moments;

typedef struct {
  double lowest[LINGAM_TEAM], highest[LINGAM_TEAM], sums[LINGAM_TEAM];
} lingam_partials;

// Starts the sums at 0, or at NaN where a value is not finite.
LINGAM_TEAM_CODE void lingam_range(const double *column, int32_t rows, lingam_partials *partials,
                                   double *lowest, double *highest) {
  LINGAM_TEAM_VECTOR(lane, LINGAM_TEAM) {
    partials->lowest[lane] = partials->highest[lane] = column[0];
    partials->sums[lane] = 0;
  }
  for (int32_t first = 0; first < rows; first += LINGAM_TEAM) {
    const int32_t lanes = (int32_t)esp_min(LINGAM_TEAM, rows - first);
    LINGAM_TEAM_VECTOR(lane, lanes) {
      const double x = column[first + lane];
      const double low = partials->lowest[lane], high = partials->highest[lane];
      partials->lowest[lane] = x < low ? x : low;
      partials->highest[lane] = x > high ? x : high;
      partials->sums[lane] += x * 0;
    }
  }
  LINGAM_TEAM_SYNC();
  *lowest = *highest = partials->lowest[0];
  for (int32_t lane = 1; lane < LINGAM_TEAM; lane++) {
    if (partials->lowest[lane] < *lowest) *lowest = partials->lowest[lane];
    if (partials->highest[lane] > *highest) *highest = partials->highest[lane];
  }
}

// Values that differ only by rounding, such as 0.3 and 0.1 + 0.2, count as equal.
ESP_INLINE bool lingam_varies(double lowest, double highest) {
  return highest / 2 - lowest / 2 > DBL_EPSILON * fabs(lowest / 2 + highest / 2);
}

// Adds up the partial sums, and clears them.
LINGAM_TEAM_CODE double lingam_total(lingam_partials *partials) {
  LINGAM_TEAM_SYNC();
  double total = 0;
  for (int32_t lane = 0; lane < LINGAM_TEAM; lane++) total += partials->sums[lane];
  LINGAM_TEAM_SYNC();
  LINGAM_TEAM_VECTOR(lane, LINGAM_TEAM) partials->sums[lane] = 0;
  return total;
}

// Replaces x by (x - shift) / divisor, and returns the mean of that or of its square.
LINGAM_TEAM_CODE double lingam_rescale(double *column, int32_t rows, double shift, double divisor,
                                       bool squared, lingam_partials *partials) {
  for (int32_t first = 0; first < rows; first += LINGAM_TEAM) {
    const int32_t lanes = (int32_t)esp_min(LINGAM_TEAM, rows - first);
    LINGAM_TEAM_VECTOR(lane, lanes) {
      const double x = (column[first + lane] - shift) / divisor;
      column[first + lane] = x;
      partials->sums[lane] += squared ? x * x : x;
    }
  }
  return lingam_total(partials) / rows;
}

// Also writes the column in float. A column that cannot be standardised becomes zero.
LINGAM_TEAM_CODE lingam_moments lingam_standardise(double *column, float *rounded,
                                                   const lingam_table *table,
                                                   lingam_partials *partials) {
  const int32_t rows = table->rows, padded = table->padded;
  double lowest = 0, highest = 0, deviation = 1;
  lingam_range(column, rows, partials, &lowest, &highest);
  const double middle = lowest / 2 + highest / 2, reach = highest / 2 - lowest / 2;
  lingam_moments moments = {middle, lingam_total(partials)};
  const bool usable = moments.deviation == 0 && lingam_varies(lowest, highest);
  if (usable) {
    const double mean = lingam_rescale(column, rows, middle, reach, false, partials);
    deviation = sqrt(lingam_rescale(column, rows, mean, 1, true, partials));
    moments.mean = middle + mean * reach;
    moments.deviation = deviation * reach;
  }
  const double factor = 1 / deviation;
  const int32_t kept = usable ? rows : 0;
  LINGAM_TEAM_VECTOR(row, padded) {
    const double z = column[row] * factor;
    column[row] = row < kept ? z : 0;
    rounded[row] = (float)column[row];
  }
  return moments;
}

#endif
