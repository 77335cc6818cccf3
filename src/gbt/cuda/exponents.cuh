// A block counts the exponents of one output's gradients and hessians (gbt/tree/quantise.h) in
// shared memory. The whole block calls clear() and flush().
#ifndef ESP_GBT_CUDA_EXPONENTS_CUH
#define ESP_GBT_CUDA_EXPONENTS_CUH

#include "gbt/cuda/state.cuh"

struct ExponentCounts {
  uint4 quads[2][GBT_EXPONENTS / 4];

  __device__ __forceinline__ void clear() {
    for (int32_t i = threadIdx.x; i < GBT_EXPONENTS / 4; i += blockDim.x)
      quads[0][i] = quads[1][i] = {};
    __syncthreads();
  }

  __device__ __forceinline__ void add(gbt_gradient gradient) {
    atomicAdd(reinterpret_cast<uint32_t *>(quads[0]) + esp_exponent(gradient.g), 1U);
    atomicAdd(reinterpret_cast<uint32_t *>(quads[1]) + gbt_hessian_exponent(gradient.h), 1U);
  }

  // To the output's two `exponents`. Nearly all counts are zero.
  __device__ __forceinline__ void flush(gbt_exponents *exponents) {
    __syncthreads();
#pragma unroll 1
    for (int32_t i = threadIdx.x; i < GBT_EXPONENTS / 2; i += blockDim.x) {
      const int32_t which = i / (GBT_EXPONENTS / 4), first = i % (GBT_EXPONENTS / 4) * 4;
      const uint4 quad = quads[which][first / 4];
      const uint32_t counts[4] = {first > 0 ? quad.x : 0, quad.y, quad.z, quad.w};
      if (!__any_sync(ALL_LANES, counts[0] | quad.y | quad.z | quad.w)) continue;
      uint32_t total = 0, top = 0;
#pragma unroll
      for (int32_t k = 0; k < 4; k++) {
        if (counts[k] == 0) continue;
        atomicAdd(&exponents[which].counts[first + k], counts[k]);
        total += counts[k];
        top = first + k;
      }
      total = sum_in_warp(total), top = max_in_warp(top);
      if (threadIdx.x % WARP != 0) continue;
      atomicAdd(&exponents[which].total, total);
      atomicMax(&exponents[which].top, top);
    }
    __syncthreads();
  }
};

#endif
