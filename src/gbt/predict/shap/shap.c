#include "gbt/predict/shap/shap.h"

#include "base/threads.h"
#include "gbt/predict/shap/plan.h"

// The CPU's batch stays in its cache. The GPU needs enough passes to keep busy when rows are few.
enum { BATCH_TERMS = 1 << 13, GPU_MOST_BATCH_TERMS = 1 << 16, GPU_TERMS_TIMES_ROWS = 1 << 25 };

enum { FINISHED_AT_ONCE = 128 };

typedef struct {
  const gbt_shap_task *task;
  const double *means;
  double *result;
} finish_job;

static double *cell_of(const finish_job *job, int32_t output, int32_t i, int32_t j) {
  return job->result + gbt_shap_cell(job->task, output, i, j) * job->task->table->codes.rows;
}

// Each feature of a pair takes half of their interaction, out of its own SHAP value.
static void share_pairs(const finish_job *job, int32_t output, int64_t begin, int64_t end) {
  for (int32_t j = 0; j < job->task->table->layout.count; j++) {
    for (int32_t i = 0; i < j; i++) {
      double *upper = cell_of(job, output, i, j), *lower = cell_of(job, output, j, i);
      double *first = cell_of(job, output, i, i), *second = cell_of(job, output, j, j);
      for (int64_t row = begin; row < end; row++) {
        const double half = upper[row] / 2;
        upper[row] = lower[row] = half;
        first[row] -= half;
        second[row] -= half;
      }
    }
  }
}

static void finish_rows(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const finish_job *job = data;
  const gbt_shap_task *task = job->task;
  const int32_t outputs = task->model->trees.outputs, output = (int32_t)(index % outputs);
  const int64_t begin = index / outputs * FINISHED_AT_ONCE;
  const int64_t end = esp_min(begin + FINISHED_AT_ONCE, task->table->codes.rows);
  double *intercepts = cell_of(job, output, task->table->layout.count, task->table->layout.count);
  const double mean = task->base_scores[output] + job->means[output];
  for (int64_t row = begin; row < end; row++) {
    intercepts[row] =
        task->offsets ? mean + task->offsets[output * task->table->codes.rows + row] : mean;
  }
  if (task->pairs) share_pairs(job, output, begin, end);
}

static bool sum_terms(esp_context *context, const gbt_shap_task *task, gbt_shap_plan *plan,
                      double *result) {
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) {
    const int64_t terms =
        esp_min(GPU_TERMS_TIMES_ROWS / task->table->codes.rows, GPU_MOST_BATCH_TERMS);
    return gbt_shap_plan_start(context, task, (int32_t)esp_max(terms, BATCH_TERMS), plan) &&
           gbt_cuda_shap(context, task, plan, result);
  }
#endif
  return gbt_shap_plan_start(context, task, BATCH_TERMS, plan) &&
         gbt_cpu_shap(context, task, plan, result);
}

bool gbt_shap(esp_context *context, const gbt_shap_task *task, double *result) {
  gbt_shap_plan plan;
  if (!sum_terms(context, task, &plan, result)) return false;
  finish_job job = {task, plan.means, result};
  const int64_t runs = esp_ceil_div(task->table->codes.rows, FINISHED_AT_ONCE);
  const double cells = task->pairs ? (double)gbt_shap_cell(task, 1, 0, 0) : 1;
  return esp_parallel_polled(context, runs * task->model->trees.outputs,
                             2 * cells * FINISHED_AT_ONCE, finish_rows, &job);
}
