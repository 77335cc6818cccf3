// Derived columns: numbers that are computed from a row's codes of one or two predictors. They
// follow the predictors in a table, and are cut into bins like them. gbt/derive.h learns them.
#ifndef ESP_GBT_DATA_DERIVED_H
#define ESP_GBT_DATA_DERIVED_H

#include "gbt/data/edges.h"

// A mean and a count are looked up, by the sum of their operands. "Within" is a difference.
typedef enum {
  GBT_LEVEL_MEAN,
  GBT_LEVEL_COUNT,
  GBT_WITHIN,
  GBT_DIFFERENCE,
  GBT_RATIO,
  GBT_PRODUCT,
  GBT_DERIVED_KINDS
} gbt_derived_kind;

typedef struct {
  gbt_derived_kind kind;
  int32_t sources[2];        // features; the second may be GBT_NONE, whose operand is 0
  const double *operands[2]; // for each code of its source
  // A key that is not listed has the value 0.
  const double *keys, *values;
  int64_t key_count;
} gbt_derived;

static inline bool gbt_is_looked_up(const gbt_derived *column) {
  return column->kind <= GBT_LEVEL_COUNT;
}

// The operands of one `side` in `count` rows from `first`.
void gbt_read_operands(const gbt_derived *column, int32_t side, const gbt_codes *codes,
                       int64_t first, int64_t count, double *operands);

// The column's values in up to GBT_EDGE_BATCH rows from `first`. NaN is missing.
void gbt_derive_values(const gbt_derived *column, const gbt_codes *codes, int64_t first,
                       int32_t count, double *values);

// Copies the codes of `from` to `to`, which has the same features and then derived ones, and
// encodes those. `given` is NULL, or has for each derived column NULL or the values to take in its
// place.
bool gbt_extend_table(esp_context *context, const gbt_table *from, const gbt_derived *columns,
                      const double *const *given, const gbt_table *to);

#endif
