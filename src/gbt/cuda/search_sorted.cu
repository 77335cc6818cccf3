// The best splits on factors of many levels. A block ranks a factor's levels, sorts those near
// either end, and scans in from both.
#include <cub/block/block_scan.cuh>

#include "gbt/cuda/search_node.cuh"
#include "gbt/cuda/sort_levels.cuh"

namespace {

constexpr int32_t THREADS = 512, WARPS = THREADS / WARP, BLOCKS_PER_MULTIPROCESSOR = 2;
constexpr int64_t MOST_SPILLED_BYTES = 128 << 20;

// The key that a warp has `wanted` of its lanes at or below. Infinite if it has too few lanes.
__device__ __forceinline__ double covering_key(double own, int32_t wanted) {
  int32_t at_or_below = 0;
#pragma unroll 4
  for (int32_t lane = 0; lane < WARP; lane++)
    at_or_below += __shfl_sync(ALL_LANES, own, lane) <= own;
  return -max_in_warp(at_or_below >= wanted ? -own : -INFINITY);
}

// Levels whose keys lie strictly between these are too far from both ends to be tried.
struct Middle {
  double above, below;
};

// Calls `visit(level)` for the thread's levels that may go left, with several loads in flight.
template <class Visit>
__device__ __forceinline__ void
for_each_ranked(const gbt_growth &growth, const gbt_tree_params *tree_params,
                gbt_histogram histogram, int32_t bins, Visit visit) {
  for (int32_t first = 1 + threadIdx.x; first < bins; first += BINS_IN_FLIGHT * THREADS) {
    uint32_t ranked = test_bins(first, bins, THREADS, [&](int32_t level) {
      return gbt_level_is_ranked(&growth.params, histogram, level);
    });
    for (; ranked; ranked &= ranked - 1)
      visit(gbt_rank_level(tree_params, histogram, first + first_lane(ranked) * THREADS));
  }
}

// If each warp has its share of max_cat_threshold levels beyond a key, the block has enough.
__device__ __forceinline__ Middle find_middle(const gbt_growth &growth,
                                              const gbt_tree_params *tree_params,
                                              gbt_histogram histogram, int32_t bins) {
  __shared__ Middle of_warp[WARPS];
  if (bins <= THREADS) return {INFINITY, -INFINITY};
  double lowest = INFINITY, highest = -INFINITY;
  for_each_ranked(growth, tree_params, histogram, bins, [&](gbt_ranked_level own) {
    lowest = fmin(lowest, own.key);
    highest = fmax(highest, own.key);
  });
  const int32_t share = static_cast<int32_t>(esp_ceil_div(growth.params.max_cat_threshold, WARPS));
  Middle middle = {covering_key(lowest, share), -covering_key(-highest, share)};
  if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = middle;
  __syncthreads();
  for (const Middle &other : of_warp) {
    middle = {fmax(middle.above, other.above), fmin(middle.below, other.below)};
  }
  return middle;
}

struct LevelCounts {
  int32_t ranked, listed;
};

// Lists, in no fixed order, the levels that may go left and are near enough to an end.
__device__ __forceinline__ LevelCounts list_levels(const gbt_growth &growth,
                                                   const gbt_tree_params *tree_params,
                                                   gbt_histogram histogram, int32_t bins,
                                                   gbt_ranked_level *levels) {
  __shared__ LevelCounts counts;
  if (threadIdx.x == 0) counts = {0, 0};
  __syncthreads();
  const Middle middle = find_middle(growth, tree_params, histogram, bins);
  int32_t ranked = 0;
  for_each_ranked(growth, tree_params, histogram, bins, [&](gbt_ranked_level own) {
    ranked++;
    if (own.key <= middle.above || own.key >= middle.below)
      levels[atomicAdd(&counts.listed, 1)] = own;
  });
  if (ranked > 0) atomicAdd(&counts.ranked, ranked);
  __syncthreads();
  const LevelCounts result = counts;
  __syncthreads();
  return result;
}

__device__ __forceinline__ void search_levels(const gbt_growth &growth, const gbt_node *node,
                                              int32_t feature, gbt_histogram histogram,
                                              gbt_ranked_level *levels, gbt_split &best) {
  using Scan = cub::BlockScan<Sums, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const gbt_tree_params *tree_params = &growth.tree_params[node->output];
  const LevelCounts counts =
      list_levels(growth, tree_params, histogram, growth.features[feature].bins, levels);
  sort_levels<THREADS>(levels, counts.listed);
  const gbt_criterion criterion = gbt_feature_criterion(&growth, node, feature);
  const int32_t most = min(growth.params.max_cat_threshold, counts.ranked);
#pragma unroll 1
  for (int32_t highest = 0; highest < 2; highest++) {
    Sums earlier = {};
    for (int32_t first = 0; first < most; first += THREADS) {
      const int32_t i = first + threadIdx.x;
      const int32_t level = i < most ? levels[highest ? counts.listed - 1 - i : i].level : 0;
      Sums left, total;
      Scan(storage).InclusiveSum(level ? sums_of(histogram, level) : Sums{}, left, total);
      __syncthreads();
      left = left + earlier;
      earlier = earlier + total;
      if (level == 0) continue;
      gbt_try_run(&criterion, tree_params->cat_cost, feature, highest, level, i + 1, counts.ranked,
                  {left.g, left.h}, left.rows, &best);
    }
  }
}

__global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    search_sorted(const State state) {
  const gbt_growth &growth = state.growth;
  for_each_part<THREADS>(
      state, state.sorted,
      [&](const SearchedNode &searched, int32_t part, int32_t parts, gbt_split &best) {
        for (int32_t k = part; k < state.sorted_count; k += parts) {
          const int32_t index = state.sorted_features[k];
          const int32_t rank = gbt_rank(&growth, searched.node->output, index);
          if (rank >= growth.params.tree_columns) continue;
          const gbt_feature feature = growth.features[index];
          Bins bins = searched.bins(growth, feature.first_bin);
          bins.subtract(threadIdx.x, feature.bins, THREADS);
          if (!gbt_node_tries(&growth, searched.node, index, rank)) continue;
          gbt_ranked_level *levels =
              feature.bins <= state.sort_room
                  ? reinterpret_cast<gbt_ranked_level *>(dynamic_shared)
                  : state.sort_spill + int64_t{state.most_levels} * blockIdx.x;
          search_levels(growth, searched.node, index, bins.own, levels, best);
        }
      });
}

} // namespace

void gbt_cuda_lay_out_sorted_search(Workspace &workspace, Arena &arena) {
  State &state = workspace.state;
  const gbt_layout &layout = workspace.table->layout;
  int32_t *features = ESP_NEW(workspace.gpu.context, int32_t, layout.count);
  if (!features) return;
  const int64_t level_bytes = sizeof(gbt_ranked_level);
  const int64_t fitting = (workspace.gpu.shared_bytes - STATIC_SHARED_BYTES) / level_bytes;
  state.sorted_count = state.sort_room = state.most_levels = 0;
  for (int32_t j = 0; j < layout.count; j++) {
    if (!gbt_sorts_levels(&state.growth.params, &layout.features[j])) continue;
    workspace.sorts_levels = true;
    if (layout.features[j].bins <= MOST_BINS_SORTED_BY_WARP) continue;
    features[state.sorted_count++] = j;
    int32_t &longest = layout.features[j].bins <= fitting ? state.sort_room : state.most_levels;
    longest = static_cast<int32_t>(esp_max(longest, layout.features[j].bins));
  }
  const int64_t affordable = MOST_SPILLED_BYTES / (1 + state.most_levels * level_bytes);
  const int64_t blocks =
      esp_max(1, esp_min(BLOCKS_PER_MULTIPROCESSOR * workspace.gpu.multiprocessors, affordable));
  state.sorted_features = arena.clone(features, state.sorted_count);
  state.sort_spill = arena.scratch<gbt_ranked_level>(blocks * state.most_levels);
  state.sorted =
      lay_out_candidates(state, arena, state.sorted_count, 1, static_cast<int32_t>(blocks));
}

void gbt_cuda_search_sorted(const Workspace &workspace) {
  const State &state = workspace.state;
  if (state.sorted_count == 0) return;
  workspace.gpu.launch(search_sorted,
                       {blocks_for_candidates(state, state.sorted), THREADS,
                        state.sort_room * sizeof(gbt_ranked_level)},
                       state);
}
