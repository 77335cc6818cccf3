// The gradients of the losses that look at one row, a thread to a row. Each loss gets a kernel of
// its own, so that a simple one does not pay for the registers of another.
//
// With one output and uniform sampling, a row can be drawn and counted while its gradient is at
// hand, which saves sample.cu two passes.
#include "gbt/cuda/exponents.cuh"
#include "gbt/loss/registry.h"

namespace {

constexpr int32_t THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 6;

template <gbt_loss_id LOSS>
__global__ void row_gradients(const State state, bool draws) {
  __shared__ ExponentCounts counts;
  const gbt_outcome &outcome = state.outcome;
  const gbt_sampler sampler =
      gbt_make_sampler(&state.growth.params, state.progress->round, state.first_row, 1, nullptr, 0);
  if (draws) counts.clear();
  for (int64_t row = grid_thread(); row < outcome.rows; row += grid_threads()) {
    const double weight = gbt_weight(&outcome, row);
    gbt_gradient *gradient = state.gradients + row;
    gbt_block_gradients(LOSS, &state.objective,
                        {state.scores + row, outcome.y + row, &weight, gradient, outcome.rows, 1});
    if (!draws) continue;
    gbt_draw_row(&sampler, &outcome, row, state.gradients);
    counts.add(*gradient);
  }
  if (draws) counts.flush(state.exponents);
}

const decltype(&row_gradients<GBT_LOSS_squared>) ROW_KERNELS[GBT_LOSSES] = {
#define GBT_LOSS(name, ...) row_gradients<GBT_LOSS_##name>,
#include "gbt/loss/list.h"
#undef GBT_LOSS
};

struct JointKernels {
  gbt_loss_id loss;
  void (*lay_out)(Workspace &workspace, Arena &arena);
  void (*queue)(const Workspace &workspace);
};

// A joint loss that is not listed here has its gradients computed on the host.
const JointKernels JOINT_KERNELS[] = {
    {GBT_LOSS_cox, gbt_cuda_lay_out_cox, gbt_cuda_cox_gradient},
    {GBT_LOSS_lambdarank, gbt_cuda_lay_out_lambdarank, gbt_cuda_lambdarank_gradient}};

const JointKernels *joint_kernels(const Workspace &workspace) {
  for (const JointKernels &kernels : JOINT_KERNELS) {
    if (kernels.loss == workspace.state.objective.id) return &kernels;
  }
  return nullptr;
}

void gradients_on_host(const Workspace &workspace) {
  const Gpu &gpu = workspace.gpu;
  const gbt_booster &booster = *workspace.booster;
  const int64_t score_cells = booster.outcome.rows * booster.objective.score_width;
  const int64_t cells = booster.outcome.rows * booster.objective.trees_per_round;
  const esp_resource *mark = esp_mark(gpu.context);
  double *scores = ESP_NEW(gpu.context, double, score_cells);
  gbt_gradient *gradients = ESP_NEW(gpu.context, gbt_gradient, cells);
  if (gpu.download(scores, booster.scores, score_cells) &&
      gbt_joint_gradients(gpu.context, &booster, scores, gradients)) {
    gpu.upload(workspace.state.gradients, gradients, cells);
  }
  esp_release_to(gpu.context, mark);
}

} // namespace

gbt_outcome gbt_cuda_clone_outcome(Arena &arena, const gbt_objective &objective,
                                   const gbt_outcome &outcome) {
  const int64_t width = gbt_is_censored(objective.loss) ? 2 : objective.outcomes;
  gbt_outcome clone = {};
  clone.rows = outcome.rows;
  clone.y = arena.clone(outcome.y, outcome.rows * width);
  clone.weights = arena.clone(outcome.weights, outcome.rows);
  clone.spreads = arena.clone(outcome.spreads, outcome.rows);
  return clone;
}

void gbt_cuda_lay_out_gradient(Workspace &workspace, Arena &arena) {
  State &state = workspace.state;
  state.gradients = arena.scratch<gbt_gradient>(state.codes.rows * state.objective.trees_per_round);
  if (const JointKernels *kernels = joint_kernels(workspace)) kernels->lay_out(workspace, arena);
}

bool gbt_cuda_gradient_draws(const Workspace &workspace) {
  const gbt_booster &booster = *workspace.booster;
  return booster.objective.trees_per_round == 1 && !booster.vector_leaves &&
         !gbt_is_joint(booster.objective.loss) && !gbt_samples_by_gradient(&booster.params);
}

void gbt_cuda_gradient(const Workspace &workspace) {
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  if (!gbt_is_joint(state.objective.loss)) {
    State of_round = state;
    of_round.objective.gradient_shift = gbt_round_objective(workspace.booster).gradient_shift;
    gpu.launch(ROW_KERNELS[state.objective.id],
               {gpu.blocks_for(state.codes.rows, THREADS, BLOCKS_PER_MULTIPROCESSOR), THREADS},
               of_round, gbt_cuda_gradient_draws(workspace));
  } else if (const JointKernels *kernels = joint_kernels(workspace)) {
    kernels->queue(workspace);
  } else {
    gradients_on_host(workspace);
  }
}
