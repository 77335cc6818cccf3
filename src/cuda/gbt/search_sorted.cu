// The best splits on factors of many levels. A block ranks a factor's levels, sorts them, and scans
// in from both ends.
#include <cub/block/block_scan.cuh>

#include "cuda/gbt/search.cuh"

namespace {

constexpr int32_t THREADS = 512, BLOCKS_PER_MULTIPROCESSOR = 2;
constexpr int64_t MOST_SPILLED_BYTES = 128 << 20;

__device__ __forceinline__ void order_pair(gbt_ranked_level *levels, int32_t count, int32_t lower,
                                           int32_t upper) {
  if (upper >= count) return;
  const gbt_ranked_level a = levels[lower], b = levels[upper];
  if (gbt_level_before(b, a)) levels[lower] = b, levels[upper] = a;
}

// A bitonic network whose comparisons all point one way, so the count need not be a power of two.
__device__ __forceinline__ void sort_levels(gbt_ranked_level *levels, int32_t count) {
  for (int32_t run = 1; run < count; run *= 2) {
    for (int32_t gap = run; gap > 0; gap /= 2) {
      for (int32_t pair = threadIdx.x;; pair += THREADS) {
        const int32_t lower = 2 * pair - (pair & (gap - 1));
        if (lower >= count) break;
        order_pair(levels, count, lower, lower ^ (gap == run ? 2 * gap - 1 : gap));
      }
      __syncthreads();
    }
  }
}

// Lists the levels that may go left, in no fixed order. Returns how many there are.
__device__ __forceinline__ int32_t rank_levels(const gbt_growth &growth, const gbt_node *node,
                                               gbt_histogram histogram, int32_t bins,
                                               gbt_ranked_level *levels) {
  __shared__ int32_t count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  for (int32_t level = 1 + threadIdx.x; level < bins; level += THREADS) {
    if (!gbt_level_is_ranked(&growth.params, histogram, level)) continue;
    levels[atomicAdd(&count, 1)] = gbt_rank_level(&growth.rules[node->output], histogram, level);
  }
  __syncthreads();
  const int32_t listed = count;
  __syncthreads();
  return listed;
}

__device__ __forceinline__ void search_levels(const gbt_growth &growth, const gbt_node *node,
                                              int32_t feature, gbt_histogram histogram,
                                              gbt_ranked_level *levels, gbt_split &best) {
  using Scan = cub::BlockScan<Tally, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const int32_t count = rank_levels(growth, node, histogram, growth.features[feature].bins, levels);
  sort_levels(levels, count);
  const gbt_judge judge = gbt_feature_judge(&growth, node, feature);
  const int32_t most = min(growth.params.max_cat_threshold, count);
  for (int32_t highest = 0; highest < 2; highest++) {
    Tally earlier = {};
    for (int32_t first = 0; first < most; first += THREADS) {
      const int32_t i = first + threadIdx.x;
      const int32_t level = i < most ? levels[highest ? count - 1 - i : i].level : 0;
      Tally left, total;
      Scan(storage).InclusiveSum(level ? tally_of(histogram, level) : Tally{}, left, total);
      __syncthreads();
      left = left + earlier;
      earlier = earlier + total;
      if (level == 0) continue;
      gbt_try_run(&judge, growth.rules[node->output].cat_cost, feature, highest, level, i + 1,
                  count, {left.g, left.h}, left.rows, &best);
    }
  }
}

__global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    search_sorted(const State state) {
  const gbt_growth &growth = state.growth;
  for_each_part<THREADS>(state, state.sorted,
                         [&](const Subject &subject, int32_t part, int32_t parts, gbt_split &best) {
                           for (int32_t k = part; k < state.sorted_count; k += parts) {
                             const int32_t index = state.sorted_features[k];
                             const int32_t rank = gbt_rank(&growth, subject.node->output, index);
                             if (rank >= growth.params.tree_columns) continue;
                             const gbt_feature feature = growth.features[index];
                             Bins bins = subject.bins(growth, feature);
                             bins.settle(threadIdx.x, feature.bins, THREADS);
                             if (!gbt_node_tries(&growth, subject.node, index, rank)) continue;
                             gbt_ranked_level *levels =
                                 feature.bins <= state.sort_room
                                     ? reinterpret_cast<gbt_ranked_level *>(dynamic_shared)
                                     : state.sort_spill + int64_t{state.most_levels} * blockIdx.x;
                             search_levels(growth, subject.node, index, bins.own, levels, best);
                           }
                         });
}

} // namespace

void gbt_cuda_lay_out_sorted_search(Engine &engine, Arena &arena) {
  State &state = engine.state;
  const gbt_layout &layout = engine.task->layout;
  int32_t *features = ESP_NEW(engine.gpu.context, int32_t, layout.count);
  if (!features) return;
  const int64_t level_bytes = sizeof(gbt_ranked_level);
  const int64_t fitting = (engine.gpu.shared_bytes - STATIC_SHARED_BYTES) / level_bytes;
  state.sorted_count = state.sort_room = state.most_levels = 0;
  for (int32_t j = 0; j < layout.count; j++) {
    if (!gbt_sorts_levels(&state.growth.params, &layout.features[j])) continue;
    features[state.sorted_count++] = j;
    int32_t &longest = layout.features[j].bins <= fitting ? state.sort_room : state.most_levels;
    longest = static_cast<int32_t>(esp_max(longest, layout.features[j].bins));
  }
  const int64_t affordable = MOST_SPILLED_BYTES / (1 + state.most_levels * level_bytes);
  const int64_t blocks =
      esp_max(1, esp_min(BLOCKS_PER_MULTIPROCESSOR * engine.gpu.multiprocessors, affordable));
  state.sorted_features = arena.clone(features, state.sorted_count);
  state.sort_spill = arena.take<gbt_ranked_level>(blocks * state.most_levels);
  state.sorted = lay_out_candidates(state, arena, state.sorted_count, static_cast<int32_t>(blocks));
}

void gbt_cuda_search_sorted(const Engine &engine) {
  const State &state = engine.state;
  if (state.sorted_count == 0) return;
  engine.gpu.launch(search_sorted,
                    {blocks_for_candidates(state, state.sorted), THREADS,
                     state.sort_room * sizeof(gbt_ranked_level)},
                    state);
}
