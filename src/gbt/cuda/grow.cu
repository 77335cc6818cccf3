// The kernels that plan and choose for a booster that has the whole card, and the loop over all
// steps.
#include <utility>

#include "gbt/cuda/grow.cuh"
#include "gbt/cuda/search_node.cuh"
#include "gbt/cuda/tile.cuh"

namespace {

constexpr int32_t THREADS = 256, STEPS_PER_POLL = 4;

// A recording holds the most steps that a tree can need. Under max_leaves that is one for each
// split, and most trees need far fewer.
constexpr int64_t MOST_RECORDED_STEPS = 256, MOST_RECORDED_SPLITS = 12;

// Splitting a larger node in vain costs more than the step that it may save.
constexpr int32_t MOST_ROWS_AHEAD = 1 << 22, MOST_ROWS_AHEAD_IN_BLOCK = 1 << 13;

// Roots ------------------------------------------------------------------------------------------

__global__ void __launch_bounds__(THREADS)
    start_trees(const State state, int32_t first_output, int32_t trees) {
  const gbt_growth &growth = state.growth;
  if (blockIdx.x == gridDim.x - 1) plan_roots(state, first_output, trees);
  const int64_t features = growth.feature_count;
  for (int64_t i = grid_thread(); i < trees * features; i += grid_threads()) {
    rank_column(state, first_output, i);
  }
  for (int64_t bin = grid_thread(); bin < int64_t{trees} * growth.slot_bins;
       bin += grid_threads()) {
    gbt_clear_bin(growth.pool, bin);
  }
  auto *exponent_words = reinterpret_cast<uint32_t *>(state.exponents + 2 * first_output);
  const int64_t words = int64_t{trees} * 2 * sizeof(gbt_exponents) / sizeof(uint32_t);
  for (int64_t i = grid_thread(); i < words; i += grid_threads()) exponent_words[i] = 0;
}

// Choosing ---------------------------------------------------------------------------------------

template <int32_t TEAM>
__device__ __forceinline__ void keep_best(const Candidates &candidates, int32_t number,
                                          int32_t nodes, gbt_split &best) {
  const int32_t parts = candidates.parts(nodes);
#pragma unroll 1
  for (int32_t part = threadIdx.x % TEAM; part < parts; part += TEAM)
    gbt_keep_better(&best, candidates.splits[number * parts + part]);
}

// A `TEAM` of threads, a warp or a block, takes a node. One of them calls `take(node, best)`, which
// returns whether there is a level set to write.
template <int32_t TEAM, class Take>
__device__ __forceinline__ void for_each_best(const State &state, Take take) {
  const int32_t nodes = 2 * state.expansions.count();
  for (int32_t number = blockIdx.x + threadIdx.x / TEAM * gridDim.x; number < nodes;
       number += THREADS / TEAM * gridDim.x) {
    gbt_node *node = searched_node(state, number);
    if (!node) continue;
    const int32_t slot = node->slot;
    gbt_split best = gbt_no_split();
    keep_best<TEAM>(state.plain, number, nodes, best);
    if (state.sorted_count > 0) keep_best<TEAM>(state.sorted, number, nodes, best);
    const bool has_levels = find_best<TEAM>(best) && take(node, best);
    __syncwarp();
    if (TEAM == WARP ? __any_sync(ALL_LANES, has_levels) : __syncthreads_or(has_levels))
      write_level_set<TEAM>(state.growth, node, slot);
  }
}

template <int32_t TEAM>
__global__ void __launch_bounds__(THREADS)
    choose(const State state, int32_t first_output, int32_t trees) {
  for_each_best<TEAM>(
      state, [&](gbt_node *node, const gbt_split &best) { return open_node(state, node, best); });
  if (is_last_block(&state.progress->finished_blocks)) plan<TILE_ROWS>(state, first_output, trees);
}

// Where every node of a depth is in one batch and has a slot, no node waits for another. So each is
// split at once, and no slot is used twice.
template <int32_t TEAM>
__global__ void __launch_bounds__(THREADS) choose_and_split(const State state, int32_t, int32_t) {
  const gbt_growth &growth = state.growth;
  if (grid_thread() == 0) state.histogram_tasks.clear();
  for_each_best<TEAM>(state, [&](gbt_node *node, const gbt_split &best) {
    if (!accept_split(state, node, best)) return false;
    gbt_expansion expansion = gbt_expand(&growth, static_cast<int32_t>(node - growth.nodes),
                                         atomicAdd(&state.grown->nodes, 2));
    if (expansion.depth == state.uncounted_depth) {
      growth.nodes[expansion.first].rows = growth.nodes[expansion.first + 1].rows = 0;
      return gbt_has_level_set(&best);
    }
    if (expansion.searched)
      expansion.slots[0] = state.capacity.slots - atomicSub(&state.progress->free_slots, 1);
    state.next_expansions.append(expansion, esp_ceil_div(expansion.total_rows, TILE_ROWS));
    return gbt_has_level_set(&best);
  });
}

template <class Item>
WorkList<Item> lay_out_list(Arena &arena, int64_t room) {
  return {arena.take<Item>(room), arena.take<int64_t>(room), arena.take<int64_t>(1)};
}

int64_t most_steps(const State &state) {
  const gbt_params &params = state.growth.params;
  const int64_t splits = state.capacity.tree_leaves - 1;
  return params.max_leaves > 0 ? splits : esp_min(params.max_depth, splits);
}

bool splits_at_once(const Workspace &workspace) {
  const State &state = workspace.state;
  return !workspace.side_by_side && state.capacity.one_batch_a_depth &&
         state.growth.params.max_leaves == 0;
}

// Queues the steps of some trees of a round. Its copy of the workspace follows the list that has
// the step's expansions.
struct Steps {
  Workspace workspace;
  int32_t first_output, trees;

  Steps(const Workspace &of, int32_t first) : workspace(of), first_output(first) {
    const State &state = workspace.state;
    trees = min(state.capacity.trees, state.objective.trees_per_round - first);
    gbt_cuda_start_trees(workspace, first, trees);
  }

  // A long level set needs a block to write it.
  void choose_splits() {
    const Gpu &gpu = workspace.gpu;
    State &state = workspace.state;
    gbt_cuda_search_sorted(workspace);
    gbt_cuda_search(workspace);
    const bool at_once = splits_at_once(workspace);
    const auto by_warp = at_once ? choose_and_split<WARP> : choose<WARP>;
    const auto by_block = at_once ? choose_and_split<THREADS> : choose<THREADS>;
    gpu.launch(state.sorted_count > 0 ? by_block : by_warp,
               {gpu.blocks_for(2 * state.capacity.batch, 1, 2), THREADS}, state, first_output,
               trees);
    if (at_once) std::swap(state.expansions, state.next_expansions);
  }

  // Once the trees are complete, further steps find nothing to do.
  void queue(int64_t steps) {
    for (int64_t step = 1; step <= steps; step++) {
      gbt_cuda_sum_narrow(workspace);
      gbt_cuda_sum_wide(workspace);
      choose_splits();
      if (step != workspace.state.uncounted_depth) gbt_cuda_partition(workspace);
    }
  }

  // A pass over a streamed table costs too much to queue in vain, so the host waits for each step.
  // Returns whether another may follow.
  bool queue_streamed(int64_t depth) {
    const bool sums =
        !splits_at_once(workspace) || depth < most_steps(workspace.state) || depth == 0;
    gbt_cuda_pass_over_stream(workspace, first_output, trees, sums);
    if (!sums) return false;
    choose_splits();
    gbt_cuda_clear_slots(workspace);
    return true;
  }
};

} // namespace

void gbt_cuda_lay_out_grow(Workspace &workspace, Arena &arena) {
  State &state = workspace.state;
  const gbt_capacity &capacity = state.capacity;
  const int64_t outputs = state.objective.trees_per_round;
  const int64_t pool_bins = int64_t{capacity.slots} * state.growth.slot_bins;
  state.progress = arena.zeroed<Progress>(1);
  state.growth.pool = {arena.scratch<gbt_pair>(pool_bins),
                       capacity.counts_rows ? arena.scratch<int32_t>(pool_bins) : nullptr};
  state.growth.ranks = arena.take<int32_t>(outputs * state.growth.feature_count);
  state.columns = arena.take<int32_t>(outputs * state.growth.params.tree_columns);
  state.best_first = arena.take<BestFirstCounts>(outputs);
  state.open = arena.scratch<int32_t>(capacity.tree_nodes * capacity.trees);
  if (state.growth.params.max_leaves > 0)
    state.gaps = arena.scratch<int32_t>(capacity.tree_nodes * capacity.trees);
  state.most_rows_ahead = workspace.side_by_side ? MOST_ROWS_AHEAD_IN_BLOCK : MOST_ROWS_AHEAD;
  state.free_slots = arena.take<int32_t>(capacity.slots);
  state.expansions = lay_out_list<gbt_expansion>(arena, capacity.batch);
  state.next_expansions = {};
  if (splits_at_once(workspace))
    state.next_expansions = lay_out_list<gbt_expansion>(arena, capacity.batch);
  state.uncounted_depth = GBT_NONE;
  state.histogram_tasks = lay_out_list<HistogramTask>(arena, 2 * capacity.batch);
}

void gbt_cuda_start_trees(const Workspace &workspace, int32_t first_output, int32_t trees) {
  const int64_t bins = int64_t{trees} * workspace.state.growth.slot_bins;
  workspace.gpu.launch(start_trees, {workspace.gpu.blocks_for(bins, THREADS, 2) + 1, THREADS},
                       workspace.state, first_output, trees);
}

bool gbt_cuda_may_record(const Workspace &workspace) {
  const State &state = workspace.state;
  const int64_t groups = esp_ceil_div(state.objective.trees_per_round, state.capacity.trees);
  const int64_t most =
      state.growth.params.max_leaves > 0 ? MOST_RECORDED_SPLITS : MOST_RECORDED_STEPS;
  return !workspace.streamed && state.capacity.one_batch_a_depth &&
         most_steps(state) * groups <= most;
}

void gbt_cuda_record_grow(Workspace &workspace) {
  if (!gbt_cuda_may_record(workspace)) return;
  State &state = workspace.state;
  const int32_t count = state.objective.trees_per_round, together = state.capacity.trees;
  const int64_t steps = most_steps(state);
  // The last partition would only count the leaves' rows.
  if (splits_at_once(workspace) && steps > 0 && gbt_cuda_update_counts_rows(workspace))
    state.uncounted_depth = static_cast<int32_t>(steps);
  workspace.growing = Graph::record(workspace.gpu, [&] {
    gbt_cuda_sample(workspace);
    for (int32_t first = 0; first < count; first += together) Steps(workspace, first).queue(steps);
  });
}

void gbt_cuda_grow(const Workspace &workspace) {
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  if (workspace.growing) {
    workspace.growing->replay(gpu);
    return;
  }
  gbt_cuda_sample(workspace);
  for (int32_t first = 0; first < state.objective.trees_per_round && gpu.ok();
       first += state.capacity.trees) {
    Steps steps(workspace, first);
    for (int64_t step = 0, planned = 1; planned != 0 && esp_poll(gpu.context, ESP_NO_PROGRESS);
         step++) {
      if (!workspace.streamed) steps.queue(STEPS_PER_POLL);
      if (workspace.streamed && !steps.queue_streamed(step)) break;
      gpu.download(&planned, steps.workspace.state.expansions.cursor, 1);
    }
  }
}
