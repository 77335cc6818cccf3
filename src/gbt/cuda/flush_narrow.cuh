// From the shared memory of histogram_narrow.cu to a node's histogram.
//
// There the words of all features lie together, bin by bin, while a histogram has each feature's
// bins together. So the block first transposes them. Each warp then writes neighbouring bins, which
// is three times as fast as a few bins of eight features.
#ifndef ESP_GBT_CUDA_FLUSH_NARROW_CUH
#define ESP_GBT_CUDA_FLUSH_NARROW_CUH

#include "gbt/cuda/histogram.cuh"

constexpr int32_t NARROW_BINS = 256;

// `words` hold `ENTRIES` of type T for each of `WIDTH` features. `read(entry, quad, to)` reads one
// of four neighbouring features, and `write(feature, entry, value)` gets each in turn. Leaves the
// words cleared.
template <int32_t WIDTH, class T, int32_t ENTRIES, class Read, class Write>
static __device__ __forceinline__ void transpose(uint4 *words, Read read, Write write) {
  constexpr uint32_t QUADS = WIDTH / 4, AT_ONCE = SUM_THREADS / QUADS;
  constexpr uint32_t TURNS = (ENTRIES - 1) / AT_ONCE + 1;
  // Each quad shuffles its entries, so that the quads fall in different banks.
  constexpr uint32_t SHUFFLE = WARP * sizeof(uint32_t) / sizeof(T) / QUADS;
  T *cells = reinterpret_cast<T *>(words);
  const uint32_t quad = threadIdx.x % QUADS, first = threadIdx.x / QUADS;
  const bool takes_part = AT_ONCE <= ENTRIES || first < ENTRIES;
  T values[TURNS][4];
#pragma unroll
  for (uint32_t k = 0; k < TURNS; k++) {
    if (takes_part) read(first + k * AT_ONCE, quad, values[k]);
  }
  __syncthreads();
  T *own = cells + 4 * quad * ENTRIES + (first ^ quad * SHUFFLE);
#pragma unroll
  for (uint32_t k = 0; k < 4 * TURNS; k++) {
    if (takes_part) own[k % 4 * ENTRIES + k / 4 * AT_ONCE] = values[k / 4][k % 4];
  }
  __syncthreads();
  const uint32_t entry = threadIdx.x % ENTRIES;
#pragma unroll
  for (uint32_t k = 0; k < WIDTH; k += SUM_THREADS / ENTRIES) {
    const uint32_t feature = k + threadIdx.x / ENTRIES;
    T &cell = cells[feature * ENTRIES + (entry ^ k / 4 * SHUFFLE)];
    write(feature, entry, cell);
    cell = 0;
  }
}

// `spans` holds each feature's first bin and number of bins. An entry of the sums is a bin's g or
// h. Not inlined, so that its addresses take no registers from the loop that adds.
template <int32_t WIDTH>
static __device__ __noinline__ void flush_narrow(const int2 *spans, gbt_histogram histogram,
                                                 int32_t plane, bool overwrite) {
  constexpr int32_t QUADS = WIDTH / 4;
  __builtin_assume(__isShared(spans));
  __builtin_assume(__isGlobal(histogram.sums));
  uint4 *limbs = dynamic_shared, *counts = limbs + NARROW_BINS * LIMBS * QUADS;
  const auto read_sums = [&](int32_t entry, int32_t quad, int64_t(&to)[4]) {
    const uint4 low = limbs[2 * entry * QUADS + quad], high = limbs[(2 * entry + 1) * QUADS + quad];
    to[0] = join_limbs(low.x, high.x, plane), to[1] = join_limbs(low.y, high.y, plane);
    to[2] = join_limbs(low.z, high.z, plane), to[3] = join_limbs(low.w, high.w, plane);
  };
  const auto write_sum = [&](int32_t feature, int32_t entry, int64_t term) {
    const int2 span = spans[feature];
    int64_t *sum = reinterpret_cast<int64_t *>(histogram.sums + span.x) + entry;
    if (entry < 2 * span.y && overwrite) *sum = term;
    if (entry < 2 * span.y && !overwrite && term != 0) atomic_add(sum, term);
  };
  transpose<WIDTH, int64_t, 2 * NARROW_BINS>(limbs, read_sums, write_sum);
  if (!histogram.counts || plane > 0) return;

  __builtin_assume(__isGlobal(histogram.counts));
  const auto read_counts = [&](int32_t bin, int32_t quad, int32_t(&to)[4]) {
    const uint4 own = counts[bin * QUADS + quad];
    to[0] = own.x, to[1] = own.y, to[2] = own.z, to[3] = own.w;
  };
  const auto write_count = [&](int32_t feature, int32_t bin, int32_t rows) {
    const int2 span = spans[feature];
    if (bin < span.y && overwrite) histogram.counts[span.x + bin] = rows;
    if (bin < span.y && !overwrite && rows != 0) atomicAdd(&histogram.counts[span.x + bin], rows);
  };
  transpose<WIDTH, int32_t, NARROW_BINS>(counts, read_counts, write_count);
}

#endif
