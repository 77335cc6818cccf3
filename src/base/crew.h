// Threads that sleep between jobs, for a process that takes turns with others.
//
// After a parallel loop, OpenMP's threads spin for some milliseconds, on cores that the next
// process may need. A crew has its own OpenMP team, which spins within a job and is blocked after
// it.
#ifndef ESP_BASE_CREW_H
#define ESP_BASE_CREW_H

#include "base/context.h"

typedef struct esp_crew esp_crew;

// Has the context's number of threads, and belongs to it. NULL for one thread, and on failure.
esp_crew *esp_crew_new(esp_context *context);

// Waits while the crew does work(job), with all its parallel loops. A NULL crew leaves it to this
// thread. The work must not touch R, and so cannot poll.
typedef void esp_crew_work(void *job);
void esp_crew_run(esp_crew *crew, esp_crew_work *work, void *job);

#endif
