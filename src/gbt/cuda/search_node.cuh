// What the search kernels share. Each also makes the larger child's histogram, by subtraction,
// of the features that it searches.
#ifndef ESP_GBT_CUDA_SEARCH_NODE_CUH
#define ESP_GBT_CUDA_SEARCH_NODE_CUH

#include <cub/block/block_reduce.cuh>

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

  __device__ __forceinline__ void write(int32_t bin, const Sums &sums) const {
    own.sums[bin] = {sums.g, sums.h};
    if (own.counts) own.counts[bin] = sums.rows;
  }

  // Makes `own` the node's, for the bins from `first` in steps of `stride`.
  __device__ __forceinline__ void subtract(int32_t first, int32_t end, int32_t stride) {
    for (; sibling.sums && first < end; first += BINS_IN_FLIGHT * stride) {
      uint32_t filled =
          test_bins(first, end, stride, [&](int32_t bin) { return sibling.sums[bin].h != 0; });
      for (; filled; filled &= filled - 1) {
        const int32_t bin = first + (__ffs(static_cast<int32_t>(filled)) - 1) * stride;
        write(bin, read(bin));
      }
    }
    sibling.sums = nullptr;
  }
};

// A node that is being searched.
struct SearchedNode {
  const gbt_node *node;
  int32_t slot, sibling_slot;

  __device__ __forceinline__ Bins bins(const gbt_growth &growth, const gbt_feature &feature) const {
    return {gbt_slot(&growth, slot, feature.first_bin),
            sibling_slot == GBT_NONE ? gbt_histogram{}
                                     : gbt_slot(&growth, sibling_slot, feature.first_bin)};
  }
};

struct Better {
  __device__ gbt_split operator()(const gbt_split &a, const gbt_split &b) const {
    return gbt_beats(&b, &a) ? b : a;
  }
};

// The best of the block's splits, in its first thread.
template <int32_t THREADS>
static __device__ __forceinline__ gbt_split best_in_block(const gbt_split &own) {
  using Reduce = cub::BlockReduce<gbt_split, THREADS>;
  __shared__ typename Reduce::TempStorage storage;
  const gbt_split best = Reduce(storage).Reduce(own, Better());
  __syncthreads();
  return best;
}

static __device__ __forceinline__ void order_pair(gbt_ranked_level *levels, int32_t count,
                                                  int32_t lower, int32_t upper) {
  if (upper >= count) return;
  const gbt_ranked_level a = levels[lower], b = levels[upper];
  if (gbt_level_before(b, a)) levels[lower] = b, levels[upper] = a;
}

// A bitonic network whose comparisons all point one way, so the count need not be a power of two.
// By a block or a warp of so many threads.
template <int32_t THREADS>
static __device__ __forceinline__ void sort_levels(gbt_ranked_level *levels, int32_t count) {
  for (int32_t run = 1; run < count; run *= 2) {
    for (int32_t gap = run; gap > 0; gap /= 2) {
      for (int32_t pair = threadIdx.x % THREADS;; pair += THREADS) {
        const int32_t lower = 2 * pair - (pair & (gap - 1));
        if (lower >= count) break;
        order_pair(levels, count, lower, lower ^ (gap == run ? 2 * gap - 1 : gap));
      }
      // A warp has 2 * WARP neighbouring levels to itself, until a step reaches further.
      if (THREADS == WARP || (gap == 1 ? 2 * run : gap) <= WARP) {
        __syncwarp();
      } else {
        __syncthreads();
      }
    }
  }
  if (THREADS > WARP) __syncthreads();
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
    best = best_in_block<THREADS>(best);
    if (threadIdx.x == 0) candidates.splits[item] = best;
  }
}

// Several items for each block even out their sizes.
static inline Candidates lay_out_candidates(const State &state, Arena &arena, int64_t most_parts,
                                            int32_t blocks) {
  const int32_t wanted = 4 * blocks;
  return {arena.take<gbt_split>(wanted + 2 * state.capacity.batch),
          static_cast<int32_t>(esp_min(most_parts, wanted)), wanted};
}

static inline uint32_t blocks_for_candidates(const State &state, const Candidates &candidates) {
  return esp_min(candidates.wanted_items / 4,
                 int64_t{2} * state.capacity.batch * candidates.most_parts);
}

#endif
