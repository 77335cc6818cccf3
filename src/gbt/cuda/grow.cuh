// The plan and choose steps. Nodes, slots and expansions are handed out by atomics, in an order
// that varies between runs and does not show in the finished trees.
#ifndef ESP_GBT_CUDA_GROW_CUH
#define ESP_GBT_CUDA_GROW_CUH

#include "gbt/cuda/best_first.cuh"
#include "gbt/cuda/histogram.cuh"

// Roots ------------------------------------------------------------------------------------------

// By one whole block. The roots take the first slots.
static __device__ __forceinline__ void plan_roots(const State &state, int32_t first_output,
                                                  int32_t trees) {
  Progress *progress = state.progress;
  const int32_t slots = state.capacity.slots, first_node = state.grown->nodes;
  for (int32_t i = threadIdx.x; i < slots - trees; i += blockDim.x)
    state.free_slots[i] = slots - 1 - i;
  __syncthreads();
  if (threadIdx.x == 0) {
    *progress = {progress->round + (first_output == 0), 0, 0, slots - trees, 0, 0};
    state.grown->nodes = first_node + trees;
    state.expansions.clear();
    if (state.next_expansions.cursor) state.next_expansions.clear();
    state.histogram_tasks.clear();
  }
  __syncthreads();
  for (int32_t i = threadIdx.x; i < trees; i += blockDim.x) {
    const int32_t output = first_output + i;
    gbt_expansion expansion =
        gbt_root_expansion(&state.growth, first_node + i, output, state.totals[output],
                           static_cast<int32_t>(state.sampled_rows[output]));
    if (expansion.searched) expansion.slots[0] = i;
    state.totals[output] = {0, 0};
    state.sampled_rows[output] = 0;
    state.best_first[output] = {};
    state.expansions.append(expansion, 0);
    queue_histograms(state, expansion);
  }
}

// `index` counts the features of the trees from `first_output` on.
static __device__ __forceinline__ void rank_column(const State &state, int32_t first_output,
                                                   int64_t index) {
  const gbt_growth &growth = state.growth;
  const int64_t features = growth.feature_count, output = first_output + index / features;
  const int32_t feature = static_cast<int32_t>(index % features);
  const int32_t rank = gbt_draw_rank(&growth, static_cast<int32_t>(output), feature);
  growth.ranks[output * features + feature] = rank;
  if (rank < growth.params.tree_columns) {
    state.columns[output * growth.params.tree_columns + rank] = feature;
  }
}

// Splits -----------------------------------------------------------------------------------------

static __device__ __forceinline__ void free_slot(const State &state, gbt_node *node) {
  state.free_slots[atomicAdd(&state.progress->free_slots, 1)] = node->slot;
  node->slot = GBT_NONE;
}

// A partition takes `TILE` rows at a time.
template <int32_t TILE>
static __device__ __forceinline__ void split_node(const State &state, int32_t index) {
  const gbt_expansion expansion =
      gbt_expand(&state.growth, index, atomicAdd(&state.grown->nodes, 2));
  state.expansions.append(expansion, esp_ceil_div(expansion.total_rows, TILE));
  gbt_node *parent = &state.growth.nodes[index];
  if (parent->slot == GBT_NONE) return;
  atomicSub(&state.progress->kept_slots, 1);
  if (!expansion.subtract) free_slot(state, parent);
}

// Of an open node.
static __device__ __forceinline__ void give_up_slot(const State &state, gbt_node *node) {
  if (node->slot == GBT_NONE) return;
  atomicSub(&state.progress->kept_slots, 1);
  free_slot(state, node);
}

// By one whole block.
template <int32_t TILE>
static __device__ __forceinline__ void plan(const State &state, int32_t first_output,
                                            int32_t trees) {
  Progress *progress = state.progress;
  const int32_t next = progress->next_open;
  const int32_t batch = min(progress->opened - next, state.capacity.batch);
  if (threadIdx.x == 0) {
    state.expansions.clear();
    state.histogram_tasks.clear();
  }
  __syncthreads();
  if (state.growth.params.max_leaves > 0) {
    plan_best_first(
        state, first_output, trees, [&](int32_t index) { split_node<TILE>(state, index); },
        [&](int32_t index) { give_up_slot(state, &state.growth.nodes[index]); });
  } else {
    if (threadIdx.x == 0) progress->next_open = next + batch;
    for (int32_t i = threadIdx.x; i < batch; i += blockDim.x)
      split_node<TILE>(state, state.open[next + i]);
  }
  // Slots are taken only after all have been given back.
  __threadfence();
  __syncthreads();
  for (int32_t i = threadIdx.x; i < state.expansions.count(); i += blockDim.x) {
    gbt_expansion *expansion = &state.expansions.items[i];
    for (int32_t which = 0; which < gbt_summed_nodes(expansion); which++) {
      expansion->slots[which] = state.free_slots[atomicSub(&progress->free_slots, 1) - 1];
    }
  }
}

// Choosing ---------------------------------------------------------------------------------------

// False if there is no room for it, which the host reports when it collects the round.
static __device__ __forceinline__ bool reserve_level_set(const State &state, gbt_node *node) {
  const int32_t words = gbt_level_words(state.growth.features[node->split.feature].bins);
  const int64_t first = atomic_add(&state.grown->level_words, words);
  node->level_set = static_cast<uint32_t>(first);
  return first + words <= state.level_word_room;
}

// By a block or a warp of so many threads.
template <int32_t THREADS>
static __device__ __forceinline__ void write_level_set(const gbt_growth &growth,
                                                       const gbt_node *node, int32_t slot) {
  const gbt_split split = node->split;
  const gbt_feature &feature = growth.features[split.feature];
  const gbt_histogram histogram = gbt_slot(&growth, slot, feature.first_bin);
  for (int32_t word = threadIdx.x % THREADS / WARP; word < gbt_level_words(feature.bins);
       word += THREADS / WARP) {
    const int32_t level = word * WARP + threadIdx.x % WARP;
    const uint32_t bits = __ballot_sync(
        ALL_LANES, level < feature.bins &&
                       gbt_level_goes_left(&growth.params, &growth.tree_params[node->output],
                                           &split, histogram, level));
    if (threadIdx.x % WARP == 0) growth.trees.level_sets[node->level_set + word] = bits;
  }
}

static __device__ __forceinline__ bool accept_split(const State &state, gbt_node *node,
                                                    const gbt_split &best) {
  return gbt_accept_split(&state.growth, node, best) &&
         (!gbt_has_level_set(&best) || reserve_level_set(state, node));
}

// Opens the node if its best split is worth making. Returns whether that has a level set to write.
static __device__ __forceinline__ bool open_node(const State &state, gbt_node *node,
                                                 const gbt_split &best) {
  if (!accept_split(state, node, best)) {
    free_slot(state, node);
    return false;
  }
  Progress *progress = state.progress;
  const int32_t index = static_cast<int32_t>(node - state.growth.nodes);
  if (state.growth.params.max_leaves > 0) {
    BestFirst(state, node->output).add(index);
  } else {
    state.open[atomicAdd(&progress->opened, 1)] = index;
  }
  if (atomicAdd(&progress->kept_slots, 1) >= state.capacity.kept_slots) give_up_slot(state, node);
  return gbt_has_level_set(&best);
}

#endif
