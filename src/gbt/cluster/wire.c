#include "gbt/cluster/wire.h"

enum { RUN = 64 };

uint64_t *gbt_wire_zeros(esp_context *context, esp_vector *words, int64_t count) {
  if (!esp_ok(context)) return NULL;
  words->count = 0;
  uint64_t *zeros = esp_vector_grow(context, words, count);
  if (zeros) memset(zeros, 0, (size_t)count * sizeof *zeros);
  return zeros;
}

bool gbt_wire_pack(esp_context *context, const uint64_t *words, int64_t count, esp_vector *packed) {
  packed->count = 0;
  uint64_t *const start = esp_vector_grow(context, packed, 1 + count + esp_ceil_div(count, RUN));
  if (!start) return false;
  uint64_t *next = start;
  *next++ = (uint64_t)count;
  for (int64_t first = 0; first < count; first += RUN) {
    uint64_t *const head = next++, mask = 0;
    for (int64_t i = 0, end = esp_min(RUN, count - first); i < end; i++) {
      const uint64_t word = words[first + i];
      mask |= (uint64_t)(word != 0) << i;
      *next = word;
      next += word != 0;
    }
    *head = mask;
  }
  packed->count = next - start;
  return true;
}

bool gbt_wire_merge(const uint64_t *packed, int64_t packed_count, bool largest, uint64_t *words,
                    int64_t count) {
  const uint64_t *const end = packed + packed_count;
  if (packed == end || *packed++ != (uint64_t)count) return false;
  for (int64_t first = 0; first < count; first += RUN) {
    if (packed == end) return false;
    uint64_t mask = *packed++;
    const bool overruns = count - first < RUN && mask >> (count - first);
    if (overruns || __builtin_popcountll(mask) > end - packed) return false;
    for (; mask; mask &= mask - 1, packed++) {
      uint64_t *word = words + first + __builtin_ctzll(mask);
      *word = !largest ? *word + *packed : *word > *packed ? *word : *packed;
    }
  }
  return packed == end;
}
