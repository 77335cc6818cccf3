// The user's predictors, read where they lie.
#ifndef ESP_GBT_DATA_PREDICTORS_H
#define ESP_GBT_DATA_PREDICTORS_H

#include <math.h>

#include "base/portable.h"

#define GBT_MISSING_INTEGER INT32_MIN

// One of `reals` and `integers` is set. A sparse column lists its rows in ascending order, and is
// zero in all others.
typedef struct {
  const double *reals;
  const int32_t *integers;
  const int32_t *rows;
  int64_t stored;
  bool sparse;
} gbt_column;

typedef struct {
  int64_t rows;
  const gbt_column *columns;
} gbt_predictors;

// The stored value at `index`; NaN if it is missing.
static inline double gbt_stored_value(const gbt_column *column, int64_t index) {
  if (column->reals) return column->reals[index];
  const int32_t value = column->integers[index];
  return value == GBT_MISSING_INTEGER ? (double)NAN : (double)value;
}

static inline int64_t gbt_stored_row(const gbt_column *column, int64_t index) {
  return column->sparse ? column->rows[index] : index;
}

#endif
