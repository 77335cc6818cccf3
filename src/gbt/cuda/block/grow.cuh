// The steps of gbt/tree/grow.h, by one block. Its warps share out each step, and wait for each
// other only between steps.
#ifndef ESP_GBT_CUDA_BLOCK_GROW_CUH
#define ESP_GBT_CUDA_BLOCK_GROW_CUH

#include "gbt/cuda/block/histogram.cuh"
#include "gbt/cuda/block/team.cuh"
#include "gbt/cuda/grow.cuh"
#include "gbt/cuda/search_levels.cuh"
#include "gbt/cuda/sides.cuh"

constexpr int32_t ROWS_PER_LANE = 4, WARP_TILE = ROWS_PER_LANE * WARP;
static_assert(LEVEL_ROOM * sizeof(gbt_ranked_level) <= WARP_WORDS * sizeof(uint32_t));

// Of both nodes of an expansion, on the column of that rank.
template <bool BOUNDED>
static __device__ __forceinline__ void search_column(const BlockBooster &own, int32_t index,
                                                     int32_t rank) {
  const gbt_growth &growth = own.state.growth;
  const gbt_expansion expansion = own.state.expansions.items[index];
  if (!expansion.searched) return;
  const int64_t columns = growth.params.tree_columns;
  const int32_t column = own.state.columns[expansion.output * columns + rank];
  const gbt_feature feature = growth.features[column];
#pragma unroll 1
  for (int32_t which = 0; which < expansion.count; which++) {
    const gbt_node *node = &growth.nodes[gbt_expansion_node(&expansion, which)];
    const bool summed = which < gbt_summed_nodes(&expansion);
    if (summed) sum_feature(own, *node, feature);
    gbt_split best = gbt_no_split();
    if (gbt_may_split(&growth, node)) {
      const SearchedNode searched = {node, node->slot, summed ? GBT_NONE : expansion.slots[0]};
      const bool tried = gbt_node_tries(&growth, node, column, rank);
      if (gbt_sorts_levels(&growth.params, &feature)) {
        search_sorted_levels(growth, searched, column, tried,
                             reinterpret_cast<gbt_ranked_level *>(warp_memory()), best);
      } else {
        search_feature<BOUNDED>(growth, searched, column, tried, -INFINITY, best);
      }
    }
    if (find_best<WARP>(best)) own.splits[(2 * index + which) * columns + rank] = best;
    __syncwarp();
  }
}

// An item is one column of one expansion.
template <bool BOUNDED>
static __device__ __noinline__ void search_items(const BlockBooster &own, int32_t *untaken,
                                                 Team *team, bool helps) {
  const int32_t columns = own.state.growth.params.tree_columns;
  take_items(untaken, team, helps,
             [&](int32_t item) { search_column<BOUNDED>(own, item / columns, item % columns); });
}

static __device__ __forceinline__ void search_items(const BlockBooster &own, int32_t *untaken,
                                                    Team *team, bool helps) {
  gbt_is_bounded(&own.state.growth) ? search_items<true>(own, untaken, team, helps)
                                    : search_items<false>(own, untaken, team, helps);
}

// The histogram and search steps, which take most of a round.
static __device__ __forceinline__ void search_nodes(const BlockBooster &own) {
  __shared__ int32_t untaken;
  const int32_t items = own.state.expansions.count() * own.state.growth.params.tree_columns;
  // Helpers gain nothing while the block has a warp for each item.
  Team *team = items > static_cast<int32_t>(blockDim.x / WARP) ? own.team : nullptr;
  if (threadIdx.x == 0) {
    untaken = items;
    if (team) offer_items(*team, items);
  }
  __syncthreads();
  search_items(own, team ? &team->untaken : &untaken, team, false);
  if (team && threadIdx.x == 0) await_items(*team);
}

static __device__ __forceinline__ void help_to_search(const BlockBooster &own, Team &team) {
  while (await_offer(team)) search_items(own, &team.untaken, &team, true);
}

// A warp takes a node.
static __device__ __forceinline__ void choose_splits(const BlockBooster &own) {
  const State &state = own.state;
  const int64_t columns = state.growth.params.tree_columns;
  const int32_t lane = threadIdx.x % WARP, nodes = 2 * state.expansions.count();
  for (int32_t number = threadIdx.x / WARP; number < nodes; number += blockDim.x / WARP) {
    gbt_node *node = searched_node(state, number);
    if (!node) continue;
    const int32_t slot = node->slot;
    gbt_split best = gbt_no_split();
    for (int32_t rank = lane; rank < columns; rank += WARP)
      gbt_keep_better(&best, own.splits[number * columns + rank]);
    const bool has_levels =
        __any_sync(ALL_LANES, find_best<WARP>(best) && open_node(state, node, best));
    __syncwarp();
    if (has_levels) write_level_set<WARP>(state.growth, node, slot);
  }
}

// The left child's rows fill the parent's range from the front, and the right child's from the
// back.
static __device__ __forceinline__ void
partition_tile(const BlockBooster &own, gbt_expansion *shared_expansion, int32_t first) {
  const State &state = own.state;
  const gbt_route route = shared_expansion->route;
  const int32_t output = shared_expansion->output, depth = shared_expansion->depth;
  const int32_t total = shared_expansion->total_rows, count = min(WARP_TILE, total - first);
  const int32_t lane = threadIdx.x % WARP;
  const int64_t from =
      gbt_row_list(output, depth - 1, state.codes.rows) + shared_expansion->begin + first;
  const int64_t to = gbt_row_list(output, depth, state.codes.rows) + shared_expansion->begin;
  int32_t rows[ROWS_PER_LANE], lefts = 0;
  gbt_pair pairs[ROWS_PER_LANE];
  uint32_t votes[ROWS_PER_LANE];
#pragma unroll
  for (int32_t k = 0; k < ROWS_PER_LANE; k++) {
    rows[k] = state.row_lists[from + min(k * WARP + lane, count - 1)];
    pairs[k] = own.pair_lists[from + min(k * WARP + lane, count - 1)];
  }
  bool goes_left[ROWS_PER_LANE];
  find_sides(route, state.growth.trees.level_sets, state.codes, rows, goes_left);
#pragma unroll
  for (int32_t k = 0; k < ROWS_PER_LANE; k++) {
    votes[k] = __ballot_sync(ALL_LANES, k * WARP + lane < count && goes_left[k]);
    lefts += __popc(votes[k]);
  }
  const int32_t earlier =
      lane < 2 ? atomicAdd(&shared_expansion->rows[lane], lane ? count - lefts : lefts) : 0;
  int32_t left = __shfl_sync(ALL_LANES, earlier, 0);
  int32_t right = total - __shfl_sync(ALL_LANES, earlier, 1) - (count - lefts);
  if (!shared_expansion->searched) return;
#pragma unroll
  for (int32_t k = 0; k < ROWS_PER_LANE; k++) {
    const int32_t before = votes_before(votes[k]);
    const int64_t place = to + (votes[k] >> lane & 1 ? left + before : right + lane - before);
    if (k * WARP + lane < count) state.row_lists[place] = rows[k], own.pair_lists[place] = pairs[k];
    left += __popc(votes[k]);
    right += WARP - __popc(votes[k]);
  }
}

static __device__ __forceinline__ void partition(const BlockBooster &own) {
  const WorkList<gbt_expansion> &list = own.state.expansions;
  const int32_t count = list.count();
  const int64_t tiles = list.work();
  int32_t index = 0;
  for (int64_t tile = threadIdx.x / WARP; tile < tiles; tile += blockDim.x / WARP) {
    while (index + 1 < count && list.starts[index + 1] <= tile) index++;
    partition_tile(own, &list.items[index],
                   static_cast<int32_t>(tile - list.starts[index]) * WARP_TILE);
  }
  __syncthreads();
  for (int32_t i = threadIdx.x; i < count; i += blockDim.x)
    gbt_fill_nodes(&own.state.growth, &list.items[i]);
}

static __device__ __noinline__ void grow(const BlockBooster &own) {
  const State &state = own.state;
  const int32_t count = state.objective.trees_per_round;
  for (int32_t first = 0; first < count; first += state.capacity.trees) {
    const int32_t trees = min(state.capacity.trees, count - first);
    plan_roots(state, first, trees);
    for (int64_t i = threadIdx.x; i < int64_t{trees} * state.growth.feature_count; i += blockDim.x)
      rank_column(state, first, i);
    __syncthreads();
    while (state.expansions.count() > 0) {
      search_nodes(own);
      __syncthreads();
      choose_splits(own);
      __syncthreads();
      plan<WARP_TILE>(state, first, trees);
      __syncthreads();
      partition(own);
      __syncthreads();
    }
  }
}

#endif
