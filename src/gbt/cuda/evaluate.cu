// Evaluating a booster that has the whole card.
#include "gbt/cuda/evaluate.cuh"
#include "gbt/predict/predict_cuda.cuh"

namespace {

constexpr int32_t THREADS = 256;

__global__ void __launch_bounds__(THREADS)
    sum_terms(int32_t metric, const gbt_objective objective, const gbt_outcome outcome,
              const double *scores, esp_sum *sum) {
  __shared__ LaneSums lanes;
  add_terms(metric, objective, outcome, scores, grid_thread(), grid_threads(), lanes, sum);
}

} // namespace

void gbt_cuda_lay_out_evaluate(Workspace &workspace, Arena &arena) {
  gbt_booster &booster = *workspace.booster;
  const gbt_evaluation &host = booster.evaluation;
  Evaluation &evaluation = workspace.evaluation;
  booster.backend_evaluates = gbt_has_only_means(&booster);
  if (booster.backend_evaluates)
    evaluation.outcome = gbt_cuda_clone_outcome(arena, booster.objective.loss, host.outcome);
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
    workspace.gpu.launch(sum_terms, shape, host.evaluators[k].id, workspace.state.objective,
                         evaluation.outcome, workspace.booster->evaluated_scores, sums + k);
  }
}
