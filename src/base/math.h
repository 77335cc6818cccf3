// Elementary functions that give the same bits everywhere. Those of libm and CUDA differ in the
// last place, so these use only operations that IEEE 754 rounds exactly. They have no branches,
// which lets loops over them vectorise, and they are accurate to a few units in the last place.
#ifndef ESP_BASE_MATH_H
#define ESP_BASE_MATH_H

#include <math.h>

#include "base/portable.h"

// log(2) in two parts. The first has 21 trailing zero bits, so its product with an exponent is
// exact.
#define ESP_LN2_HIGH 0x1.62e42feep-1
#define ESP_LN2_LOW 0x1.a39ef35793c76p-33

// Adding this to a small number rounds it to an integer, which lands in the low bits of the sum.
#define ESP_ROUNDER 0x1.8p52

ESP_INLINE double esp_clamp(double x, double lower, double upper) {
  const double raised = x < lower ? lower : x;
  return raised > upper ? upper : raised;
}

// The same as a cast. AVX2 has no such instruction, but can vectorise this: the two halves become
// doubles exactly, and only their sum is rounded.
ESP_INLINE double esp_to_double(int64_t x) {
#ifdef __CUDA_ARCH__
  return (double)x;
#else
  const uint64_t biased = (uint64_t)x ^ (uint64_t)1 << 63;
  const double high = esp_from_bits(esp_bits(0x1p84) | biased >> 32) - (0x1p84 + 0x1p63 + 0x1p52);
  return high + esp_from_bits(esp_bits(0x1p52) | (biased & 0xffffffffU));
#endif
}

// 2^exponent, for exponents from -1022 to 1023.
ESP_INLINE double esp_pow2(int64_t exponent) {
  return esp_from_bits((uint64_t)(exponent + 1023) << 52);
}

// The same for an exponent that is held as `exponent + ESP_ROUNDER`.
ESP_INLINE double esp_pow2_rounded(double rounded) {
  return esp_from_bits((esp_bits(rounded) + 1023) << 52);
}

ESP_INLINE double esp_exp(double x) {
  const double bounded = esp_clamp(x, -750.0, 710.0);
  const double k = (bounded * 0x1.71547652b82fep0 + ESP_ROUNDER) - ESP_ROUNDER;
  const double r = (bounded - k * ESP_LN2_HIGH) - k * ESP_LN2_LOW;
  // The Taylor series to r^13, in pairs of terms so that they overlap in the pipeline.
  const double r2 = r * r, r4 = r2 * r2;
  const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
  const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
  const double high =
      (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800.0));
  const double series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)));
  // 2^k in two factors reaches the subnormal numbers and infinity.
  const double half = k * 0.5 + ESP_ROUNDER, rest = (k - (half - ESP_ROUNDER)) + ESP_ROUNDER;
  return series * esp_pow2_rounded(half) * esp_pow2_rounded(rest);
}

ESP_INLINE double esp_log(double x) {
  const bool subnormal = x < 0x1p-1022;
  // x = 2^k m, with m between sqrt(1/2) and sqrt(2).
  const uint64_t root_half = 0x3fe6a09e667f3bcdU;
  const uint64_t bits = esp_bits(x * (subnormal ? 0x1p54 : 1.0)) + (esp_bits(1.0) - root_half);
  const double biased = esp_from_bits(esp_bits(ESP_ROUNDER) | (bits >> 52)) - ESP_ROUNDER;
  const double k = biased - (subnormal ? 1077.0 : 1023.0);
  const double f = esp_from_bits((bits & 0xfffffffffffffU) + root_half) - 1.0;
  // log m = 2 atanh s, and 2 s = f - s f.
  const double s = f / (2.0 + f), z = s * s, z2 = z * z, z4 = z2 * z2;
  const double low = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
  const double middle = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
  const double tail = z * (low + z4 * (middle + z4 * (2.0 / 19 + z * (2.0 / 21))));
  const double value = k * ESP_LN2_HIGH + (f - (s * (f - tail) - k * ESP_LN2_LOW));
  const double special = x == 0 ? -(double)INFINITY : x < 0 ? (double)NAN : x;
  return x > 0 && x < (double)INFINITY ? value : special;
}

// log(1 + x) for finite x above -1. The second term restores what rounding 1 + x lost.
ESP_INLINE double esp_log1p(double x) {
  const double sum = 1.0 + x;
  return esp_log(sum) + (x - (sum - 1.0)) / sum;
}

// x log x, with its limit of 0 at 0.
ESP_INLINE double esp_x_log_x(double x) {
  return x > 0 ? x * esp_log(x) : 0;
}

#endif
