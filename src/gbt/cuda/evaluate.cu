// The exact sums of the metrics that are means over rows.
#include "gbt/cuda/state.cuh"
#include "gbt/metric/registry.h"
#include "gbt/predict/predict_cuda.cuh"

namespace {

constexpr int32_t THREADS = 256;

// Each lane has a sum of its own, so that atomics seldom meet.
__global__ void __launch_bounds__(THREADS)
    add_terms(int32_t metric, const gbt_objective objective, const gbt_outcome outcome,
              const double *scores, esp_sum *sum) {
  __shared__ int64_t limbs[ESP_SUM_LIMBS][WARP];
  const int32_t lane = threadIdx.x % WARP;
  for (int32_t k = threadIdx.x / WARP; k < ESP_SUM_LIMBS; k += THREADS / WARP) limbs[k][lane] = 0;
  __syncthreads();
  for (int64_t row = grid_thread(); row < outcome.rows; row += grid_threads()) {
    if (!(gbt_weight(&outcome, row) > 0)) continue;
    const esp_sum_term term =
        esp_sum_digits(gbt_metric_term(metric, &objective, &outcome, scores, row));
#pragma unroll
    for (int32_t k = 0; k < 3; k++) atomic_add(&limbs[term.first + k][lane], term.digits[k]);
  }
  __syncthreads();
  if (threadIdx.x >= ESP_SUM_LIMBS) return;
  int64_t limb = 0;
  for (int32_t i = 0; i < WARP; i++) limb += limbs[threadIdx.x][(lane + i) % WARP];
  if (limb != 0) atomic_add(&sum->limbs[threadIdx.x], limb);
}

} // namespace

void gbt_cuda_lay_out_evaluate(Workspace &workspace, Arena &arena) {
  gbt_booster &booster = *workspace.booster;
  const gbt_evaluation &host = booster.evaluation;
  Evaluation &evaluation = workspace.evaluation;
  booster.backend_evaluates = gbt_has_only_means(&booster);
  if (booster.backend_evaluates) {
    evaluation.outcome = gbt_cuda_clone_outcome(arena, booster.objective.loss, host.outcome);
    evaluation.sums = arena.zeroed<esp_sum>(int64_t{booster.most_queued_rounds} * host.count);
  }
  booster.evaluated_scores = booster.scores;
  if (!host.table) return;
  evaluation.codes = gbt_cuda_clone_codes(arena, *host.table);
  booster.evaluated_scores = arena.take<double>(host.outcome.rows * booster.objective.score_width);
}

void gbt_cuda_evaluate(Workspace &workspace) {
  const gbt_evaluation &host = workspace.booster->evaluation;
  Evaluation &evaluation = workspace.evaluation;
  esp_sum *sums = evaluation.sums + int64_t{evaluation.rounds++} * host.count;
  const Shape shape = {workspace.gpu.blocks_for(host.outcome.rows, THREADS, 2), THREADS};
  for (int32_t k = 0; k < host.count; k++) {
    workspace.gpu.launch(add_terms, shape, host.evaluators[k].id, workspace.state.objective,
                         evaluation.outcome, workspace.booster->evaluated_scores, sums + k);
  }
}
