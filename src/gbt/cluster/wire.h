// What travels between the caller and the workers: 64-bit words, of which many are zero and few
// need all their bytes. Each run of 64 is packed as a mask of those that are not zero, the bytes
// that the largest needs, and then so many of each. Both ends have the same version of the package
// and the same byte order, so structs without pointers travel as they are.
#ifndef ESP_GBT_CLUSTER_WIRE_H
#define ESP_GBT_CLUSTER_WIRE_H

#include "base/context.h"

// Whole words, and so many that whatever follows is aligned for any struct.
static inline int64_t gbt_wire_words(int64_t bytes) {
  return 2 * esp_ceil_div(bytes, 16);
}

// Appends `count` zeros to `words`. Returns them, or NULL on failure.
uint64_t *gbt_wire_zeros(esp_context *context, esp_vector *words, int64_t count);

typedef struct {
  const uint8_t *bytes;
  int64_t size;
} gbt_packed;

// Packs into `room`, a vector of bytes. The size is 0 on failure.
gbt_packed gbt_wire_pack(esp_context *context, const esp_vector *words, esp_vector *room);

// How many words were packed.
int64_t gbt_wire_count(gbt_packed packed);

// Adds the packed words to `words`, or keeps the `largest` of each two. A word may hold two 32-bit
// counts of rows: no sum of those carries. False if they are not as many.
bool gbt_wire_merge(gbt_packed packed, bool largest, const esp_vector *words);

#endif
