// Random numbers as a function of position. There is no generator state: a key is derived from
// the seed and from where the number is needed, so threads and devices cannot disagree.
#ifndef ESP_BASE_RANDOM_H
#define ESP_BASE_RANDOM_H

#include "base/portable.h"

// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
ESP_INLINE uint64_t esp_mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31);
}

// The random word at `position` under `key`. It serves in turn as a key for further positions.
ESP_INLINE uint64_t esp_random(uint64_t key, uint64_t position) {
  return esp_mix(key + (position + 1) * 0x9e3779b97f4a7c15U);
}

// Uniform on [0, 1).
ESP_INLINE double esp_uniform(uint64_t word) {
  return esp_from_bits((word >> 12) | 0x3ff0000000000000U) - 1.0;
}

// Uniform on 0, ..., bound - 1.
ESP_INLINE uint32_t esp_below(uint64_t word, uint32_t bound) {
  return (uint32_t)(((word >> 32) * bound + (((word & 0xffffffffU) * bound) >> 32)) >> 32);
}

enum { ESP_SHUFFLE_PASSES = 10 };

ESP_INLINE uint32_t esp_rotate(uint64_t key, uint32_t index, uint32_t count) {
  index += esp_below(esp_random(key, 0), count);
  if (index >= count) index -= count;
  return index;
}

ESP_INLINE uint32_t esp_swap_or_not(uint64_t key, uint32_t pass, uint32_t index, uint32_t count) {
  const uint64_t word = esp_random(key, pass);
  const uint32_t pivot = esp_below(word, count);
  const uint32_t partner = pivot >= index ? pivot - index : pivot + count - index;
  if (esp_random(word, index > partner ? index : partner) & 1) index = partner;
  return index;
}

// Where a random permutation of 0, ..., count - 1 sends `index`, found without building it, by the
// swap-or-not shuffle (Hoang, Morris and Rogaway, 2012). The opening rotation makes every
// position exactly equally likely.
ESP_INLINE uint32_t esp_permute(uint64_t key, uint32_t index, uint32_t count) {
  index = esp_rotate(key, index, count);
  for (uint32_t pass = 1; pass <= ESP_SHUFFLE_PASSES; pass++)
    index = esp_swap_or_not(key, pass, index, count);
  return index;
}

// The same for several indices. Each pass waits for the last, so theirs run together.
ESP_INLINE void esp_permute_each(uint64_t key, uint32_t *indices, int32_t length, uint32_t count) {
  for (int32_t i = 0; i < length; i++) indices[i] = esp_rotate(key, indices[i], count);
  for (uint32_t pass = 1; pass <= ESP_SHUFFLE_PASSES; pass++) {
    for (int32_t i = 0; i < length; i++) indices[i] = esp_swap_or_not(key, pass, indices[i], count);
  }
}

#endif
