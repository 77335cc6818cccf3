// The plan and choose steps, and the loop over all steps. Nodes, slots and expansions are handed
// out by atomics, in an order that varies between runs and does not show in the finished trees.
#include "gbt/cuda/histogram.cuh"
#include "gbt/cuda/search.cuh"
#include "gbt/cuda/tile.cuh"

namespace {

constexpr int32_t THREADS = 256, STEPS_PER_POLL = 8;
constexpr int64_t MOST_RECORDED_STEPS = 256;

// Roots ------------------------------------------------------------------------------------------

// The roots take the first slots.
__device__ __forceinline__ void plan_roots(const State &state, int32_t first_output,
                                           int32_t trees) {
  Progress *progress = state.progress;
  const int32_t slots = state.capacity.slots, first_node = state.grown->nodes;
  for (int32_t i = threadIdx.x; i < slots - trees; i += THREADS)
    state.free_slots[i] = slots - 1 - i;
  __syncthreads();
  if (threadIdx.x == 0) {
    *progress = {progress->round + (first_output == 0), 0, 0, slots - trees, 0, 0};
    state.grown->nodes = first_node + trees;
    state.expansions.clear();
    state.histogram_tasks.clear();
  }
  __syncthreads();
  for (int32_t i = threadIdx.x; i < trees; i += THREADS) {
    const int32_t output = first_output + i;
    gbt_expansion expansion =
        gbt_root_expansion(&state.growth, first_node + i, output, state.totals[output],
                           static_cast<int32_t>(state.sampled_rows[output]));
    if (expansion.searched) expansion.slots[0] = i;
    state.totals[output] = {0, 0};
    state.sampled_rows[output] = 0;
    state.leaves[output] = 1;
    state.expansions.append(expansion, 0);
    queue_histograms(state, expansion);
  }
}

__global__ void __launch_bounds__(THREADS)
    start_trees(const State state, int32_t first_output, int32_t trees) {
  const gbt_growth &growth = state.growth;
  if (blockIdx.x == gridDim.x - 1) plan_roots(state, first_output, trees);
  const int64_t features = growth.feature_count;
  for (int64_t i = grid_thread(); i < trees * features; i += grid_threads()) {
    const int64_t output = first_output + i / features;
    const int32_t feature = static_cast<int32_t>(i % features);
    const int32_t rank = gbt_draw_rank(&growth, static_cast<int32_t>(output), feature);
    growth.ranks[output * features + feature] = rank;
    if (rank < growth.params.tree_columns) {
      state.columns[output * growth.params.tree_columns + rank] = feature;
    }
  }
  for (int64_t bin = grid_thread(); bin < int64_t{trees} * growth.slot_bins;
       bin += grid_threads()) {
    gbt_clear_bin(growth.pool, bin);
  }
  auto *exponent_words = reinterpret_cast<uint32_t *>(state.exponents + 2 * first_output);
  const int64_t words = int64_t{trees} * 2 * sizeof(gbt_exponents) / sizeof(uint32_t);
  for (int64_t i = grid_thread(); i < words; i += grid_threads()) exponent_words[i] = 0;
}

// Splits -----------------------------------------------------------------------------------------

__device__ __forceinline__ void free_slot(const State &state, gbt_node *node) {
  state.free_slots[atomicAdd(&state.progress->free_slots, 1)] = node->slot;
  node->slot = GBT_NONE;
}

__device__ __forceinline__ void split_node(const State &state, int32_t index) {
  const gbt_expansion expansion =
      gbt_expand(&state.growth, index, atomicAdd(&state.grown->nodes, 2));
  state.expansions.append(expansion, esp_ceil_div(expansion.total_rows, TILE_ROWS));
  gbt_node *parent = &state.growth.nodes[index];
  if (parent->slot == GBT_NONE) return;
  atomicSub(&state.progress->kept_slots, 1);
  if (!expansion.subtract) free_slot(state, parent);
}

// A warp finds the place in the queue of the open node that one tree splits next.
__device__ __forceinline__ int32_t find_best_open(const State &state, int32_t output,
                                                  int32_t opened) {
  int32_t best = GBT_NONE, place = GBT_NONE;
  for (int32_t i = threadIdx.x % WARP; i < opened; i += WARP) {
    const int32_t index = state.open[i];
    if (index == GBT_NONE || state.growth.nodes[index].output != output) continue;
    if (gbt_splits_sooner(&state.growth, index, best)) best = index, place = i;
  }
  for (int32_t distance = WARP / 2; distance > 0; distance /= 2) {
    const int32_t other = __shfl_xor_sync(ALL_LANES, best, distance);
    const int32_t other_place = __shfl_xor_sync(ALL_LANES, place, distance);
    if (gbt_splits_sooner(&state.growth, other, best)) best = other, place = other_place;
  }
  return place;
}

__device__ __forceinline__ void split_best_nodes(const State &state, int32_t first_output,
                                                 int32_t trees, int32_t opened) {
  for (int32_t i = threadIdx.x / WARP; i < trees; i += THREADS / WARP) {
    const int32_t output = first_output + i;
    if (state.leaves[output] >= state.growth.params.max_leaves) continue;
    const int32_t place = find_best_open(state, output, opened);
    if (place == GBT_NONE || threadIdx.x % WARP != 0) continue;
    state.leaves[output]++;
    split_node(state, atomicExch(&state.open[place], GBT_NONE));
  }
}

__device__ __forceinline__ void plan(const State &state, int32_t first_output, int32_t trees) {
  Progress *progress = state.progress;
  const int32_t next = progress->next_open, opened = progress->opened;
  const int32_t batch = min(opened - next, state.capacity.batch);
  const bool one_at_a_time = state.growth.params.max_leaves > 0;
  if (threadIdx.x == 0) {
    state.expansions.clear();
    state.histogram_tasks.clear();
  }
  __syncthreads();
  if (one_at_a_time) {
    split_best_nodes(state, first_output, trees, opened);
  } else {
    if (threadIdx.x == 0) progress->next_open = next + batch;
    for (int32_t i = threadIdx.x; i < batch; i += THREADS) split_node(state, state.open[next + i]);
  }
  // Slots are taken only after all have been given back.
  __threadfence();
  __syncthreads();
  for (int32_t i = threadIdx.x; i < state.expansions.count(); i += THREADS) {
    gbt_expansion *expansion = &state.expansions.items[i];
    for (int32_t which = 0; which < gbt_summed_nodes(expansion); which++) {
      expansion->slots[which] = state.free_slots[atomicSub(&progress->free_slots, 1) - 1];
    }
  }
}

// Choosing ---------------------------------------------------------------------------------------

__device__ __forceinline__ void keep_best(const Candidates &candidates, int32_t number,
                                          int32_t nodes, gbt_split &best) {
  const int32_t parts = candidates.parts(nodes);
  for (int32_t part = threadIdx.x; part < parts; part += THREADS) {
    gbt_keep_better(&best, candidates.splits[number * parts + part]);
  }
}

// False if there is no room for it, which the host reports when it collects the round.
__device__ __forceinline__ bool reserve_level_set(const State &state, gbt_node *node) {
  const int32_t words = gbt_level_words(state.growth.features[node->split.feature].bins);
  const int64_t first = atomic_add(&state.grown->level_words, words);
  node->level_set = static_cast<uint32_t>(first);
  return first + words <= state.level_word_room;
}

__device__ __forceinline__ void write_level_set(const gbt_growth &growth, const gbt_node *node,
                                                int32_t slot) {
  const gbt_split split = node->split;
  const gbt_feature &feature = growth.features[split.feature];
  const gbt_histogram histogram = gbt_slot(&growth, slot, feature.first_bin);
  for (int32_t word = threadIdx.x / WARP; word < gbt_level_words(feature.bins);
       word += THREADS / WARP) {
    const int32_t level = word * WARP + threadIdx.x % WARP;
    const uint32_t bits = __ballot_sync(
        ALL_LANES, level < feature.bins &&
                       gbt_level_goes_left(&growth.params, &growth.tree_params[node->output],
                                           &split, histogram, level));
    if (threadIdx.x % WARP == 0) growth.trees.level_sets[node->level_set + word] = bits;
  }
}

// Opens the node if its best split is worth making. Returns whether that has a level set to write.
__device__ __forceinline__ bool open_node(const State &state, gbt_node *node,
                                          const gbt_split &best) {
  const bool has_levels = best.kind > GBT_UP_TO_BIN_AND_MISSING;
  if (!gbt_accept_split(&state.growth, node, best) ||
      (has_levels && !reserve_level_set(state, node))) {
    free_slot(state, node);
    return false;
  }
  Progress *progress = state.progress;
  const int32_t place = atomicAdd(&progress->opened, 1), kept = atomicAdd(&progress->kept_slots, 1);
  state.open[place] = static_cast<int32_t>(node - state.growth.nodes);
  if (kept >= state.capacity.kept_slots) {
    atomicSub(&progress->kept_slots, 1);
    free_slot(state, node);
  }
  return has_levels;
}

// True in the block that finishes last, which then sees what all the others wrote.
__device__ __forceinline__ bool is_last_block(uint32_t *finished) {
  __threadfence();
  __syncthreads();
  const bool last =
      __syncthreads_or(threadIdx.x == 0 && atomicInc(finished, gridDim.x - 1) == gridDim.x - 1);
  if (last) __threadfence();
  return last;
}

__global__ void __launch_bounds__(THREADS)
    choose(const State state, int32_t first_output, int32_t trees) {
  const int32_t nodes = 2 * state.expansions.count();
  for (int32_t number = blockIdx.x; number < nodes; number += gridDim.x) {
    gbt_node *node = searched_node(state, number);
    if (!node) continue;
    const int32_t slot = node->slot;
    gbt_split best = gbt_no_split();
    keep_best(state.plain, number, nodes, best);
    keep_best(state.sorted, number, nodes, best);
    best = best_in_block<THREADS>(best);
    if (__syncthreads_or(threadIdx.x == 0 && open_node(state, node, best))) {
      write_level_set(state.growth, node, slot);
    }
  }
  if (is_last_block(&state.progress->finished_blocks)) plan(state, first_output, trees);
}

template <class Item>
WorkList<Item> lay_out_list(Arena &arena, int64_t room) {
  return {arena.take<Item>(room), arena.take<int64_t>(room), arena.take<int64_t>(1)};
}

// Once the trees are complete, further steps find nothing to do.
void queue_steps(const Workspace &workspace, int32_t first_output, int32_t trees, int64_t steps) {
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  const int32_t expansions = state.growth.params.max_leaves > 0 ? trees : state.capacity.batch;
  for (int64_t step = 0; step < steps; step++) {
    gbt_cuda_sum_narrow(workspace);
    gbt_cuda_sum_wide(workspace);
    gbt_cuda_search_sorted(workspace);
    gbt_cuda_search(workspace);
    gpu.launch(choose, {gpu.blocks_for(2 * expansions, 1, 2), THREADS}, state, first_output, trees);
    gbt_cuda_partition(workspace);
  }
}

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
  state.leaves = arena.take<int32_t>(outputs);
  state.open = arena.scratch<int32_t>(2 * capacity.tree_leaves * capacity.trees);
  state.free_slots = arena.take<int32_t>(capacity.slots);
  state.expansions = lay_out_list<gbt_expansion>(arena, capacity.batch);
  state.histogram_tasks = lay_out_list<HistogramTask>(arena, 2 * capacity.batch);
}

void gbt_cuda_start_trees(const Workspace &workspace, int32_t first_output, int32_t trees) {
  const int64_t bins = int64_t{trees} * workspace.state.growth.slot_bins;
  workspace.gpu.launch(start_trees, {workspace.gpu.blocks_for(bins, THREADS, 2) + 1, THREADS},
                       workspace.state, first_output, trees);
}

void gbt_cuda_record_grow(Workspace &workspace) {
  const State &state = workspace.state;
  const int64_t splits = state.capacity.tree_leaves - 1;
  const int64_t steps =
      state.growth.params.max_leaves > 0 ? splits : esp_min(state.growth.params.max_depth, splits);
  if (!state.capacity.one_batch_a_depth || steps > MOST_RECORDED_STEPS) return;
  workspace.growing = Graph::record(workspace.gpu, [&] {
    gbt_cuda_sample(workspace);
    gbt_cuda_start_trees(workspace, 0, state.objective.trees_per_round);
    queue_steps(workspace, 0, state.objective.trees_per_round, steps);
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
  const int32_t count = state.objective.trees_per_round;
  for (int32_t first = 0; first < count && gpu.ok(); first += state.capacity.trees) {
    const int32_t trees = static_cast<int32_t>(esp_min(state.capacity.trees, count - first));
    gbt_cuda_start_trees(workspace, first, trees);
    int64_t planned = 0;
    do {
      queue_steps(workspace, first, trees, STEPS_PER_POLL);
    } while (gpu.download(&planned, state.expansions.cursor, 1) && planned != 0 &&
             esp_poll(gpu.context, ESP_NO_PROGRESS));
  }
}
