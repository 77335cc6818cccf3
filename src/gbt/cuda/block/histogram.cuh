// One warp sums a node's histogram of one feature.
//
// Shared memory adds quickly only in 32 bits. So g and h are each cut into three limbs, which are
// flushed to the node's slot before a word can wrap.
#ifndef ESP_GBT_CUDA_BLOCK_HISTOGRAM_CUH
#define ESP_GBT_CUDA_BLOCK_HISTOGRAM_CUH

#include "gbt/cuda/block/state.cuh"

constexpr int32_t WARP_LIMB_BITS = 17, ROWS_PER_WARP_FLUSH = 1 << (31 - WARP_LIMB_BITS);
static_assert(WARP_LIMBS * WARP_LIMB_BITS > GBT_WIDEST_BITS);

// Some of a node's rows, and their codes of one feature.
struct Cells {
  const int32_t *rows;
  const gbt_pair *pairs;
  int32_t count;
  const uint8_t *codes;

  // Calls `add(code, pair)`. Several loads are in flight at a time, with those of the next rows.
  template <class Add>
  __device__ __forceinline__ void for_each(int32_t width, Add add) const {
    constexpr int32_t IN_FLIGHT = 8;
    int32_t own_rows[IN_FLIGHT];
    const auto list = [&](int32_t i) {
#pragma unroll
      for (int32_t k = 0; k < IN_FLIGHT; k++) own_rows[k] = rows[min(i + k * WARP, count - 1)];
    };
    if (count > 0) list(threadIdx.x % WARP);
    for (int32_t i = threadIdx.x % WARP; i < count; i += IN_FLIGHT * WARP) {
      uint32_t own_codes[IN_FLIGHT];
      gbt_pair own_pairs[IN_FLIGHT];
#pragma unroll
      for (int32_t k = 0; k < IN_FLIGHT; k++) {
        own_codes[k] = gbt_dense_code(codes, width, own_rows[k]);
        own_pairs[k] = pairs[min(i + k * WARP, count - 1)];
      }
      list(i + IN_FLIGHT * WARP);
#pragma unroll
      for (int32_t k = 0; k < IN_FLIGHT; k++) {
        if (i + k * WARP < count) add(own_codes[k], own_pairs[k]);
      }
    }
    __syncwarp();
  }
};

static __device__ __forceinline__ void add_limbs(uint32_t *words, int64_t value) {
#pragma unroll
  for (int32_t limb = 0; limb < WARP_LIMBS; limb++) {
    const uint32_t mask = limb + 1 < WARP_LIMBS ? (1U << WARP_LIMB_BITS) - 1 : ~0U;
    atomicAdd(&words[limb * WARP_BINS],
              static_cast<uint32_t>(value >> limb * WARP_LIMB_BITS) & mask);
  }
}

static __device__ __forceinline__ int64_t joined_limbs(const uint32_t *words) {
  int64_t value = 0;
#pragma unroll
  for (int32_t limb = 0; limb < WARP_LIMBS; limb++) {
    value += static_cast<int32_t>(words[limb * WARP_BINS]) * (int64_t{1} << limb * WARP_LIMB_BITS);
  }
  return value;
}

// Lanes that add to one word wait for each other. So a feature of few bins has several copies of
// them, as far as the rows pay for adding those up. `first` says that the slot is not yet written.
static __device__ __forceinline__ void sum_in_shared(const Cells &cells, int32_t bins, bool first,
                                                     gbt_histogram histogram) {
  constexpr int32_t H_WORD = WARP_LIMBS * WARP_BINS, COUNT_WORD = 2 * H_WORD;
  uint32_t *words = warp_memory();
  const int32_t lane = threadIdx.x % WARP;
  const int32_t room = min(min(WARP, WARP_BINS / bins), 1 + cells.count / (4 * WARP));
  const int32_t copies = 1 << (31 - __clz(room)), own_copy = lane % copies;
  const bool counted = histogram.counts != nullptr;
  for (int32_t i = lane; i < bins * copies; i += WARP) {
#pragma unroll
    for (int32_t word = 0; word < WARP_WORDS; word += WARP_BINS) words[word + i] = 0;
  }
  __syncwarp();
  cells.for_each(1, [&](uint32_t code, gbt_pair pair) {
    uint32_t *own = words + code * copies + own_copy;
    add_limbs(own, pair.g);
    add_limbs(own + H_WORD, pair.h);
    if (counted) atomicAdd(own + COUNT_WORD, 1U);
  });
  for (int32_t bin = lane; bin < bins; bin += WARP) {
    gbt_pair sum = first ? gbt_pair{0, 0} : histogram.sums[bin];
    int32_t rows = first ? 0 : gbt_rows_in(histogram, bin);
    for (int32_t copy = 0; copy < copies; copy++) {
      const uint32_t *own = words + bin * copies + ((copy + lane) & (copies - 1));
      sum = gbt_add(sum, {joined_limbs(own), joined_limbs(own + H_WORD)});
      rows += static_cast<int32_t>(own[COUNT_WORD]);
    }
    histogram.sums[bin] = sum;
    if (counted) histogram.counts[bin] = rows;
  }
  __syncwarp();
}

static __device__ __forceinline__ void sum_in_slot(const Cells &cells, const gbt_feature &feature,
                                                   gbt_histogram histogram) {
  for (int32_t bin = threadIdx.x % WARP; bin < feature.bins; bin += WARP)
    gbt_clear_bin(histogram, bin);
  __syncwarp();
  cells.for_each(feature.width, [&](uint32_t code, gbt_pair pair) {
    atomic_add(&histogram.sums[code].g, pair.g);
    atomic_add(&histogram.sums[code].h, pair.h);
    if (histogram.counts) atomicAdd(&histogram.counts[code], 1);
  });
}

static __device__ __forceinline__ void sum_feature(const BlockBooster &own, const gbt_node &node,
                                                   const gbt_feature &feature) {
  const State &state = own.state;
  const int64_t begin = gbt_row_list(node.output, node.depth, state.codes.rows) + node.begin;
  const Cells cells = {state.row_lists + begin, own.pair_lists + begin, node.rows,
                       state.codes.dense + feature.column * state.codes.stride};
  const gbt_histogram histogram = gbt_slot(&state.growth, node.slot, feature.first_bin);
  if (feature.bins > WARP_BINS) {
    sum_in_slot(cells, feature, histogram);
    return;
  }
  for (int32_t done = 0; done < cells.count; done += ROWS_PER_WARP_FLUSH) {
    const int32_t count = min(ROWS_PER_WARP_FLUSH, cells.count - done);
    sum_in_shared({cells.rows + done, cells.pairs + done, count, cells.codes}, feature.bins,
                  done == 0, histogram);
  }
}

#endif
