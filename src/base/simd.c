#include "base/simd.h"

#include <stdlib.h>

static esp_simd widest_path(void) {
#ifdef ESP_X86_DISPATCH
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return avx512 ? ESP_SIMD_AVX512 : ESP_SIMD_AVX2;
  }
#endif
  return ESP_SIMD_BASELINE;
}

esp_simd esp_simd_path(void) {
  const esp_simd widest = widest_path();
  const char *cap = getenv("ESPALIER_SIMD");
  for (esp_simd path = ESP_SIMD_BASELINE; cap && path < widest; path++) {
    if (strcmp(cap, esp_simd_name(path)) == 0) return path;
  }
  return widest;
}

const char *esp_simd_name(esp_simd path) {
  static const char *const names[ESP_SIMD_PATHS] = {"baseline", "avx2", "avx512"};
  return names[path];
}
