// The stages of gbt/tree/sample.h, by one block.
#ifndef ESP_GBT_CUDA_BLOCK_SAMPLE_CUH
#define ESP_GBT_CUDA_BLOCK_SAMPLE_CUH

#include <cub/warp/warp_reduce.cuh>

#include "gbt/cuda/block/state.cuh"

// In the block's shared memory.
struct SampleCounts {
  gbt_exponents exponents[2];
  uint32_t buckets[GBT_BUCKETS];
  double threshold;
  int32_t listed;
};

static __device__ __forceinline__ void count_exponents(const State &state, int32_t output,
                                                       SampleCounts &counts) {
  auto *words = reinterpret_cast<uint32_t *>(&counts);
  for (uint32_t i = threadIdx.x; i < sizeof counts / sizeof *words; i += blockDim.x) words[i] = 0;
  __syncthreads();
  const int64_t rows = state.codes.rows;
  const gbt_gradient *gradients = state.gradients + output * rows;
  uint32_t totals[2] = {}, tops[2] = {};
#pragma unroll 4
  for (int64_t row = threadIdx.x; row < rows; row += blockDim.x) {
    const gbt_gradient gradient = gradients[row];
    const uint32_t own[2] = {esp_exponent(gradient.g), gbt_hessian_exponent(gradient.h)};
#pragma unroll
    for (int32_t k = 0; k < 2; k++) {
      if (own[k] > 0) atomicAdd(&counts.exponents[k].counts[own[k]], 1U);
      totals[k] += own[k] > 0;
      tops[k] = max(tops[k], own[k]);
    }
  }
#pragma unroll
  for (int32_t k = 0; k < 2; k++) {
    atomicAdd(&counts.exponents[k].total, totals[k]);
    atomicMax(&counts.exponents[k].top, tops[k]);
  }
  __syncthreads();
}

static __device__ __forceinline__ void find_threshold(const State &state, SampleCounts &counts) {
  const int32_t outputs = state.objective.trees_per_round;
  for (int32_t output = 0; output < outputs; output++) {
    count_exponents(state, output, counts);
    if (threadIdx.x == 0)
      state.importance_factors[output] = gbt_importance_factors(counts.exponents);
    __syncthreads();
  }
  for (int64_t row = threadIdx.x; row < state.codes.rows; row += blockDim.x) {
    if (!(gbt_weight(&state.outcome, row) > 0)) continue;
    const int32_t bucket = gbt_importance_bucket(state.gradients + row, state.codes.rows, outputs,
                                                 state.importance_factors);
    atomicAdd(&counts.buckets[bucket], 1U);
  }
  __syncthreads();
  if (threadIdx.x == 0)
    counts.threshold = gbt_importance_threshold(counts.buckets, state.growth.params.subsample);
  __syncthreads();
}

// Lists the drawn rows with their pairs, as those of the tree's root.
static __device__ __forceinline__ void quantise(const BlockBooster &own, int32_t output,
                                                SampleCounts &counts) {
  using Reduce = cub::WarpReduce<int64_t>;
  __shared__ Reduce::TempStorage storage[MOST_WARPS];
  const State &state = own.state;
  const gbt_scale scale = state.growth.tree_params[output].scale;
  const int64_t rows = state.codes.rows, list = gbt_row_list(output, 0, rows);
  gbt_pair total = {0, 0};
  for (int64_t row = threadIdx.x; row - threadIdx.x % WARP < rows; row += blockDim.x) {
    const gbt_gradient gradient = state.gradients[output * rows + esp_min(row, rows - 1)];
    const gbt_pair pair = gbt_quantise(gradient.g, gradient.h, scale);
    const bool drawn = row < rows && pair.h > 0;
    const uint32_t votes = __ballot_sync(ALL_LANES, drawn);
    const int64_t place =
        list + reserve_for_warp(&counts.listed, __popc(votes)) + votes_before(votes);
    if (!drawn) continue;
    state.row_lists[place] = static_cast<int32_t>(row);
    own.pair_lists[place] = pair;
    total = gbt_add(total, pair);
  }
  total.g = Reduce(storage[threadIdx.x / WARP]).Sum(total.g);
  __syncwarp();
  total.h = Reduce(storage[threadIdx.x / WARP]).Sum(total.h);
  if (threadIdx.x % WARP == 0) {
    atomic_add(&state.totals[output].g, total.g);
    atomic_add(&state.totals[output].h, total.h);
  }
  __syncthreads();
  if (threadIdx.x == 0) state.sampled_rows[output] = counts.listed;
  __syncthreads();
}

static __device__ __noinline__ void sample(const BlockBooster &own, int32_t round) {
  const State &state = own.state;
  const gbt_params &params = state.growth.params;
  const int32_t outputs = state.objective.trees_per_round;
  SampleCounts &counts = block_memory<SampleCounts>();
  const bool by_gradient = gbt_samples_by_gradient(&params);
  if (by_gradient) find_threshold(state, counts);
  const gbt_sampler sampler =
      gbt_make_sampler(&params, round, state.first_row, outputs, state.importance_factors,
                       by_gradient ? counts.threshold : 0);
  for (int64_t row = threadIdx.x; row < state.codes.rows; row += blockDim.x) {
    gbt_draw_row(&sampler, &state.outcome, row, state.gradients);
  }
  __syncthreads();
  for (int32_t output = 0; output < outputs; output++) {
    count_exponents(state, output, counts);
    if (threadIdx.x == 0) {
      const gbt_scale scale = gbt_choose_scale(counts.exponents, state.all_rows);
      state.growth.tree_params[output] = gbt_make_tree_params(&params, counts.exponents, scale,
                                                              gbt_tree_key(&params, round, output));
      state.grown->faults |= scale.faults;
    }
    __syncthreads();
    quantise(own, output, counts);
  }
}

#endif
