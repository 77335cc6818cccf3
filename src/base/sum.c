#include "base/sum.h"

#include <math.h>

void esp_sum_merge(esp_sum *sum, const esp_sum *other) {
  for (int32_t k = 0; k < ESP_SUM_LIMBS; k++) sum->limbs[k] += other->limbs[k];
}

// Writes sign * sum as digits from 0 to 2^32 - 1. Returns false if that number is negative.
static bool carry_digits(const esp_sum *sum, int64_t sign, uint32_t digits[ESP_SUM_LIMBS]) {
  int64_t carry = 0;
  for (int32_t k = 0; k < ESP_SUM_LIMBS; k++) {
    const int64_t value = sign * sum->limbs[k] + carry;
    digits[k] = (uint32_t)value;
    carry = (value - digits[k]) / ((int64_t)1 << 32);
  }
  return carry >= 0;
}

double esp_sum_value(const esp_sum *sum) {
  uint32_t digits[ESP_SUM_LIMBS];
  const bool negative = !carry_digits(sum, 1, digits);
  if (negative) carry_digits(sum, -1, digits);
  double value = 0;
  for (int32_t k = 0; k < ESP_SUM_LIMBS; k++) value += ldexp(digits[k], 32 * k - 1074);
  return negative ? -value : value;
}
