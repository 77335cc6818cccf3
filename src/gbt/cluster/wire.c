#include "gbt/cluster/wire.h"

enum { RUN = 64, WORD = 8, RUN_HEAD = WORD + 1 };

// The low bytes come first, so that the next word may overwrite the others.
static inline uint64_t low_first(uint64_t word) {
  return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

static inline void store(uint8_t *to, uint64_t word) {
  word = low_first(word);
  memcpy(to, &word, WORD);
}

static inline uint64_t load(const uint8_t *from) {
  uint64_t word;
  memcpy(&word, from, WORD);
  return low_first(word);
}

// Moves the sign to the lowest bit, which makes small negative numbers short too.
static inline uint64_t fold_sign(uint64_t word) {
  return word << 1 ^ -(word >> 63);
}

static inline uint64_t unfold_sign(uint64_t folded) {
  return folded >> 1 ^ -(folded & 1);
}

uint64_t *gbt_wire_zeros(esp_context *context, esp_vector *words, int64_t count) {
  uint64_t *zeros = esp_vector_grow(context, words, count);
  if (zeros) memset(zeros, 0, (size_t)count * sizeof *zeros);
  return zeros;
}

static uint8_t *pack_run(const uint64_t *words, int64_t count, uint8_t *to) {
  uint64_t mask = 0, all = 0;
  for (int64_t i = 0; i < count; i++) {
    mask |= (uint64_t)(words[i] != 0) << i;
    all |= fold_sign(words[i]);
  }
  const int32_t width = WORD - __builtin_clzll(all | 1) / 8;
  store(to, mask);
  to[WORD] = (uint8_t)width;
  for (to += RUN_HEAD; mask; mask &= mask - 1, to += width) {
    store(to, fold_sign(words[__builtin_ctzll(mask)]));
  }
  return to;
}

// The count comes last, where it leaves room to load a whole word from any byte before it.
gbt_packed gbt_wire_pack(esp_context *context, const esp_vector *words, esp_vector *room) {
  const int64_t count = words->count;
  room->count = 0;
  uint8_t *const start =
      esp_vector_grow(context, room, WORD * (count + 1) + RUN_HEAD * esp_ceil_div(count, RUN));
  if (!start) return (gbt_packed){NULL, 0};
  uint8_t *next = start;
  for (int64_t first = 0; first < count; first += RUN) {
    next = pack_run((const uint64_t *)words->items + first, esp_min(RUN, count - first), next);
  }
  store(next, (uint64_t)count);
  return (gbt_packed){start, next + WORD - start};
}

int64_t gbt_wire_count(gbt_packed packed) {
  return packed.size < WORD ? -1 : (int64_t)load(packed.bytes + packed.size - WORD);
}

bool gbt_wire_merge(gbt_packed packed, bool largest, const esp_vector *words) {
  const int64_t count = words->count;
  if (gbt_wire_count(packed) != count) return false;
  const uint8_t *next = packed.bytes, *const end = next + packed.size - WORD;
  for (int64_t first = 0; first < count; first += RUN) {
    if (end - next < RUN_HEAD) return false;
    uint64_t mask = load(next), *run = (uint64_t *)words->items + first;
    const int64_t width = next[WORD];
    next += RUN_HEAD;
    const bool overruns = count - first < RUN && mask >> (count - first);
    if (overruns || width < 1 || width > WORD || __builtin_popcountll(mask) * width > end - next) {
      return false;
    }
    const uint64_t kept_bits = UINT64_MAX >> (64 - 8 * width);
    for (; mask; mask &= mask - 1, next += width) {
      uint64_t *word = run + __builtin_ctzll(mask);
      const uint64_t other = unfold_sign(load(next) & kept_bits);
      *word = !largest ? *word + other : *word > other ? *word : other;
    }
  }
  return next == end;
}
