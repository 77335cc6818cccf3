// Threads that sleep between loops, for a process that takes turns with others.
//
// OpenMP's threads spin for milliseconds after a loop, which a running process cannot switch off.
// On a cluster they would hold cores that the next process needs, and a loop would wait for any of
// its own threads that woke on such a core.
#ifndef ESP_BASE_CREW_H
#define ESP_BASE_CREW_H

#include "base/threads.h"

// For the context's number of threads, and owned by it. NULL for one thread, and on failure.
esp_crew *esp_crew_new(esp_context *context);

// As esp_parallel(), for the indices from `begin` up to `end`. This thread takes part.
void esp_crew_loop(esp_crew *crew, int32_t threads, int64_t begin, int64_t end, esp_task *task,
                   void *job);

#endif
