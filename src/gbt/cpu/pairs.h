// The quantised pairs of one tree's rows. Below the root, histograms read them all over the table
// and wait for memory, so narrow ones are stored in half the bytes.
#ifndef ESP_GBT_CPU_PAIRS_H
#define ESP_GBT_CPU_PAIRS_H

#include "gbt/tree/quantise.h"

typedef struct {
  int32_t g, h;
} gbt_narrow_pair;
_Static_assert(GBT_NARROW_BITS < 31, "A narrow value and its sign fit in 32 bits.");

typedef struct {
  void *values; // a gbt_pair for each row if wide, else a gbt_narrow_pair
  bool wide;
} gbt_row_pairs;

ESP_INLINE gbt_pair gbt_row_pair(gbt_row_pairs pairs, int64_t row) {
  if (pairs.wide) return ((const gbt_pair *)pairs.values)[row];
  const gbt_narrow_pair *narrow = pairs.values;
  return (gbt_pair){narrow[row].g, narrow[row].h};
}

// Field by field, which compilers can vectorise.
ESP_INLINE void gbt_set_row_pair(gbt_row_pairs pairs, int64_t row, int64_t g, int64_t h) {
  if (pairs.wide) {
    gbt_pair *wide = pairs.values;
    wide[row].g = g, wide[row].h = h;
  } else {
    gbt_narrow_pair *narrow = pairs.values;
    narrow[row].g = (int32_t)g, narrow[row].h = (int32_t)h;
  }
}

ESP_INLINE void gbt_prefetch_pair(gbt_row_pairs pairs, int64_t row) {
  const int64_t bytes = pairs.wide ? sizeof(gbt_pair) : sizeof(gbt_narrow_pair);
  __builtin_prefetch((const char *)pairs.values + row * bytes, 0, 2);
}

#endif
