// The best splits on all features but factors of very many levels. A block takes some features of a
// node, and goes through them in three stages:
//
//   1. its warps bound each narrow number's best score (search_screen.cuh);
//   2. the whole block searches the feature with the highest bound, a thread to a bin;
//   3. its warps search the few whose bounds reach that score, and those that have no bound.
#include <cub/block/block_scan.cuh>

#include "gbt/cuda/search_levels.cuh"
#include "gbt/cuda/search_screen.cuh"

namespace {

constexpr int32_t THREADS = SCREENED_BINS, WARPS = THREADS / WARP, BLOCKS_PER_MULTIPROCESSOR = 2;

// The fewest features in a part of a node, where blocks take several parts each.
constexpr int32_t LEAST_SHARED = 4 * WARPS;

union WarpMemory {
  ScreenMemory screen;
  gbt_ranked_level levels[LEVEL_ROOM];
};

// A lane's feature.
struct Column {
  int32_t index; // GBT_NONE if it has none
  bool tried, screened;
  float bound; // NaN if there is no need to search it
};

// The lane with the highest of the warp's bounds, or GBT_NONE if all are NaN.
__device__ __forceinline__ int32_t highest_lane(float bound) {
  return first_lane(__ballot_sync(ALL_LANES, bound == max_in_warp(bound)));
}

// `SIMPLE` promises that no rows are counted, no feature is sparse, and no levels are sorted.
template <bool SIMPLE>
__device__ __forceinline__ Column screen_columns(const State &state, const SearchedNode &searched,
                                                 int32_t rank, ScreenMemory &memory) {
  const gbt_growth &growth = state.growth;
  const gbt_node *node = searched.node;
  const int64_t first = int64_t{node->output} * growth.params.tree_columns;
  const bool needed_later = searched.is_needed_later(growth);
  Column own = {GBT_NONE, false, false, NAN};
  gbt_feature feature = {};
  gbt_thresholds thresholds = {};
  if (rank != GBT_NONE) {
    feature = growth.features[own.index = state.columns[first + rank]];
    own.tried = gbt_node_tries(&growth, node, own.index, rank);
    own.screened = feature.width == 1 && !feature.categorical;
    if (own.tried || needed_later) own.bound = INFINITY;
    if (gbt_sorts_levels(&growth.params, &feature) && feature.bins > MOST_BINS_SORTED_BY_WARP)
      own.bound = NAN;
    thresholds = gbt_draw_thresholds(
        &growth.params, node->key, gbt_column_number(&growth.constraints, own.index), feature.bins);
  }
  const ScoreBound bound(gbt_node_criterion(&growth, node));
  for (uint32_t lanes = __ballot_sync(ALL_LANES, own.screened && own.bound > 0); lanes;
       lanes &= lanes - 1) {
    const int32_t lane = first_lane(lanes), bins = __shfl_sync(ALL_LANES, feature.bins, lane);
    Bins source = searched.bins(growth, __shfl_sync(ALL_LANES, feature.first_bin, lane));
    if (SIMPLE) source.own.counts = source.sibling.counts = nullptr;
    load_for_screen<!SIMPLE>(source, bins, needed_later && source.sibling.sums, memory);
    const gbt_thresholds drawn = {__shfl_sync(ALL_LANES, thresholds.first, lane),
                                  __shfl_sync(ALL_LANES, thresholds.step, lane)};
    const float highest = __shfl_sync(ALL_LANES, own.tried, lane)
                              ? screen_feature<!SIMPLE>(bound, bins, drawn, memory)
                              : NAN;
    if (lane == threadIdx.x % WARP) own.bound = highest;
  }
  return own;
}

// The screened feature with the block's highest bound, or GBT_NONE.
__device__ __forceinline__ int32_t likeliest_feature(const Column &own) {
  __shared__ float bounds[WARPS];
  __shared__ int32_t features[WARPS];
  const int32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  const float bound = own.screened ? own.bound : NAN;
  if (lane == max(highest_lane(bound), 0)) bounds[warp] = bound, features[warp] = own.index;
  __syncthreads();
  const int32_t highest = highest_lane(lane < WARPS ? bounds[lane] : NAN);
  return highest == GBT_NONE ? GBT_NONE : features[highest];
}

template <bool BOUNDED, bool SIMPLE>
__device__ __forceinline__ void search_in_block(const gbt_growth &growth,
                                                const SearchedNode &searched, int32_t index,
                                                gbt_split &best) {
  using Scan = cub::BlockScan<Sums, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const int32_t bin = threadIdx.x, bins = growth.features[index].bins;
  Bins source = searched.bins(growth, growth.features[index].first_bin);
  if (SIMPLE) source.own.counts = source.sibling.counts = nullptr;
  Sums read[2];
  source.read([&](int32_t k) { return k == 0 ? 0 : min(bin, bins - 1); }, read);
  const Sums own = bin > 0 && bin < bins ? read[1] : Sums{};
  const NumericSplits splits = {gbt_feature_criterion(&growth, searched.node, index), index, bins,
                                read[0]};
  Sums below;
  Scan(storage).InclusiveSum(own, below);
  if (!splits.tries(bin, own)) return;
#pragma unroll 1
  for (int32_t side = 0; side <= (splits.missing.h > 0); side++)
    splits.try_split<BOUNDED>(bin, side ? below + splits.missing : below, side, best);
}

// The best of the block's scores, rounded down.
__device__ __forceinline__ float score_in_block(const gbt_split &best) {
  __shared__ float scores[WARPS];
  const float of_warp = score_to_beat(best.score);
  if (threadIdx.x % WARP == 0) scores[threadIdx.x / WARP] = of_warp;
  __syncthreads();
  return max_in_warp(scores[threadIdx.x % WARPS]);
}

// Each lane brings the `rank` of a feature, or GBT_NONE.
template <bool BOUNDED, bool SIMPLE>
__device__ __forceinline__ void search_columns(const State &state, const SearchedNode &searched,
                                               int32_t rank, gbt_split &best) {
  __shared__ WarpMemory of_warp[WARPS];
  WarpMemory &memory = of_warp[threadIdx.x / WARP];
  const gbt_growth &growth = state.growth;
  const Column own = screen_columns<SIMPLE>(state, searched, rank, memory.screen);
  SearchedNode screened = searched;
  if (searched.is_needed_later(growth)) screened.sibling_slot = GBT_NONE;

  const int32_t likeliest = likeliest_feature(own);
  if (likeliest != GBT_NONE) search_in_block<BOUNDED, SIMPLE>(growth, screened, likeliest, best);
  const float to_beat = score_in_block(best);

  for (uint32_t lanes = __ballot_sync(ALL_LANES, own.bound >= to_beat && own.index != likeliest);
       lanes; lanes &= lanes - 1) {
    const int32_t lane = first_lane(lanes), index = __shfl_sync(ALL_LANES, own.index, lane);
    const bool tried = __shfl_sync(ALL_LANES, own.tried, lane);
    const SearchedNode its_node = __shfl_sync(ALL_LANES, own.screened, lane) ? screened : searched;
    if (!SIMPLE && gbt_sorts_levels(&growth.params, &growth.features[index])) {
      search_sorted_levels(growth, searched, index, tried, memory.levels, best);
    } else {
      search_feature<BOUNDED, SIMPLE>(growth, its_node, index, tried, to_beat, best);
    }
  }
}

// The parts take runs of neighbouring ranks in turn, and a warp takes one rank of each run.
template <bool BOUNDED, bool SIMPLE>
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR) search(const State state) {
  const int32_t columns = state.growth.params.tree_columns;
  for_each_part<THREADS>(
      state, state.plain,
      [&](const SearchedNode &searched, int32_t part, int32_t parts, gbt_split &best) {
        const int32_t run = min(WARPS, (columns + parts - 1) / parts), warp = threadIdx.x / WARP;
        for (int64_t first = part * run; first < columns; first += WARP * parts * run) {
          const int64_t rank = first + threadIdx.x % WARP * parts * run + warp;
          search_columns<BOUNDED, SIMPLE>(state, searched,
                                          warp < run && rank < columns ? rank : GBT_NONE, best);
        }
      });
}

} // namespace

void gbt_cuda_lay_out_search(Workspace &workspace, Arena &arena) {
  State &state = workspace.state;
  state.plain = lay_out_candidates(state, arena, state.growth.params.tree_columns, LEAST_SHARED,
                                   BLOCKS_PER_MULTIPROCESSOR * workspace.gpu.multiprocessors);
}

void gbt_cuda_search(const Workspace &workspace) {
  const State &state = workspace.state;
  const bool simple =
      !state.capacity.counts_rows && workspace.table->layout.sparse == 0 && !workspace.sorts_levels;
  const auto unbounded = simple ? search<false, true> : search<false, false>;
  workspace.gpu.launch(gbt_is_bounded(&state.growth) ? search<true, false> : unbounded,
                       {blocks_for_candidates(state, state.plain), THREADS}, state);
}
