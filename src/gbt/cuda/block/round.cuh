// A whole round of one booster by one block, in the order of gbt/rounds.c.
//
// A tree on a small table fills only a few multiprocessors, and most of its time goes to waiting
// for dozens of launches. A block needs none between its steps, and the card runs as many boosters
// at once as it has multiprocessors.
#ifndef ESP_GBT_CUDA_BLOCK_ROUND_CUH
#define ESP_GBT_CUDA_BLOCK_ROUND_CUH

#include "gbt/cuda/block/grow.cuh"
#include "gbt/cuda/block/sample.cuh"
#include "gbt/cuda/evaluate.cuh"
#include "gbt/cuda/refit.cuh"
#include "gbt/loss/registry.h"

static __device__ __noinline__ void gradient(const BlockBooster &own, int32_t round) {
  const State &state = own.state;
  const gbt_outcome outcome = state.outcome;
  gbt_objective objective = state.objective;
  if (own.has_kink) objective.gradient_shift = gbt_gradient_shift(round, own.tie_width);
  for (int64_t row = threadIdx.x; row < outcome.rows; row += blockDim.x) {
    const double weight = gbt_weight(&outcome, row);
    gbt_block_gradients(
        objective.id, &objective,
        {state.scores + row, outcome.y + row, &weight, state.gradients + row, outcome.rows, 1});
  }
  __syncthreads();
}

static __device__ __noinline__ void refit_leaves(const State &state, const gbt_refit &refit) {
  const int64_t nodes = round_nodes(state);
  place_residuals(state, refit, threadIdx.x, blockDim.x);
  for (int32_t pass = 0; pass < gbt_refit_passes(&refit); pass++) {
    __syncthreads();
    count_residuals(refit, pass, threadIdx.x, blockDim.x);
    __syncthreads();
    for (int64_t bin = threadIdx.x; bin < nodes << refit.digit_bits; bin += blockDim.x)
      gbt_merge_copies(&refit, pass, bin);
    __syncthreads();
    for (int64_t node = threadIdx.x; node < nodes; node += blockDim.x)
      gbt_conclude_pass(&refit, pass, node);
  }
  constrain_values(state, refit.nodes);
}

// A thread walks several rows in step, so that their loads overlap.
static __device__ __noinline__ void add_trees(const gbt_trees trees, const gbt_codes codes,
                                              double *scores) {
  constexpr int32_t IN_FLIGHT = 8;
  for (int32_t tree = 0; tree < trees.count; tree++, scores += codes.rows) {
    for (int64_t first = threadIdx.x; first < codes.rows; first += IN_FLIGHT * blockDim.x) {
      int32_t nodes[IN_FLIGHT], rows[IN_FLIGHT];
      double sums[IN_FLIGHT];
#pragma unroll
      for (int32_t k = 0; k < IN_FLIGHT; k++) {
        nodes[k] = trees.roots[tree];
        rows[k] = static_cast<int32_t>(esp_min(first + k * blockDim.x, codes.rows - 1));
        sums[k] = first + k * blockDim.x < codes.rows ? scores[rows[k]] : 0;
      }
      for (;;) {
        gbt_route routes[IN_FLIGHT];
        bool moves = false, left[IN_FLIGHT];
#pragma unroll
        for (int32_t k = 0; k < IN_FLIGHT; k++) {
          routes[k] = trees.routes[nodes[k]];
          moves |= routes[k].left != nodes[k];
        }
        if (!moves) break;
        find_sides(routes, trees.level_sets, codes, rows, left);
#pragma unroll
        for (int32_t k = 0; k < IN_FLIGHT; k++) nodes[k] = routes[k].left + !left[k];
      }
#pragma unroll
      for (int32_t k = 0; k < IN_FLIGHT; k++) sums[k] += trees.values[nodes[k]];
#pragma unroll
      for (int32_t k = 0; k < IN_FLIGHT; k++) {
        if (first + k * blockDim.x < codes.rows) scores[rows[k]] = sums[k];
      }
    }
  }
  __syncthreads();
}

static __device__ __noinline__ void evaluate(const BlockBooster &own, esp_sum *sums) {
  for (int32_t k = 0; k < own.metric_count; k++) {
    add_terms(own.metrics[k], own.state.objective, own.evaluation.outcome, own.evaluated_scores,
              threadIdx.x, blockDim.x, block_memory<LaneSums>(), sums + k);
    __syncthreads();
  }
}

// `sums` are zeroed, and get those of the round's metrics.
static __device__ __forceinline__ void run_round(const BlockBooster &own, int32_t round,
                                                 esp_sum *sums) {
  const State &state = own.state;
  if (own.drops_trees && threadIdx.x == 0) *state.grown = {0, state.grown->faults, 0};
  gradient(own, round);
  sample(own, round);
  grow(own);
  if (own.refit.kind != GBT_NO_REFIT) refit_leaves(state, own.refit);
  add_trees(state.growth.trees, state.codes, state.scores);
  if (own.evaluated_scores != state.scores)
    add_trees(state.growth.trees, own.evaluation.codes, own.evaluated_scores);
  evaluate(own, sums);
}

#endif
