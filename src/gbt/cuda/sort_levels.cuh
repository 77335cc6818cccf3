// Sorting a factor's levels in the order of gbt_level_before(), by a block or a warp of so many
// threads.
#ifndef ESP_GBT_CUDA_SORT_LEVELS_CUH
#define ESP_GBT_CUDA_SORT_LEVELS_CUH

#include "base/sort.h"
#include "cuda/gpu.cuh"
#include "gbt/tree/split.h"

template <int32_t THREADS>
static __device__ __forceinline__ void wait_for_all() {
  THREADS == WARP ? __syncwarp() : __syncthreads();
}

// Each level's place is the count of those before it. For a few levels that beats a network, whose
// steps wait for each other. The keys are compared as integers, which every card does quickly.
template <int32_t THREADS, int32_t ITEMS>
static __device__ __forceinline__ void sort_by_counting(gbt_ranked_level *levels, int32_t count) {
  const int32_t first = threadIdx.x % THREADS;
  uint64_t keys[ITEMS] = {};
  int32_t numbers[ITEMS] = {}, places[ITEMS] = {};
#pragma unroll
  for (int32_t k = 0; k < ITEMS; k++) {
    if (first + k * THREADS >= count) break;
    gbt_ranked_level &own = levels[first + k * THREADS];
    keys[k] = esp_sort_key(own.key + 0.0), numbers[k] = own.level;
    own.key = esp_from_bits(keys[k]);
  }
  wait_for_all<THREADS>();
#pragma unroll
  for (int32_t k = 0; k < ITEMS; k++) {
    if (first + k * THREADS >= count) break;
#pragma unroll 4
    for (int32_t i = 0; i < count; i++) {
      const uint64_t key = esp_bits(levels[i].key);
      places[k] += (key < keys[k]) | ((key == keys[k]) & (levels[i].level < numbers[k]));
    }
  }
  wait_for_all<THREADS>();
#pragma unroll
  for (int32_t k = 0; k < ITEMS; k++) {
    if (first + k * THREADS < count) levels[places[k]] = {esp_sort_value(keys[k]), numbers[k]};
  }
  wait_for_all<THREADS>();
}

static __device__ __forceinline__ void order_pair(gbt_ranked_level *levels, int32_t count,
                                                  int32_t lower, int32_t upper) {
  if (upper >= count) return;
  const gbt_ranked_level a = levels[lower], b = levels[upper];
  if (gbt_level_before(b, a)) levels[lower] = b, levels[upper] = a;
}

// A bitonic network whose comparisons all point one way, so the count need not be a power of two.
template <int32_t THREADS>
static __device__ __forceinline__ void sort_by_network(gbt_ranked_level *levels, int32_t count) {
  for (int32_t run = 1; run < count; run *= 2) {
    for (int32_t gap = run; gap > 0; gap /= 2) {
      for (int32_t pair = threadIdx.x % THREADS;; pair += THREADS) {
        const int32_t lower = 2 * pair - (pair & (gap - 1));
        if (lower >= count) break;
        order_pair(levels, count, lower, lower ^ (gap == run ? 2 * gap - 1 : gap));
      }
      // A warp has 2 * WARP neighbouring levels to itself, until a step reaches further.
      if (THREADS == WARP || (gap == 1 ? 2 * run : gap) <= WARP) {
        __syncwarp();
      } else {
        __syncthreads();
      }
    }
  }
  if (THREADS > WARP) __syncthreads();
}

template <int32_t THREADS>
static __device__ __forceinline__ void sort_levels(gbt_ranked_level *levels, int32_t count) {
  constexpr int32_t ITEMS = THREADS == WARP ? 3 : 1;
  count <= ITEMS *THREADS ? sort_by_counting<THREADS, ITEMS>(levels, count)
                          : sort_by_network<THREADS>(levels, count);
}

#endif
