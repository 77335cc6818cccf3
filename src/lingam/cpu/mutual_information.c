// The kernel measure, with a thread for each pair.
#include "lingam/backend/mutual_information.h"
#include "lingam/cpu/steps.h"

typedef struct {
  const lingam_backend *backend;
  const lingam_kernel_pair *pairs;
  double *scratch, *information;
} information_job;

ESP_INLINE void pair_information(const information_job *job, int64_t index, int32_t thread) {
  const lingam_cpu_state *state = job->backend->state;
  const lingam_kernel_pair *task = &job->pairs[index];
  double *scratch = job->scratch + thread * lingam_kernel_scratch_size(job->backend->longest);
  lingam_pivots best;
  job->information[index] = lingam_mutual_information(
      state->columns, &job->backend->tables[task->pair.table], task, scratch, &best);
}
ESP_VECTORISE(pair_information, (const information_job *job, int64_t index, int32_t thread),
              (job, index, thread));

static void information_task(void *data, int64_t index, int32_t thread) {
  const information_job *job = data;
  pair_information_on[job->backend->context->simd](job, index, thread);
}

bool lingam_cpu_mutual_information(lingam_backend *backend, const lingam_kernel_pair *pairs,
                                   int64_t count, double *information) {
  esp_context *context = backend->context;
  lingam_cpu_state *state = backend->state;
  if (!state->scratch) {
    state->scratch =
        ESP_NEW(context, double, (context->threads * lingam_kernel_scratch_size(backend->longest)));
  }
  information_job job = {backend, pairs, state->scratch, information};
  return esp_parallel_polled(context, count, 1e3 * backend->longest, information_task, &job);
}
