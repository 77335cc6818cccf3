// The kernel measure, with a thread for each pair.
#include "lingam/backend/mutual_information.h"
#include "lingam/cpu/steps.h"

typedef struct {
  const lingam_engine *engine;
  const lingam_kernel_pair *pairs;
  double *scratch, *information;
} dependence_job;

ESP_INLINE void depend(const dependence_job *job, int64_t index, int32_t thread) {
  const lingam_cpu_state *state = job->engine->state;
  const lingam_kernel_pair *task = &job->pairs[index];
  double *scratch = job->scratch + thread * lingam_dependence_doubles(job->engine->longest);
  lingam_pivots best;
  job->information[index] = lingam_dependence(
      state->columns, &job->engine->tables[task->pair.table], task, scratch, &best);
}
ESP_VECTORISE(depend, (const dependence_job *job, int64_t index, int32_t thread),
              (job, index, thread));

static void dependence_task(void *data, int64_t index, int32_t thread) {
  const dependence_job *job = data;
  depend_on[job->engine->context->simd](job, index, thread);
}

bool lingam_cpu_dependence(lingam_engine *engine, const lingam_kernel_pair *pairs, int64_t count,
                           double *information) {
  esp_context *context = engine->context;
  lingam_cpu_state *state = engine->state;
  if (!state->scratch) {
    state->scratch =
        ESP_NEW(context, double, (context->threads * lingam_dependence_doubles(engine->longest)));
  }
  dependence_job job = {engine, pairs, state->scratch, information};
  return esp_parallel_polled(context, count, 1e3 * engine->longest, dependence_task, &job);
}
