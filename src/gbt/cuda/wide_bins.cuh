// A run of wide features' bins in shared memory, laid out as [word][bin]: the limbs, then the
// count.
#ifndef ESP_GBT_CUDA_WIDE_BINS_CUH
#define ESP_GBT_CUDA_WIDE_BINS_CUH

#include "gbt/cuda/histogram.cuh"

struct WideBins {
  uint32_t *words;
  int32_t first_bin, bins; // in a histogram

  __device__ __forceinline__ void add(int32_t bin, int2 pair, bool counted) const {
    uint32_t *own = words + (bin - first_bin);
#pragma unroll
    for (int32_t limb = 0; limb < LIMBS; limb++) atomicAdd(&own[limb * bins], limb_of(pair, limb));
    if (counted) atomicAdd(&own[LIMBS * bins], 1U);
  }

  // By the whole block, a thread to a bin's g or h. Leaves the words cleared.
  __device__ __forceinline__ void flush(gbt_histogram histogram, int32_t plane) const {
    const auto take = [&](int32_t word, int32_t bin) {
      const uint32_t taken = words[word * bins + bin];
      words[word * bins + bin] = 0;
      return taken;
    };
    for (int32_t i = threadIdx.x; i < 2 * bins; i += SUM_THREADS) {
      const int32_t bin = i / 2, half = i % 2;
      const int64_t term = join_limbs(take(2 * half, bin), take(2 * half + 1, bin), plane);
      const int32_t rows = histogram.counts && half == 0 ? take(LIMBS, bin) : 0;
      if (term != 0) atomic_add(reinterpret_cast<int64_t *>(histogram.sums + first_bin) + i, term);
      if (rows != 0) atomicAdd(&histogram.counts[first_bin + bin], rows);
    }
  }
};

#endif
