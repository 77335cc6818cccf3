// The passes of gbt/loss/cox.h, a thread to an item.
#include "gbt/cuda/state.cuh"

namespace {

constexpr int32_t THREADS = 128;

__global__ void run_pass(const gbt_cox cox, const gbt_cox_pass pass, const gbt_outcome outcome,
                         const double *scores, gbt_gradient *gradients) {
  for (int64_t item = grid_thread(); item < pass.items; item += grid_threads()) {
    gbt_cox_item(&cox, &pass, &outcome, scores, item, gradients);
  }
}

} // namespace

void gbt_cuda_lay_out_cox(Workspace &workspace, Arena &arena) {
  const gbt_cox &host = *static_cast<const gbt_cox *>(workspace.booster->prepared);
  workspace.cox = {
      host.count, arena.clone(host.rows, host.count), arena.clone(host.first_tied, host.count),
      arena.clone(host.last_tied, host.count), arena.scratch<double>(gbt_cox_scratch(host.count))};
}

void gbt_cuda_cox_gradient(const Workspace &workspace) {
  const State &state = workspace.state;
  const gbt_cox &cox = workspace.cox;
  // Rows of weight zero are in no pass, so their gradients must be cleared.
  if (cox.count < state.codes.rows) workspace.gpu.zero(state.gradients, state.codes.rows);
  gbt_cox_pass passes[GBT_COX_MOST_PASSES];
  const int32_t count = gbt_cox_passes(&cox, passes);
  for (int32_t k = 0; k < count; k++) {
    workspace.gpu.launch(run_pass,
                         {workspace.gpu.blocks_for(passes[k].items, THREADS, 16), THREADS}, cox,
                         passes[k], state.outcome, state.scores, state.gradients);
  }
}
