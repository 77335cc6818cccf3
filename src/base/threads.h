// The one thread policy, and a parallel loop that is the same source without OpenMP.
#ifndef ESP_BASE_THREADS_H
#define ESP_BASE_THREADS_H

#include "base/context.h"

ESP_BEGIN_C

// Call once at load. A process forked later runs on one thread: GNU OpenMP hangs after a fork.
void esp_threads_init(void);
bool esp_has_openmp(void);

// The threads a call may use. Zero asks for the environment's default.
int32_t esp_threads_allowed(int32_t requested);

// The threads worth starting for about `work` nanoseconds of computing.
int32_t esp_threads_for(const esp_context *context, double work);

// Runs task(job, index, thread) for every index below `count`, in no fixed order.
// `thread` is below `threads` and serves to pick scratch memory.
typedef void esp_task(void *job, int64_t index, int32_t thread);
void esp_parallel(int32_t threads, int64_t count, esp_task *task, void *job);

// The same for a loop that may be long, at `work` nanoseconds an index: it polls between batches.
bool esp_parallel_polled(esp_context *context, int64_t count, double work, esp_task *task,
                         void *job);

// Does work(job) with its loops on a crew (crew.h), unless that is NULL. The work must not call R,
// which might start loops of its own.
typedef struct esp_crew esp_crew;
void esp_with_crew(esp_crew *crew, void (*work)(void *job), void *job);

ESP_END_C

#endif
