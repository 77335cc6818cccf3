// The threads that a context runs its loops on. threads.h is the interface that the core uses.
#ifndef ESP_BASE_POOL_H
#define ESP_BASE_POOL_H

#include "base/portable.h"

typedef struct esp_pool esp_pool;

// One index of a loop. `thread` numbers the thread that runs it, and serves to pick scratch memory.
typedef void esp_task(void *job, int64_t index, int32_t thread);

// Starts `threads - 1` threads, or as many as the system grants, to run on so many `cores`. NULL if
// it has no memory.
esp_pool *esp_pool_start(int32_t threads, int32_t cores);

// Runs the indices from `begin` up to `end` on the threads numbered below `threads`. The calling
// thread is number 0.
void esp_pool_run(esp_pool *pool, int32_t threads, int64_t begin, int64_t end, esp_task *task,
                  void *job);

// Ends the threads and frees the pool, which may be NULL.
void esp_pool_stop(esp_pool *pool);

#endif
