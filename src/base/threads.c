#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for sched_getaffinity()
#endif
#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cgroup.h"

enum { MOST_THREADS = 1024, BYTES_PER_TASK = 1 << 16 };

// Waking a thread and waiting for it costs a few microseconds.
static const double WORK_PER_THREAD = 1e4;
// Starting and ending one costs far more.
static const double WORK_TO_START_THREAD = 4e4;
static const double WORK_BETWEEN_POLLS = 1e8;

static int64_t loading_process;
static int32_t quota;

// The quota is read once, since that takes longer than predicting a row.
void esp_threads_init(void) {
  loading_process = getpid();
  quota = esp_cgroup_cores();
}

int32_t esp_threads_quota(void) {
  return quota;
}

static int64_t usable_cores(void) {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
#ifdef _WIN32
  return pthread_num_processors_np();
#else
  return sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

// Schedulers and CRAN's checks limit a process through OpenMP's variables.
static int64_t limit_in(const char *variable) {
  const char *setting = getenv(variable);
  const int64_t limit = setting ? strtoll(setting, NULL, 10) : 0;
  return limit > 0 ? esp_min(limit, MOST_THREADS) : MOST_THREADS;
}

int32_t esp_threads_allowed(int32_t requested) {
  int64_t threads = requested;
  if (threads == 0 && getpid() == loading_process) {
    threads = esp_min(esp_min(usable_cores(), quota), limit_in("OMP_NUM_THREADS"));
  }
  return (int32_t)esp_max(1, esp_min(threads, limit_in("OMP_THREAD_LIMIT")));
}

// All or one: the pool wakes every thread for a loop, however few take part.
int32_t esp_threads_for(const esp_context *context, double work) {
  return work < 2 * WORK_PER_THREAD + 1e3 * context->threads ? 1 : context->threads;
}

int32_t esp_rows_per_task(const esp_context *context, int64_t rows, int32_t least, int32_t most,
                          int32_t tasks) {
  int32_t size = most;
  while (size > least && (int64_t)size * tasks * (context->threads - 1) > rows) size /= 2;
  return size;
}

// A call works alone until its loops add up to what starting the threads would cost.
static int32_t threads_for_loop(esp_context *context, double work) {
  context->loop_work += work;
  const bool pays = context->pool || context->loop_work >= WORK_TO_START_THREAD * context->threads;
  return pays ? esp_threads_for(context, work) : 1;
}

static void run_range(esp_context *context, int32_t threads, int64_t begin, int64_t end,
                      esp_task *task, void *job) {
  const bool parallel = threads > 1 && end - begin > 1;
  if (parallel && !context->pool)
    context->pool = esp_pool_start(context->threads, (int32_t)usable_cores());
  if (parallel && context->pool) {
    esp_pool_run(context->pool, threads, begin, end, task, job);
  } else {
    for (int64_t index = begin; index < end; index++) task(job, index, 0);
  }
}

void esp_parallel(esp_context *context, int64_t count, double work, esp_task *task, void *job) {
  run_range(context, threads_for_loop(context, work), 0, count, task, job);
}

void esp_parallel_on(esp_context *context, int32_t threads, int64_t count, esp_task *task,
                     void *job) {
  run_range(context, threads, 0, count, task, job);
}

bool esp_parallel_polled(esp_context *context, int64_t count, double work, esp_task *task,
                         void *job) {
  const int32_t threads = threads_for_loop(context, (double)count * work);
  const int64_t batch = threads * (1 + (int64_t)(WORK_BETWEEN_POLLS / (1 + work)));
  for (int64_t begin = 0; begin < count && esp_ok(context); begin += batch) {
    if (begin > 0 && !esp_poll(context, ESP_NO_PROGRESS)) break;
    run_range(context, threads, begin, esp_min(begin + batch, count), task, job);
  }
  return esp_ok(context);
}

bool esp_parallel_rows(esp_context *context, int64_t rows, int64_t rows_per_task, int32_t width,
                       esp_task *task, void *job) {
  const int64_t count = esp_ceil_div(rows, rows_per_task);
  const double cells = (double)rows * width;
  if (cells < 1e7) {
    esp_parallel(context, count, 2 * cells, task, job);
  } else if (esp_poll(context, ESP_NO_PROGRESS)) {
    esp_parallel_polled(context, count, 10 * cells / (double)count, task, job);
  }
  return esp_ok(context);
}

typedef struct {
  char *to;
  const char *from;
  int64_t bytes;
} copy_job;

static void touch_page(void *memory, int64_t task, int32_t thread) {
  (void)thread;
  ((char *)memory)[task * ESP_HUGE_PAGE] = 0;
}

void esp_touch_pages(esp_context *context, void *memory, int64_t bytes) {
  const int64_t pages = esp_ceil_div(bytes, ESP_HUGE_PAGE);
  if (pages > 1) esp_parallel_polled(context, pages, 0.2 * ESP_HUGE_PAGE, touch_page, memory);
}

static void copy_part(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const copy_job *job = data;
  const int64_t first = task * BYTES_PER_TASK;
  memcpy(job->to + first, job->from + first, (size_t)esp_min(BYTES_PER_TASK, job->bytes - first));
}

bool esp_parallel_copy(esp_context *context, void *to, const void *from, int64_t bytes) {
  copy_job job = {to, from, bytes};
  return esp_parallel_polled(context, esp_ceil_div(bytes, BYTES_PER_TASK), 0.2 * BYTES_PER_TASK,
                             copy_part, &job);
}
