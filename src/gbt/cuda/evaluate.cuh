// The exact sums of the metrics that are means over rows.
#ifndef ESP_GBT_CUDA_EVALUATE_CUH
#define ESP_GBT_CUDA_EVALUATE_CUH

#include "gbt/cuda/state.cuh"
#include "gbt/metric/registry.h"

// In shared memory. Each lane has a sum of its own, so that atomics seldom meet.
struct LaneSums {
  int64_t limbs[ESP_SUM_LIMBS][WARP];
};

// The block adds its threads' rows to `sum`: those from `first` in steps of `stride`.
static __device__ __forceinline__ void add_terms(int32_t metric, const gbt_objective &objective,
                                                 const gbt_outcome &outcome, const double *scores,
                                                 int64_t first, int64_t stride, LaneSums &lanes,
                                                 esp_sum *sum) {
  const int32_t lane = threadIdx.x % WARP;
  for (int32_t k = threadIdx.x / WARP; k < ESP_SUM_LIMBS; k += blockDim.x / WARP)
    lanes.limbs[k][lane] = 0;
  __syncthreads();
  for (int64_t row = first; row < outcome.rows; row += stride) {
    if (!(gbt_weight(&outcome, row) > 0)) continue;
    const esp_sum_term term =
        esp_sum_digits(gbt_metric_term(metric, &objective, &outcome, scores, row));
#pragma unroll
    for (int32_t k = 0; k < 3; k++) atomic_add(&lanes.limbs[term.first + k][lane], term.digits[k]);
  }
  __syncthreads();
  if (threadIdx.x >= ESP_SUM_LIMBS) return;
  int64_t limb = 0;
  for (int32_t i = 0; i < WARP; i++) limb += lanes.limbs[threadIdx.x][(lane + i) % WARP];
  if (limb != 0) atomic_add(&sum->limbs[threadIdx.x], limb);
}

#endif
