#include "gbt/cpu/chunk.h"

#ifdef ESP_X86_DISPATCH
#include <immintrin.h>
#endif

// Moves the rows from `first` on, to the places `left` and `right` of the new list.
static void move_singly(const gbt_chunk *chunk, int64_t first, int32_t *restrict to, int64_t left,
                        int64_t right) {
  const gbt_chunk own = *chunk;
#pragma GCC unroll 4
  for (int64_t i = first; i < own.count; i++) {
    const int64_t goes_left = own.goes_left[i];
    // A mask, since a branch would be mispredicted.
    to[right + ((left - right) & -goes_left)] = own.rows[i];
    left += goes_left;
    right += 1 - goes_left;
  }
}

// Compilers do not find the instructions for packing the chosen lanes of a vector.
#ifdef ESP_X86_DISPATCH
ESP_TARGET_AVX2 static void move_avx2(const gbt_chunk *chunk, int32_t *to, int64_t left,
                                      int64_t right) {
  enum { LANES = 4 };
  // For each choice of lanes, their numbers.
  static _Alignas(16) const int32_t chosen[1 << LANES][LANES] = {
      {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
      {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
  const __m128i *orders = (const __m128i *)chosen;
  const gbt_chunk own = *chunk;
  // Whole vectors are stored, so each side must have room for one in this chunk's part of the list.
  const int64_t last_left = left + own.left - LANES;
  const int64_t last_right = right + own.count - own.left - LANES;
  int64_t i = 0;
  for (; left <= last_left && right <= last_right; i += LANES) {
    uint32_t flags;
    memcpy(&flags, own.goes_left + i, sizeof flags);
    // The product brings a bit from each byte into the top one.
    const uint32_t goes_left = flags * 0x01020408U >> 24;
    const __m128 rows = _mm_loadu_ps((const float *)(own.rows + i));
    _mm_storeu_ps((float *)(to + left), _mm_permutevar_ps(rows, orders[goes_left]));
    _mm_storeu_ps((float *)(to + right), _mm_permutevar_ps(rows, orders[goes_left ^ 15]));
    const int32_t count = __builtin_popcount(flags);
    left += count;
    right += LANES - count;
  }
  move_singly(chunk, i, to, left, right);
}

ESP_TARGET_AVX512 static void move_avx512(const gbt_chunk *chunk, int32_t *to, int64_t left,
                                          int64_t right) {
  enum { LANES = 16 };
  const gbt_chunk own = *chunk;
  int64_t i = 0;
  for (; i + LANES <= own.count; i += LANES) {
    const __m512i rows = _mm512_loadu_si512(own.rows + i);
    const __m128i flags = _mm_loadu_si128((const __m128i *)(own.goes_left + i));
    const __mmask16 goes_left = _mm_test_epi8_mask(flags, flags);
    const int32_t count = __builtin_popcount(goes_left);
    _mm512_mask_storeu_epi32(to + left, (__mmask16)((1U << count) - 1),
                             _mm512_maskz_compress_epi32(goes_left, rows));
    _mm512_mask_storeu_epi32(to + right, (__mmask16)(0xffffU >> count),
                             _mm512_maskz_compress_epi32((__mmask16)~goes_left, rows));
    left += count;
    right += LANES - count;
  }
  move_singly(chunk, i, to, left, right);
}
#endif

void gbt_move_chunk(esp_simd simd, const gbt_chunk *chunk, int32_t all_left, int32_t *to) {
  const int64_t left = chunk->earlier[0], right = (int64_t)all_left + chunk->earlier[1];
#ifdef ESP_X86_DISPATCH
  if (simd != ESP_SIMD_BASELINE) {
    (simd == ESP_SIMD_AVX512 ? move_avx512 : move_avx2)(chunk, to, left, right);
    return;
  }
#else
  (void)simd;
#endif
  move_singly(chunk, 0, to, left, right);
}
