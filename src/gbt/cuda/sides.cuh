// gbt_goes_left() for several rows of a growing tree, which has no GBT_LEVEL_LIST. A branch between
// two loads would keep the second waiting for the first, so the loops here have none.
#ifndef ESP_GBT_CUDA_SIDES_CUH
#define ESP_GBT_CUDA_SIDES_CUH

#include "cuda/gpu.cuh"
#include "gbt/data/route.h"

// For rows at one node.
template <int32_t COUNT>
static __device__ __forceinline__ void
find_sides(gbt_route route, const uint32_t *level_sets, const gbt_codes &data,
           const int32_t (&rows)[COUNT], bool (&left)[COUNT]) {
  uint32_t codes[COUNT];
  const auto read = [&](uint16_t width) {
    gbt_route known = route;
    known.width = width;
#pragma unroll
    for (int32_t k = 0; k < COUNT; k++) codes[k] = gbt_route_code(known, &data, rows[k]);
  };
  const auto test = [&](uint16_t kind) {
    gbt_route known = route;
    known.test = kind;
#pragma unroll
    for (int32_t k = 0; k < COUNT; k++) left[k] = gbt_code_goes_left(known, level_sets, codes[k]);
  };
  route.width == 1 ? read(1) : route.width == 2 ? read(2) : route.width == 4 ? read(4) : read(0);
  route.test == GBT_LEVEL_BITS ? test(GBT_LEVEL_BITS) : test(route.test & GBT_MISSING_RIGHT);
}

// For rows at different nodes, of a dense table of under 2^30 rows. `word_at(k, offset)` reads the
// four bytes at that offset of the column of routes[k]. `PLAIN` promises only narrow numbers.
template <bool PLAIN, int32_t COUNT, class Route, class WordAt>
static __device__ __forceinline__ void
find_sides(const Route (&routes)[COUNT], const uint32_t *level_sets, const int32_t (&rows)[COUNT],
           WordAt word_at, bool (&left)[COUNT]) {
  uint32_t codes[COUNT];
#pragma unroll
  for (int32_t k = 0; k < COUNT; k++) {
    const uint32_t width = PLAIN ? 1 : routes[k].width, byte = rows[k] * width;
    codes[k] = word_at(k, byte & ~3U) >> 8 * (byte % 4) & ~0U >> (32 - 8 * width);
  }
#pragma unroll
  for (int32_t k = 0; k < COUNT; k++) {
    const uint32_t operand = routes[k].operand;
    const uint16_t side = routes[k].test & GBT_MISSING_RIGHT;
    left[k] = gbt_code_goes_left({0, 0, operand, 0, side}, nullptr, codes[k]);
    if (PLAIN) continue;
    const bool of_levels = routes[k].test == GBT_LEVEL_BITS;
    const bool in_set = gbt_code_goes_left({0, 0, of_levels ? operand : 0, 0, GBT_LEVEL_BITS},
                                           level_sets, of_levels ? codes[k] : 0);
    left[k] = (of_levels & in_set) | (!of_levels & left[k]);
  }
}

// The same from a table in the card's memory.
template <int32_t COUNT>
static __device__ __forceinline__ void
find_sides(const gbt_route (&routes)[COUNT], const uint32_t *level_sets, const gbt_codes &data,
           const int32_t (&rows)[COUNT], bool (&left)[COUNT]) {
  const auto word_at = [&](int32_t k, uint32_t offset) {
    return *reinterpret_cast<const uint32_t *>(data.dense + routes[k].column * data.stride +
                                               offset);
  };
  find_sides<false>(routes, level_sets, rows, word_at, left);
}

#endif
