#include "gbt/cuda/evaluate.cuh"

namespace {

constexpr int32_t THREADS = 256;

// Each lane has a sum of its own, so that atomics seldom meet.
__global__ void __launch_bounds__(THREADS)
    add_terms(gbt_metric_kind kind, const gbt_objective objective, const gbt_outcome outcome,
              const double *links, esp_sum *sum) {
  __shared__ int64_t limbs[ESP_SUM_LIMBS][WARP];
  const int32_t lane = threadIdx.x % WARP;
  for (int32_t k = threadIdx.x / WARP; k < ESP_SUM_LIMBS; k += THREADS / WARP) limbs[k][lane] = 0;
  __syncthreads();
  for (int64_t row = grid_thread(); row < outcome.rows; row += grid_threads()) {
    if (!(gbt_weight(&outcome, row) > 0)) continue;
    const esp_sum_term term =
        esp_sum_digits(gbt_metric_term(kind, &objective, &outcome, links, row));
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

void gbt_cuda_lay_out_watch(const Engine &engine, Watch &watch, Arena &arena) {
  const gbt_task &task = *engine.task;
  if (task.watch.metric_count == 0) return;
  watch.outcome = gbt_cuda_clone_outcome(arena, task.objective, task.watch.outcome);
  watch.sums =
      arena.zeroed<esp_sum>(int64_t{engine.operations.most_rounds_held} * task.watch.metric_count);
  watch.scores = engine.state.scores;
  if (!task.watch.separate) return;
  watch.data = gbt_cuda_clone_data(arena, &task.layout, &task.watch.data);
  watch.scores = arena.take<double>(watch.data.rows * task.objective.outputs);
}

void gbt_cuda_measure(const Engine &engine, Watch &watch) {
  const gbt_watch &wanted = engine.task->watch;
  esp_sum *sums = watch.sums + int64_t{watch.rounds++} * wanted.metric_count;
  const Shape shape = {engine.gpu.blocks_for(watch.outcome.rows, THREADS, 2), THREADS};
  for (int32_t k = 0; k < wanted.metric_count; k++) {
    engine.gpu.launch(add_terms, shape, wanted.metrics[k].kind, engine.state.objective,
                      watch.outcome, watch.scores, sums + k);
  }
}
