// Refits for a booster that has the whole card. The host does not know how many nodes a round has,
// so launches are shaped for the most that it can have.
#include "gbt/cuda/refit.cuh"

#include "gbt/cuda/booster.cuh"

namespace {

constexpr int32_t THREADS = 256, MOST_COPIES = 32;

__global__ void place_rows(const State state, const gbt_refit refit) {
  place_residuals(state, refit, grid_thread(), grid_threads());
}

__global__ void count_pass(const gbt_refit refit, int32_t pass) {
  count_residuals(refit, pass, grid_thread(), grid_threads());
}

// A block to a node, and a thread to a digit. One thread reads through the totals, so they stay in
// shared memory. No row has counted for a node that is not open.
__global__ void conclude_pass(const State state, const gbt_refit refit, int32_t pass) {
  __shared__ int64_t totals[1 << GBT_WIDEST_DIGIT];
  for (int64_t node = blockIdx.x; node < round_nodes(state); node += gridDim.x) {
    gbt_refit own = refit;
    own.nodes += node, own.counts += node * blockDim.x, own.totals = totals;
    totals[threadIdx.x] = 0;
    if (own.nodes->open) gbt_merge_copies(&own, pass, threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0) gbt_conclude_pass(&own, pass, 0);
    __syncthreads();
  }
}

__global__ void constrain(const State state, gbt_refit_node *nodes) {
  constrain_values(state, nodes);
}

} // namespace

void gbt_cuda_lay_out_refit(Workspace &workspace, Arena &arena) {
  const State &state = workspace.state;
  gbt_refit &refit = workspace.refit;
  refit.kind = state.objective.loss->refit;
  if (refit.kind == GBT_NO_REFIT) return;
  const int64_t outputs = state.objective.trees_per_round, nodes = gbt_cuda_round_nodes(state);
  refit.objective = state.objective;
  refit.outcome = state.outcome;
  refit.weight_unit = workspace.booster->weight_unit;
  gbt_size_refit(&refit, state.all_rows, nodes, workspace.side_by_side ? 1 : MOST_COPIES);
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
    gpu.launch(count_pass, by_row, refit, pass);
    gpu.launch(conclude_pass, by_node, state, refit, pass);
  }
  gpu.launch(constrain, {1, THREADS}, state, refit.nodes);
}
