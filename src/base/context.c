#include "base/context.h"
#include "base/faults.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

enum { CACHE_LINE = 64 };

// Heads the block of memory that it describes.
struct esp_resource {
  esp_resource *older;
  void (*release)(void *memory);
  int64_t bytes;
};

esp_context esp_open(int32_t device, int32_t threads) {
  esp_count_contexts(1);
  return (esp_context){
      .device = device, .threads = threads, .card_bytes = INT64_MAX, .simd = esp_simd_path()};
}

void esp_close(esp_context *context) {
  esp_release_to(context, NULL);
  esp_pool_stop(context->pool);
  context->pool = NULL;
  esp_count_contexts(-1);
}

bool esp_fail(esp_context *context, esp_status status, const char *format, ...) {
  if (!esp_ok(context)) return false;
  context->status = status;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(context->message, sizeof context->message, format, arguments);
  va_end(arguments);
  return false;
}

bool esp_poll(esp_context *context, double done) {
  if (esp_fault_due(ESP_ERROR_INTERNAL)) esp_fail(context, ESP_ERROR_INTERNAL, "Stopped on cue.");
  if (esp_ok(context) && context->poll && !context->poll(context->caller, done)) {
    context->status = ESP_STOPPED;
  }
  return esp_ok(context);
}

static void *out_of_memory(esp_context *context, int64_t count, size_t size) {
  esp_fail(context, ESP_ERROR_MEMORY,
           "Cannot allocate %.0f bytes of memory, on top of the %.0f that this call holds.",
           (double)count * (double)size, (double)context->bytes_held);
  return NULL;
}

// Linux and macOS grant more than they have, and end the process once it is used.
static bool machine_holds(double bytes) {
#ifdef _SC_PHYS_PAGES
  const double pages = bytes < 1e9 ? 0 : (double)sysconf(_SC_PHYS_PAGES);
  if (pages > 0) return bytes < pages * (double)sysconf(_SC_PAGESIZE);
#endif
  return bytes < (double)(SIZE_MAX / 4);
}

static bool worth_asking(const esp_context *context, int64_t count, size_t size) {
  return count >= 0 && machine_holds((double)context->bytes_held + (double)count * (double)size) &&
         !esp_fault_due(ESP_ERROR_MEMORY);
}

static void *memory_of(esp_resource *resource) {
  char *start = (char *)(resource + 1);
  return start + (-(uintptr_t)start & (CACHE_LINE - 1));
}

void esp_prefer_huge_pages(void *memory, int64_t bytes) {
#ifdef MADV_HUGEPAGE
  const int64_t page = ESP_HUGE_PAGE,
                before = (int64_t)(-(uintptr_t)memory & (uintptr_t)(page - 1));
  const int64_t pages = (bytes - before) / page;
  if (pages > 0) (void)madvise((char *)memory + before, (size_t)(pages * page), MADV_HUGEPAGE);
#else
  (void)memory, (void)bytes;
#endif
}

static void *allocate(esp_context *context, int64_t count, size_t size, bool zeroed) {
  if (!esp_ok(context)) return NULL;
  if (!worth_asking(context, count, size)) return out_of_memory(context, count, size);
  const size_t bytes = sizeof(esp_resource) + CACHE_LINE + (size_t)count * size;
  esp_resource *resource = zeroed ? calloc(1, bytes) : malloc(bytes);
  if (!resource) return out_of_memory(context, count, size);
  *resource =
      (esp_resource){context->resources, NULL, (int64_t)sizeof *resource + count * (int64_t)size};
  context->bytes_held += resource->bytes;
  context->resources = resource;
  esp_prefer_huge_pages(resource, count * (int64_t)size);
  return memory_of(resource);
}

void *esp_alloc(esp_context *context, int64_t count, size_t size) {
  return allocate(context, count, size, true);
}

void *esp_alloc_room(esp_context *context, int64_t count, size_t size) {
  return allocate(context, count, size, false);
}

void *esp_own(esp_context *context, size_t size, void (*release)(void *memory)) {
  void *memory = esp_alloc(context, 1, size);
  if (memory) context->resources->release = release;
  return memory;
}

void esp_release_to(esp_context *context, const esp_resource *mark) {
  while (context->resources != mark) {
    esp_resource *resource = context->resources;
    context->resources = resource->older;
    if (resource->release) resource->release(memory_of(resource));
    context->bytes_held -= resource->bytes;
    free(resource);
  }
}

static void release_vector(void *memory) {
  free(((esp_vector *)memory)->items);
}

esp_vector *esp_vector_new(esp_context *context, size_t item_size) {
  esp_vector *vector = esp_own(context, sizeof *vector, release_vector);
  if (vector) vector->item_size = item_size;
  return vector;
}

void *esp_vector_grow(esp_context *context, esp_vector *vector, int64_t count) {
  if (!esp_ok(context)) return NULL;
  const int64_t needed = vector->count + count;
  if (needed > vector->capacity || !vector->items) {
    const int64_t capacity = needed + needed / 2 + 1;
    const size_t size = vector->item_size;
    void *items = worth_asking(context, capacity, size)
                      ? realloc(vector->items, (size_t)capacity * size)
                      : NULL;
    if (!items) return out_of_memory(context, capacity, size);
    vector->items = items;
    vector->capacity = capacity;
  }
  void *first = (char *)vector->items + (size_t)vector->count * vector->item_size;
  vector->count = needed;
  return first;
}
