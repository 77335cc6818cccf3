// What a header needs in order to compile as C11, C23 and CUDA C++.
#ifndef ESP_BASE_PORTABLE_H
#define ESP_BASE_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __FAST_MATH__
#error "espalier cannot be built with -ffast-math: its results depend on IEEE 754 rounding."
#endif

// Marks arithmetic that both devices run. Forced inlining lets vector loops absorb it.
#ifdef __CUDACC__
#define ESP_SHARED static __host__ __device__ __forceinline__
#else
#define ESP_SHARED static inline __attribute__((always_inline))
#endif

#ifdef __cplusplus
#define ESP_BEGIN_C extern "C" {
#define ESP_END_C }
#else
#define ESP_BEGIN_C
#define ESP_END_C
#endif

ESP_SHARED int64_t esp_min(int64_t a, int64_t b) {
  return a < b ? a : b;
}

ESP_SHARED int64_t esp_max(int64_t a, int64_t b) {
  return a > b ? a : b;
}

ESP_SHARED int64_t esp_ceil_div(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}

ESP_SHARED uint64_t esp_bits(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

ESP_SHARED double esp_from_bits(uint64_t bits) {
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

#endif
