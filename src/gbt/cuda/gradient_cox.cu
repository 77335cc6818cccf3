// The passes of gbt/cox.h, a thread to an item.
#include "gbt/cuda/gradient.cuh"

namespace {

constexpr int32_t THREADS = 128;

__global__ void run_pass(const gbt_cox cox, const gbt_cox_pass pass, const gbt_outcome outcome,
                         const double *links, gbt_gradient *gradients) {
  for (int64_t item = grid_thread(); item < pass.items; item += grid_threads()) {
    gbt_cox_item(&cox, &pass, &outcome, links, item, gradients);
  }
}

} // namespace

gbt_cox gbt_cuda_lay_out_cox(const Engine &engine, Arena &arena) {
  const gbt_cox &host = engine.task->cox;
  return {host.count, arena.clone(host.rows, host.count), arena.clone(host.first_tied, host.count),
          arena.clone(host.last_tied, host.count), arena.take<double>(gbt_cox_scratch(host.count))};
}

void gbt_cuda_derive_cox(const Engine &engine, const gbt_cox &cox) {
  const State &state = engine.state;
  gbt_cox_pass passes[GBT_COX_MOST_PASSES];
  const int32_t count = gbt_cox_passes(&cox, passes);
  for (int32_t k = 0; k < count; k++) {
    engine.gpu.launch(run_pass, {engine.gpu.blocks_for(passes[k].items, THREADS, 16), THREADS}, cox,
                      passes[k], state.outcome, state.scores, state.gradients);
  }
}
