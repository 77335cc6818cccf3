// Which nodes to split under max_leaves.
//
// The tree is the one that splits its best open node each time (gbt_splits_sooner()). A step for
// each split would leave the card waiting, so nodes are also split ahead of their place in that
// order. A node's split does not depend on when it is made, and finding more nodes never changes
// the order of those found so far. So each step places the new nodes among the others, and:
//
//   - splits the first node that waits, whose place is final, since all before it are split;
//   - splits others that are placed well;
//   - makes leaves again of those that have fallen past the last place. What grew below them stays
//     in the arrays, where no route leads to it.
#ifndef ESP_GBT_CUDA_BEST_FIRST_CUH
#define ESP_GBT_CUDA_BEST_FIRST_CUH

#include "gbt/cuda/state.cuh"

// Placing compares each new node with every other, so this bounds the length of a step.
constexpr int32_t MOST_SPLITS_IN_STEP = 256;

// The nodes of one tree that have a split worth making, whether or not it is made yet.
struct BestFirst {
  const gbt_growth &growth;
  BestFirstCounts &counts;
  int32_t *nodes; // GBT_NONE for one that fell past the last place
  int32_t *gaps;  // for each new node, how many of the placed ones go before it
  int32_t places;

  __device__ __forceinline__ BestFirst(const State &state, int32_t output)
      : growth(state.growth), counts(state.best_first[output]),
        nodes(state.open + output % state.capacity.trees * state.capacity.tree_nodes),
        gaps(state.gaps + (nodes - state.open)),
        places(static_cast<int32_t>(state.capacity.tree_leaves - 1)) {}

  __device__ __forceinline__ void add(int32_t index) const {
    const int32_t i = atomicAdd(&counts.opened, 1);
    nodes[i] = index;
    gaps[i] = min(counts.placed, places);
  }

  __device__ __forceinline__ bool waits(int32_t index) const {
    return growth.trees.routes[index].left == index;
  }

  // A new node, which still has its parent's place, goes before the first later node that it beats.
  __device__ __forceinline__ void lower_gaps(int32_t i) const {
    if (i >= counts.placed) return;
    const int32_t index = nodes[i], place = growth.nodes[index].place;
    for (int32_t k = counts.placed; k < counts.opened; k++) {
      if (place > growth.nodes[nodes[k]].place && gbt_splits_sooner(&growth, nodes[k], index))
        atomicMin(&gaps[k], place);
    }
  }

  __device__ __forceinline__ void set_place(int32_t i) const {
    const int32_t index = nodes[i];
    const bool is_new = i >= counts.placed;
    const int32_t earlier = is_new ? gaps[i] : growth.nodes[index].place;
    int32_t place = earlier;
    for (int32_t k = counts.placed; k < counts.opened; k++) {
      place += gaps[k] < earlier ||
               (gaps[k] == earlier && (!is_new || gbt_splits_sooner(&growth, nodes[k], index)));
    }
    growth.nodes[index].place = place;
    if (waits(index)) atomicMin(&counts.first_waiting, place);
  }

  // `most` is the tree's limit for a step. Of the nodes that are split ahead, those in the first
  // half of the places still open seldom fall out. The limit on the count leaves room for a split
  // at each of those places, within capacity.tree_nodes.
  __device__ __forceinline__ bool splits_now(const gbt_node &node, int32_t most,
                                             int32_t most_rows) const {
    const int64_t first = counts.first_waiting;
    if (node.place > (first + places + 1) / 2 || (node.place > first && node.rows > most_rows))
      return false;
    const int32_t count = atomicAdd(&counts.splits, 1);
    if (node.place == first || (count < first + places && count - counts.earlier_splits < most - 1))
      return true;
    atomicSub(&counts.splits, 1);
    return false;
  }
};

// The block's threads share out the trees. `start(counts)` is called by one of a tree's threads,
// and `visit(tree, i)` once for each of its nodes.
template <class Start, class Visit>
static __device__ __forceinline__ void for_each_opened(const State &state, int32_t first_output,
                                                       int32_t trees, Start start, Visit visit) {
  const int32_t threads = blockDim.x, each = max(1, threads / trees), own = threadIdx.x % each;
  for (int32_t k = threadIdx.x / each; k < trees; k += threads / each) {
    const BestFirst tree(state, first_output + k);
    if (own == 0) start(tree.counts);
    for (int32_t i = own; i < tree.counts.opened; i += each) {
      if (tree.nodes[i] != GBT_NONE) visit(tree, i);
    }
  }
}

// By one whole block. Calls `split(index)` for the nodes to split, and `drop(index)` for those that
// have waited in vain.
template <class Split, class Drop>
static __device__ __forceinline__ void plan_best_first(const State &state, int32_t first_output,
                                                       int32_t trees, Split split, Drop drop) {
  const auto begin_step = [](BestFirstCounts &counts) {
    counts.first_waiting = INT32_MAX;
    counts.earlier_splits = counts.splits;
  };
  const auto end_step = [](BestFirstCounts &counts) { counts.placed = counts.opened; };
  for_each_opened(state, first_output, trees, begin_step,
                  [](const BestFirst &tree, int32_t i) { tree.lower_gaps(i); });
  __syncthreads();
  for_each_opened(
      state, first_output, trees, [](BestFirstCounts &) {},
      [](const BestFirst &tree, int32_t i) { tree.set_place(i); });
  __syncthreads();
  for_each_opened(state, first_output, trees, end_step, [&](const BestFirst &tree, int32_t i) {
    const int32_t index = tree.nodes[i];
    const gbt_node &node = state.growth.nodes[index];
    if (node.place >= tree.places) {
      if (tree.waits(index)) drop(index);
      state.growth.trees.routes[index] = gbt_leaf_route(index);
      tree.nodes[i] = GBT_NONE;
    } else if (tree.waits(index) &&
               tree.splits_now(node, min(state.capacity.batch / trees, MOST_SPLITS_IN_STEP),
                               state.most_rows_ahead)) {
      split(index);
    }
  });
}

#endif
