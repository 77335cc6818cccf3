// The steps of gbt/tree/refit.h. The host does not know how many nodes a round has, so launches are
// shaped for the most that it can have.
#include "gbt/cuda/state.cuh"

namespace {

constexpr int32_t THREADS = 256, MOST_COPIES = 32;

__device__ __forceinline__ int32_t round_nodes(const State &state) {
  return state.grown->nodes - state.growth.trees.roots[0];
}

__global__ void place_rows(const State state, const gbt_refit refit) {
  const gbt_trees &trees = state.growth.trees;
  const int64_t rows = state.codes.rows;
  for (int64_t i = grid_thread(); i < round_nodes(state); i += grid_threads()) {
    refit.nodes[i] = gbt_open_tree_node(&refit, &state.growth, static_cast<int32_t>(i));
  }
  for (int32_t output = 0; output < trees.outputs; output++) {
    for (int64_t row = grid_thread(); row < rows; row += grid_threads()) {
      const int32_t leaf = gbt_find_leaf(&trees, output, &state.codes, row) - trees.roots[0];
      gbt_place_residual(&refit, output * rows + row, row, leaf, state.scores[output * rows + row]);
    }
  }
}

__global__ void count_residuals(const gbt_refit refit, int32_t pass) {
  const int64_t rows = refit.outcome.rows;
  int64_t *copy = refit.counts + grid_thread() % refit.copies * refit.bins;
  for (int64_t output = 0; output < refit.objective.trees_per_round; output++) {
    for (int64_t row = grid_thread(); row < rows; row += grid_threads()) {
      gbt_count_residual(&refit, pass, output * rows + row, row, copy);
    }
  }
}

// A block to a node, and a thread to a digit.
__global__ void conclude_pass(const State state, const gbt_refit refit, int32_t pass) {
  for (int64_t node = blockIdx.x; node < round_nodes(state); node += gridDim.x) {
    gbt_merge_copies(&refit, pass, node * blockDim.x + threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0) gbt_conclude_pass(&refit, pass, node);
  }
}

// One block, depth by depth.
__global__ void constrain(const State state, gbt_refit_node *nodes) {
  __shared__ int32_t deepest;
  const gbt_node *grown = state.growth.nodes + state.growth.trees.roots[0];
  const int32_t count = round_nodes(state);
  if (threadIdx.x == 0) deepest = 0;
  __syncthreads();
  for (int32_t i = threadIdx.x; i < count; i += THREADS) atomicMax(&deepest, grown[i].depth);
  __syncthreads();
  for (int32_t depth = deepest; depth >= 0; depth--) {
    for (int32_t i = threadIdx.x; i < count; i += THREADS) {
      if (grown[i].depth == depth) gbt_gather_value(&state.growth, nodes, i);
    }
    __syncthreads();
  }
  for (int32_t depth = 0; depth <= deepest; depth++) {
    for (int32_t i = threadIdx.x; i < count; i += THREADS) {
      if (grown[i].depth == depth) gbt_bound_value(&state.growth, nodes, i);
    }
    __syncthreads();
  }
}

} // namespace

void gbt_cuda_lay_out_refit(Workspace &workspace, Arena &arena) {
  const State &state = workspace.state;
  gbt_refit &refit = workspace.refit;
  refit.kind = state.objective.loss->refit;
  if (refit.kind == GBT_NO_REFIT) return;
  const int64_t outputs = state.objective.trees_per_round,
                nodes = 2 * state.capacity.tree_leaves * outputs;
  refit.objective = state.objective;
  refit.outcome = state.outcome;
  refit.weight_unit = workspace.booster->weight_unit;
  gbt_size_refit(&refit, state.all_rows, nodes, MOST_COPIES);
  refit.leaves = arena.scratch<int32_t>(outputs * state.codes.rows);
  refit.keys = arena.scratch<uint64_t>(outputs * state.codes.rows);
  refit.nodes = arena.scratch<gbt_refit_node>(nodes);
  refit.counts = arena.zeroed<int64_t>(refit.copies * refit.bins);
  refit.totals = arena.scratch<int64_t>(refit.bins);
}

void gbt_cuda_refit(const Workspace &workspace) {
  const gbt_refit &refit = workspace.refit;
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  const Shape by_row = {gpu.blocks_for(state.codes.rows, THREADS), THREADS};
  const Shape by_node = {gpu.blocks_for(refit.bins >> refit.digit_bits, 1, 32),
                         1 << refit.digit_bits};
  gpu.launch(place_rows, by_row, state, refit);
  for (int32_t pass = 0; pass < gbt_refit_passes(&refit); pass++) {
    gpu.launch(count_residuals, by_row, refit, pass);
    gpu.launch(conclude_pass, by_node, state, refit, pass);
  }
  gpu.launch(constrain, {1, THREADS}, state, refit.nodes);
}
