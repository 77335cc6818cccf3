// A block divides a tile of rows in two, keeping their order, and reserves room for both parts with
// one atomic. The order of the tiles varies between runs, which no integer sum can notice.
#ifndef ESP_GBT_CUDA_TILE_CUH
#define ESP_GBT_CUDA_TILE_CUH

#include "gbt/cuda/state.cuh"

constexpr int32_t TILE_THREADS = 256, TILE_ITEMS = 8, TILE_ROWS = TILE_THREADS * TILE_ITEMS;

// The place in the tile of one of this thread's rows.
static __device__ __forceinline__ int32_t tile_place(int32_t item) {
  return (threadIdx.x / WARP * TILE_ITEMS + item) * WARP + threadIdx.x % WARP;
}

struct Division {
  int32_t marked_ahead[TILE_ITEMS]; // of each of this thread's rows, within the tile
  int32_t marked;
  int32_t earlier_marked, earlier_others; // in the tiles that reserved first
};

// `counts` holds the marked rows in its low half, and the others in its high half.
static __device__ __forceinline__ Division divide_tile(const bool (&marked)[TILE_ITEMS],
                                                       int32_t rows, int64_t *counts) {
  __shared__ int32_t marked_in_warp[TILE_THREADS / WARP];
  __shared__ int64_t earlier;
  const int32_t warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  Division division;
  int32_t running = 0;
#pragma unroll
  for (int32_t item = 0; item < TILE_ITEMS; item++) {
    const uint32_t votes = __ballot_sync(ALL_LANES, marked[item]);
    division.marked_ahead[item] = running + __popc(votes & ((1U << lane) - 1));
    running += __popc(votes);
  }
  if (lane == 0) marked_in_warp[warp] = running;
  __syncthreads();
  int32_t ahead = 0;
  division.marked = 0;
#pragma unroll
  for (int32_t other = 0; other < TILE_THREADS / WARP; other++) {
    if (other == warp) ahead = division.marked;
    division.marked += marked_in_warp[other];
  }
  if (threadIdx.x == 0) {
    earlier = atomic_add(counts, division.marked + (int64_t{rows - division.marked} << 32));
  }
  __syncthreads();
#pragma unroll
  for (int32_t item = 0; item < TILE_ITEMS; item++) division.marked_ahead[item] += ahead;
  division.earlier_marked = static_cast<int32_t>(earlier);
  division.earlier_others = static_cast<int32_t>(earlier >> 32);
  return division;
}

#endif
