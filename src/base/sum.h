// An exact sum of doubles, and so one that does not depend on the order of addition. Each term is
// cut into 32-bit digits of one long fixed-point number, whose 64-bit limbs absorb 2^31 terms.
#ifndef ESP_BASE_SUM_H
#define ESP_BASE_SUM_H

#include "base/portable.h"

ESP_BEGIN_C

enum { ESP_SUM_LIMBS = 68 };

// Zeroed memory is an empty sum. Sums merge by adding their limbs.
typedef struct {
  int64_t limbs[ESP_SUM_LIMBS];
} esp_sum;

// A term as three signed digits, which belong to the limbs from `first` on.
typedef struct {
  int32_t first;
  int64_t digits[3];
} esp_sum_term;

ESP_INLINE esp_sum_term esp_sum_digits(double x) {
  const uint64_t bits = esp_bits(x), exponent = (bits >> 52) & 0x7ff;
  const uint64_t mantissa = (bits & 0xfffffffffffffU) | (exponent ? (uint64_t)1 << 52 : 0);
  const uint64_t position = exponent ? exponent - 1 : 0, shift = position % 32;
  const uint64_t upper = mantissa >> (32 - shift);
  const int64_t sign = bits >> 63 ? -1 : 1;
  const esp_sum_term term = {(int32_t)(position / 32),
                             {sign * (int64_t)((mantissa << shift) & 0xffffffffU),
                              sign * (int64_t)(upper & 0xffffffffU),
                              sign * (int64_t)(upper >> 32)}};
  return term;
}

// Infinity and NaN count as numbers of at least 2^1024.
ESP_INLINE void esp_sum_add(esp_sum *sum, double x) {
  const esp_sum_term term = esp_sum_digits(x);
  for (int32_t k = 0; k < 3; k++) sum->limbs[term.first + k] += term.digits[k];
}

void esp_sum_merge(esp_sum *sum, const esp_sum *other);

// The sum to within a unit in the last place.
double esp_sum_value(const esp_sum *sum);

ESP_END_C

#endif
