// Vector instructions chosen at run time. A loop is written once, in plain C, and compiled for
// each instruction set, so every path does the same arithmetic.
#ifndef ESP_BASE_SIMD_H
#define ESP_BASE_SIMD_H

#include "base/portable.h"

ESP_BEGIN_C

typedef enum { ESP_SIMD_BASELINE, ESP_SIMD_AVX2, ESP_SIMD_AVX512, ESP_SIMD_PATHS } esp_simd;

// The widest path that this processor runs, capped by the environment variable ESPALIER_SIMD.
esp_simd esp_simd_path(void);
const char *esp_simd_name(esp_simd path);

ESP_END_C

// MinGW does not align the stack for 32-byte vectors, so Windows keeps to the baseline.
#if defined(__x86_64__) && !defined(_WIN32)
#define ESP_X86_DISPATCH
#define ESP_TARGET_AVX2 __attribute__((target("avx2,fma,bmi2")))
#define ESP_TARGET_AVX512                                                                          \
  __attribute__((target("avx2,fma,bmi2,avx512f,avx512dq,avx512bw,avx512vl")))
#else
#define ESP_TARGET_AVX2
#define ESP_TARGET_AVX512
#endif

// From `ESP_INLINE void name(parameters)`, defines the table `name_on[context->simd](arguments)`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ESP_VECTORISE(name, parameters, arguments)                                                 \
  static void name##_baseline parameters {                                                         \
    name arguments;                                                                                \
  }                                                                                                \
  ESP_TARGET_AVX2 static void name##_avx2 parameters {                                             \
    name arguments;                                                                                \
  }                                                                                                \
  ESP_TARGET_AVX512 static void name##_avx512 parameters {                                         \
    name arguments;                                                                                \
  }                                                                                                \
  static void(*const name##_on[ESP_SIMD_PATHS])                                                    \
      parameters = {name##_baseline, name##_avx2, name##_avx512}
// NOLINTEND(bugprone-macro-parentheses)

#endif
