// What the search kernels share. Each also makes the larger child's histogram, by subtraction,
// of the features that it searches.
#ifndef ESP_GBT_CUDA_SEARCH_NODE_CUH
#define ESP_GBT_CUDA_SEARCH_NODE_CUH

#include "gbt/cuda/state.cuh"

// The sums of some bins.
struct Sums {
  int64_t g, h;
  int32_t rows;

  __device__ __forceinline__ Sums operator+(const Sums &other) const {
    return {g + other.g, h + other.h, rows + other.rows};
  }

  __device__ __forceinline__ Sums operator-(const Sums &other) const {
    return {g - other.g, h - other.h, rows - other.rows};
  }
};

static __device__ __forceinline__ Sums sums_of(gbt_histogram histogram, int32_t bin) {
  const gbt_pair sum = histogram.sums[bin];
  return {sum.g, sum.h, gbt_rows_in(histogram, bin)};
}

// Most bins of a small node are empty. This finds those that `pass`, among the next few from
// `first` in steps of `stride`, with all their loads in flight at once. Returns a bit for each.
constexpr int32_t BINS_IN_FLIGHT = 8;

template <class Test>
static __device__ __forceinline__ uint32_t test_bins(int32_t first, int32_t end, int32_t stride,
                                                     Test passes) {
  uint32_t bits = 0;
#pragma unroll
  for (int32_t k = 0; k < BINS_IN_FLIGHT; k++) {
    const int32_t bin = first + k * stride;
    bits |= static_cast<uint32_t>(passes(min(bin, end - 1)) & (bin < end)) << k;
  }
  return bits;
}

// One node's bins of one feature. If `sibling.sums` is set, `own` still holds the parent's.
struct Bins {
  gbt_histogram own, sibling;

  __device__ __forceinline__ Sums read(int32_t bin) const {
    return sibling.sums ? sums_of(own, bin) - sums_of(sibling, bin) : sums_of(own, bin);
  }

  // The same for several bins, with all their loads in flight at once.
  template <int32_t COUNT, class BinAt>
  __device__ __forceinline__ void read(BinAt bin_at, Sums (&sums)[COUNT]) const {
    Sums others[COUNT] = {};
    const auto load = [&](gbt_histogram from, Sums(&to)[COUNT]) {
#pragma unroll
      for (int32_t k = 0; k < COUNT; k++) {
        const gbt_pair pair = from.sums[bin_at(k)];
        to[k] = {pair.g, pair.h, 0};
      }
      if (!from.counts) return;
#pragma unroll
      for (int32_t k = 0; k < COUNT; k++) to[k].rows = from.counts[bin_at(k)];
    };
    load(own, sums);
    if (sibling.sums) load(sibling, others);
#pragma unroll
    for (int32_t k = 0; k < COUNT; k++) sums[k] = sums[k] - others[k];
  }

  __device__ __forceinline__ void write(int32_t bin, const Sums &sums) const {
    own.sums[bin] = {sums.g, sums.h};
    if (own.counts) own.counts[bin] = sums.rows;
  }

  // Makes `own` the node's, for the bins from `first` in steps of `stride`.
  __device__ __forceinline__ void subtract(int32_t first, int32_t end, int32_t stride) {
    constexpr int32_t AT_ONCE = 4;
    for (; sibling.sums && first < end; first += BINS_IN_FLIGHT * stride) {
      uint32_t filled =
          test_bins(first, end, stride, [&](int32_t bin) { return sibling.sums[bin].h != 0; });
      while (filled) {
        // The last bin stands in for those that are lacking.
        int32_t bins[AT_ONCE], bin = 0;
#pragma unroll
        for (int32_t k = 0; k < AT_ONCE; k++, filled &= filled - 1)
          bins[k] = bin = filled ? first + first_lane(filled) * stride : bin;
        Sums sums[AT_ONCE];
        read([&](int32_t k) { return bins[k]; }, sums);
#pragma unroll
        for (int32_t k = 0; k < AT_ONCE; k++) write(bins[k], sums[k]);
      }
    }
    sibling.sums = nullptr;
  }
};

// A node that is being searched.
struct SearchedNode {
  const gbt_node *node;
  int32_t slot, sibling_slot;

  // The histogram of a node one above the greatest depth is never subtracted from.
  __device__ __forceinline__ bool is_needed_later(const gbt_growth &growth) const {
    return node->depth + 1 < growth.params.max_depth;
  }

  __device__ __forceinline__ Bins bins(const gbt_growth &growth, int32_t first_bin) const {
    return {gbt_slot(&growth, slot, first_bin), sibling_slot == GBT_NONE
                                                    ? gbt_histogram{}
                                                    : gbt_slot(&growth, sibling_slot, first_bin)};
  }
};

// The lane that has the best of the warp's splits. Scores seldom tie, so they are compared first.
static __device__ __forceinline__ int32_t best_lane(const gbt_split &own) {
  const double highest = max_in_warp(own.score);
  uint32_t lanes = __ballot_sync(ALL_LANES, own.score == highest);
  while (highest > GBT_NO_SCORE && (lanes & (lanes - 1))) {
    const int32_t lane = first_lane(lanes);
    gbt_split other = own;
    other.feature = __shfl_sync(ALL_LANES, own.feature, lane);
    other.bin = __shfl_sync(ALL_LANES, own.bin, lane);
    other.kind = __shfl_sync(ALL_LANES, own.kind, lane);
    other.heavy_left = __shfl_sync(ALL_LANES, own.heavy_left, lane);
    lanes &= __ballot_sync(ALL_LANES, gbt_beats(&own, &other));
    if (lanes == 0) return lane;
  }
  return max(first_lane(lanes), 0);
}

// By a block or a warp of so many threads. True in one, whose `own` is then the best of all.
template <int32_t THREADS>
static __device__ __forceinline__ bool find_best(gbt_split &own) {
  const int32_t lane = threadIdx.x % WARP;
  const bool best_in_warp = lane == best_lane(own);
  if constexpr (THREADS == WARP) {
    return best_in_warp;
  } else {
    __shared__ gbt_split of_warp[THREADS / WARP];
    __syncthreads();
    if (best_in_warp) of_warp[threadIdx.x / WARP] = own;
    __syncthreads();
    if (threadIdx.x >= WARP) return false;
    own = lane < THREADS / WARP ? of_warp[lane] : gbt_no_split();
    return lane == best_lane(own);
  }
}

// A step's nodes are numbered two to an expansion. NULL for a number that has no node to search.
static __device__ __forceinline__ gbt_node *searched_node(const State &state, int32_t number) {
  const gbt_expansion *expansion = &state.expansions.items[number / 2];
  if (!expansion->searched || number % 2 >= expansion->count) return nullptr;
  return &state.growth.nodes[gbt_expansion_node(expansion, number % 2)];
}

// Calls `search(searched, part, parts, best)` for this block's parts of nodes.
template <int32_t THREADS, class Search>
static __device__ __forceinline__ void for_each_part(const State &state,
                                                     const Candidates &candidates, Search search) {
  const int32_t nodes = 2 * state.expansions.count(), parts = candidates.parts(nodes);
  for (int32_t item = blockIdx.x; item < nodes * parts; item += gridDim.x) {
    const int32_t number = item / parts;
    const gbt_node *node = searched_node(state, number);
    if (!node) continue;
    const gbt_expansion *expansion = &state.expansions.items[number / 2];
    const bool subtract = number % 2 == 1 && expansion->subtract;
    gbt_split best = gbt_no_split();
    if (gbt_may_split(&state.growth, node)) {
      search(SearchedNode{node, expansion->slots[number % 2],
                          subtract ? expansion->slots[0] : GBT_NONE},
             item % parts, parts, best);
    }
    if (find_best<THREADS>(best)) candidates.splits[item] = best;
  }
}

static inline Candidates lay_out_candidates(const State &state, Arena &arena, int32_t features,
                                            int32_t least_shared, int32_t blocks) {
  const int64_t most_items = Candidates::ITEMS_PER_BLOCK * blocks + 2 * state.capacity.batch;
  return {arena.take<gbt_split>(most_items), features, features / least_shared, blocks};
}

static inline uint32_t blocks_for_candidates(const State &state, const Candidates &candidates) {
  return esp_min(candidates.blocks, int64_t{2} * state.capacity.batch * candidates.features);
}

#endif
