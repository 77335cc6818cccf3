// Parallel loops, and the one policy on how many threads they get.
//
// The threads belong to the context: they start once its loops are worth it, and end with it. None
// outlives a call, so a forked process has nothing to inherit and starts its own.
#ifndef ESP_BASE_THREADS_H
#define ESP_BASE_THREADS_H

#include "base/context.h"

ESP_BEGIN_C

// Call once at load, so that a later fork can be recognised.
void esp_threads_init(void);

// What esp_cgroup_cores() gave at load.
int32_t esp_threads_quota(void);

// The threads that a call may use. Zero asks for the default: every core, within the CPU quota and
// OMP_NUM_THREADS, but one in a forked process, whose siblings have the other cores.
// OMP_THREAD_LIMIT caps both.
int32_t esp_threads_allowed(int32_t requested);

// The threads worth waking for about `work` nanoseconds of computing.
int32_t esp_threads_for(const esp_context *context, double work);

// The rows of a task: `most`, halved as far as `least` until each further thread has `tasks` of
// them, so that all threads end together.
int32_t esp_rows_per_task(const esp_context *context, int64_t rows, int32_t least, int32_t most,
                          int32_t tasks);

// Runs task(job, index, thread) for every index below `count`, in no fixed order. `work` is the
// whole loop's, in nanoseconds. A task must not use the context.
void esp_parallel(esp_context *context, int64_t count, double work, esp_task *task, void *job);

// The same on the threads numbered below `threads`.
void esp_parallel_on(esp_context *context, int32_t threads, int64_t count, esp_task *task,
                     void *job);

// The same for a loop that may be long, at `work` nanoseconds an index: it polls between batches.
bool esp_parallel_polled(esp_context *context, int64_t count, double work, esp_task *task,
                         void *job);

// A light pass over `rows` rows of `width` numbers, in tasks of `rows_per_task`. It polls only if
// it is long.
bool esp_parallel_rows(esp_context *context, int64_t rows, int64_t rows_per_task, int32_t width,
                       esp_task *task, void *job);

// Writes zeros here and there in fresh memory. Threads that fill it in step would all wait for the
// same huge page, where here each takes a page of its own.
void esp_touch_pages(esp_context *context, void *memory, int64_t bytes);

// memcpy() by all threads.
bool esp_parallel_copy(esp_context *context, void *to, const void *from, int64_t bytes);

ESP_END_C

#endif
