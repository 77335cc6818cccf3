// One call into the core: its settings, its first failure, and everything it has acquired.
//
// A function that can fail returns false (or NULL) after recording why. Failure is sticky: later
// allocations return NULL, so a run of them needs one check, esp_ok(), at its end. Nothing is
// freed on an error path, because the context releases whatever it owns however the call ends.
// Only the thread that made a context may use these functions.
#ifndef ESP_BASE_CONTEXT_H
#define ESP_BASE_CONTEXT_H

#include "base/clock.h"
#include "base/pool.h"
#include "base/simd.h"
#include "base/status.h"

ESP_BEGIN_C

enum { ESP_CPU = -1, ESP_MESSAGE_BYTES = 512, ESP_HUGE_PAGE = 2 << 20 };

typedef struct esp_resource esp_resource;

typedef struct esp_context {
  int32_t device; // ESP_CPU, or the number of a card
  int32_t threads;
  int64_t card_bytes; // the most that this process may hold on the card
  esp_simd simd;
  bool (*poll)(void *caller, double done); // false asks the core to stop
  void *caller;
  esp_status status;
  char message[ESP_MESSAGE_BYTES];
  esp_resource *resources;
  int64_t bytes_held;
  esp_pool *pool;   // NULL until a loop needs threads
  double loop_work; // in nanoseconds, of all loops so far
} esp_context;

// Every context that is opened must be closed, which releases its memory and ends its threads.
esp_context esp_open(int32_t device, int32_t threads);
void esp_close(esp_context *context);

static inline bool esp_ok(const esp_context *context) {
  return context->status == ESP_OK;
}

// Records the first failure. Always returns false.
bool esp_fail(esp_context *context, esp_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Gives the caller a chance to stop the work, between parallel regions. `done` is the finished
// share of the job, or ESP_NO_PROGRESS.
bool esp_poll(esp_context *context, double done);
#define ESP_NO_PROGRESS (-1.0)

// A function of the caller's, from numbers to numbers. `call` returns false once it has failed.
typedef struct {
  bool (*call)(esp_context *context, void *function, const double *in, int64_t in_count,
               double *out, int64_t out_count);
  void *function;
} esp_callback;

static inline bool esp_call(esp_context *context, esp_callback callback, const double *in,
                            int64_t in_count, double *out, int64_t out_count) {
  return esp_ok(context) && callback.call(context, callback.function, in, in_count, out, out_count);
}

// Zeroed memory on a cache-line boundary, owned by the context.
void *esp_alloc(esp_context *context, int64_t count, size_t size);
#define ESP_NEW(context, type, count) ((type *)esp_alloc(context, count, sizeof(type)))

// The same without the zeros, which for a few megabytes can take longer than the work.
void *esp_alloc_room(esp_context *context, int64_t count, size_t size);
#define ESP_ROOM(context, type, count) ((type *)esp_alloc_room(context, count, sizeof(type)))

// For large memory that is not yet touched: fewer page faults, and quicker scattered reads.
void esp_prefer_huge_pages(void *memory, int64_t bytes);

// Like esp_alloc(), with a function to call on the memory just before it is freed. Take this
// first and store a handle in it afterwards, so that the handle cannot be lost.
void *esp_own(esp_context *context, size_t size, void (*release)(void *memory));

// Releases, newest first, all that was acquired since the mark.
static inline esp_resource *esp_mark(const esp_context *context) {
  return context->resources;
}
void esp_release_to(esp_context *context, const esp_resource *mark);

// An array that grows. Its memory lasts until the vector's own is released.
typedef struct {
  void *items;
  int64_t count, capacity;
  size_t item_size;
} esp_vector;

esp_vector *esp_vector_new(esp_context *context, size_t item_size);

// Appends `count` uninitialised items and returns the first. Earlier items may move.
void *esp_vector_grow(esp_context *context, esp_vector *vector, int64_t count);

ESP_END_C

#endif
