// Derived columns: numbers that are computed from a row's codes of one or two predictors. They
// follow the predictors in a table, and are cut into bins like them. gbt/derive.h learns them.
#ifndef ESP_GBT_DATA_DERIVED_H
#define ESP_GBT_DATA_DERIVED_H

#include "gbt/data/table.h"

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

ESP_INLINE bool gbt_is_looked_up(const gbt_derived *column) {
  return column->kind <= GBT_LEVEL_COUNT;
}

ESP_INLINE double gbt_operand(const gbt_derived *column, int32_t side, const gbt_codes *codes,
                              int64_t row) {
  const int32_t source = column->sources[side];
  return source == GBT_NONE ? 0 : column->operands[side][gbt_code(codes, source, row)];
}

// The value of a column that is not looked up. NaN is missing.
ESP_INLINE double gbt_combine_operands(gbt_derived_kind kind, double first, double second) {
  return kind == GBT_RATIO ? first / second : kind == GBT_PRODUCT ? first * second : first - second;
}

ESP_INLINE double gbt_computed_value(const gbt_derived *column, const gbt_codes *codes,
                                     int64_t row) {
  return gbt_combine_operands(column->kind, gbt_operand(column, 0, codes, row),
                              gbt_operand(column, 1, codes, row));
}

ESP_BEGIN_C

// `to` has the features of `from`, and then derived ones, whose codes this leaves as they are.
void gbt_copy_codes(const gbt_table *from, const gbt_table *to);

// The same, and encodes the derived features. `given` is NULL, or has for each of them NULL or the
// values to take in its place.
bool gbt_extend_table(esp_context *context, const gbt_table *from, const gbt_derived *columns,
                      const double *const *given, const gbt_table *to);

ESP_END_C

#endif
