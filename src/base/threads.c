#include "base/threads.h"

#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/crew.h"

// Waking a thread and waiting for it costs a few microseconds.
static const double WORK_PER_THREAD = 1e4;
static const double WORK_BETWEEN_POLLS = 1e8;

static int64_t loading_process;
static esp_crew *crew_on_duty;

void esp_threads_init(void) {
  loading_process = getpid();
}

bool esp_has_openmp(void) {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

int32_t esp_threads_allowed(int32_t requested) {
  if (!esp_has_openmp() || getpid() != loading_process) return 1;
#ifdef _OPENMP
  if (requested == 0) requested = (int32_t)esp_min(omp_get_max_threads(), omp_get_num_procs());
  requested = (int32_t)esp_min(requested, omp_get_thread_limit());
#endif
  return requested;
}

// All or one: GNU OpenMP ends and restarts its threads whenever a team changes size.
int32_t esp_threads_for(const esp_context *context, double work) {
  return work < 2 * WORK_PER_THREAD + 1e3 * context->threads ? 1 : context->threads;
}

void esp_with_crew(esp_crew *crew, void (*work)(void *job), void *job) {
  crew_on_duty = crew;
  work(job);
  crew_on_duty = NULL;
}

static void run_range(int32_t threads, int64_t begin, int64_t end, esp_task *task, void *job) {
  const bool shared = threads > 1 && end - begin > 1;
  if (shared && crew_on_duty) {
    esp_crew_loop(crew_on_duty, threads, begin, end, task, job);
    return;
  }
#ifdef _OPENMP
  if (shared) {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t index = begin; index < end; index++) task(job, index, omp_get_thread_num());
    return;
  }
#endif
  for (int64_t index = begin; index < end; index++) task(job, index, 0);
}

void esp_parallel(int32_t threads, int64_t count, esp_task *task, void *job) {
  run_range(threads, 0, count, task, job);
}

bool esp_parallel_polled(esp_context *context, int64_t count, double work, esp_task *task,
                         void *job) {
  const int32_t threads = esp_threads_for(context, (double)count * work);
  const int64_t batch = threads * (1 + (int64_t)(WORK_BETWEEN_POLLS / (1 + work)));
  for (int64_t begin = 0; begin < count && esp_ok(context); begin += batch) {
    if (begin > 0 && !esp_poll(context, ESP_NO_PROGRESS)) break;
    run_range(threads, begin, esp_min(begin + batch, count), task, job);
  }
  return esp_ok(context);
}
