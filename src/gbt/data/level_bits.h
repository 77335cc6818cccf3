// Testing many one-byte codes against one level set, on the CPU.
#ifndef ESP_GBT_DATA_LEVEL_BITS_H
#define ESP_GBT_DATA_LEVEL_BITS_H

#include "base/simd.h"
#include "gbt/data/route.h"

// Whether this path tests a vector of codes at a time.
static inline bool gbt_has_vector_level_test(esp_simd simd) {
  return simd != ESP_SIMD_BASELINE;
}

// gbt_code_goes_left() of each code, for a route with GBT_LEVEL_BITS. `goes_left` may be `codes`.
void gbt_test_level_bits(esp_simd simd, gbt_route route, const uint32_t *level_sets,
                         const uint8_t *codes, int32_t count, uint8_t *goes_left);

#endif
