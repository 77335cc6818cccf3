// Doubles as integers on a scale that is a power of two.
#ifndef ESP_BASE_FIXED_H
#define ESP_BASE_FIXED_H

#include "base/math.h"

// Biased, as stored. Zero and subnormal numbers give 0.
ESP_INLINE uint32_t esp_exponent(double x) {
  return (uint32_t)(esp_bits(x) >> 52) & 0x7ff;
}

// To the nearest integer, for magnitudes up to 2^51.
ESP_INLINE int64_t esp_round(double x) {
  return (int64_t)(esp_bits(x + ESP_ROUNDER) - esp_bits(ESP_ROUNDER));
}

ESP_INLINE int64_t esp_fixed_weight(double weight, int32_t unit) {
  return weight > 0 ? esp_max(1, esp_round(weight * esp_pow2(-unit))) : 0;
}

// x * 2^exponent, in steps that stay in range.
ESP_INLINE double esp_times_pow2(double x, int32_t exponent) {
  const int64_t bounded = esp_max(-3000, esp_min(exponent, 3000)), third = bounded / 3;
  return x * esp_pow2(third) * esp_pow2(third) * esp_pow2(bounded - 2 * third);
}

#endif
