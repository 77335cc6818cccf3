// What one block needs to run a booster's rounds by itself; see round.cuh.
#ifndef ESP_GBT_CUDA_BLOCK_STATE_CUH
#define ESP_GBT_CUDA_BLOCK_STATE_CUH

#include "gbt/cuda/state.cuh"

struct Team;

// All pointers are to the card's memory. Those to scratch memory are to the first block's.
struct BlockBooster {
  State state;
  Evaluation evaluation;
  gbt_refit refit;
  double *evaluated_scores;
  const int32_t *metrics; // the ids of those that the card evaluates
  int32_t metric_count;
  bool has_kink, drops_trees;
  double tie_width;
  gbt_pair *pair_lists; // run parallel to the row lists, so that histograms read them in order
  gbt_split *splits;    // for each node of a step, and each column of its tree
  Team *team;           // NULL while no other block helps
};

// Each warp has this much shared memory, for one feature's histogram or sorted levels. Its 32-bit
// words are three limbs of g, three of h, and a count, for each bin.
constexpr int32_t WARP_BINS = 256, WARP_LIMBS = 3, WARP_WORDS = (2 * WARP_LIMBS + 1) * WARP_BINS;

// Between trees, the block uses the shared memory of all its warps as one.
template <class T>
static __device__ __forceinline__ T &block_memory() {
  return *reinterpret_cast<T *>(dynamic_shared);
}

static __device__ __forceinline__ uint32_t *warp_memory() {
  return reinterpret_cast<uint32_t *>(dynamic_shared) + threadIdx.x / WARP * WARP_WORDS;
}

// Adds to a counter once for the whole warp, and returns its old value to every lane.
static __device__ __forceinline__ int32_t reserve_for_warp(int32_t *counter, int32_t count) {
  return __shfl_sync(ALL_LANES, threadIdx.x % WARP == 0 ? atomicAdd(counter, count) : 0, 0);
}

#endif
