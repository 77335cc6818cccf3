#include "gbt/data/level_bits.h"

#ifdef ESP_X86_DISPATCH
#include <immintrin.h>

enum { LANES = 32 };

// A shuffle looks up a vector of codes in a table of 16 bytes, and a level set fills at most two.
// `count` is a multiple of LANES.
ESP_TARGET_AVX2 static void test_vectors(const uint32_t *set, const uint8_t *codes, int32_t count,
                                         uint8_t *goes_left) {
  // A route does not say where its set ends, but no code lies beyond it.
  uint8_t top = 0;
#pragma omp simd reduction(max : top)
  for (int32_t i = 0; i < count; i++) top = codes[i] > top ? codes[i] : top;
  __m128i halves[2] = {0};
  memcpy(halves, set, (size_t)gbt_level_words(top + 1) * sizeof *set);
  const __m256i low = _mm256_broadcastsi128_si256(halves[0]);
  const __m256i high = _mm256_broadcastsi128_si256(halves[1]);
  const __m256i bits = _mm256_set1_epi64x((int64_t)0x8040201008040201U);
  for (int32_t i = 0; i < count; i += LANES) {
    const __m256i own = _mm256_loadu_si256((const __m256i *)(codes + i));
    // A code's top bit picks the half, its next four the byte, and its last three the bit.
    const __m256i at = _mm256_srli_epi16(own, 3) & _mm256_set1_epi8(15);
    const __m256i byte =
        _mm256_blendv_epi8(_mm256_shuffle_epi8(low, at), _mm256_shuffle_epi8(high, at), own);
    const __m256i bit = byte & _mm256_shuffle_epi8(bits, own & _mm256_set1_epi8(7));
    _mm256_storeu_si256((__m256i *)(goes_left + i), _mm256_min_epu8(bit, _mm256_set1_epi8(1)));
  }
}
#endif

void gbt_test_level_bits(esp_simd simd, gbt_route route, const uint32_t *level_sets,
                         const uint8_t *codes, int32_t count, uint8_t *goes_left) {
  int32_t done = 0;
#ifdef ESP_X86_DISPATCH
  if (gbt_has_vector_level_test(simd) && count >= LANES) {
    done = count - count % LANES;
    test_vectors(level_sets + route.operand, codes, done, goes_left);
  }
#else
  (void)simd;
#endif
  // Shows the compiler which test it is.
  route.test = GBT_LEVEL_BITS;
#pragma GCC unroll 4
  for (int64_t i = done; i < count; i++)
    goes_left[i] = gbt_code_goes_left(route, level_sets, codes[i]);
}
