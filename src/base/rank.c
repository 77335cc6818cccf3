#include "base/rank.h"

#include "base/sort.h"
#include "base/threads.h"

enum { BLOCK = 16, VALUES_PER_TASK = 256 * BLOCK };

typedef struct {
  const double *values;
  const uint64_t *sorted;
  int32_t *ranks;
  int64_t count;
} rank_job;

// Adding zero turns -0 into 0.
static uint64_t key_of(double value) {
  return esp_sort_key(value + 0.0);
}

// A block of binary searches runs in step, so that their cache misses overlap.
static void find_ranks(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const rank_job *job = data;
  const int64_t end = esp_min((task + 1) * VALUES_PER_TASK, job->count);
  for (int64_t first = task * VALUES_PER_TASK; first < end; first += BLOCK) {
    uint64_t keys[BLOCK];
    int64_t at[BLOCK] = {0};
    for (int64_t i = 0; i < BLOCK; i++) keys[i] = key_of(job->values[esp_min(first + i, end - 1)]);
    for (int64_t span = job->count; span > 1; span -= span / 2) {
      for (int64_t i = 0; i < BLOCK; i++) {
        at[i] += (job->sorted[at[i] + span / 2 - 1] < keys[i]) * (span / 2);
      }
    }
    for (int64_t i = 0; i < BLOCK && first + i < end; i++) job->ranks[first + i] = (int32_t)at[i];
  }
}

int32_t *esp_ranks(esp_context *context, const double *values, int64_t count) {
  int32_t *ranks = ESP_NEW(context, int32_t, count);
  const esp_resource *mark = esp_mark(context);
  uint64_t *keys = ESP_NEW(context, uint64_t, 2 * count);
  if (!keys) return NULL;
  for (int64_t i = 0; i < count; i++) keys[i] = key_of(values[i]);
  esp_sort_keys(keys, keys + count, count);
  rank_job job = {values, keys, ranks, count};
  if (esp_poll(context, ESP_NO_PROGRESS)) {
    esp_parallel_polled(context, esp_ceil_div(count, VALUES_PER_TASK), 30.0 * VALUES_PER_TASK,
                        find_ranks, &job);
  }
  esp_release_to(context, mark);
  return esp_ok(context) ? ranks : NULL;
}

int32_t *esp_order(esp_context *context, const int32_t *ranks, int64_t count) {
  int32_t *order = ESP_NEW(context, int32_t, count);
  const esp_resource *mark = esp_mark(context);
  int32_t *placed = ESP_NEW(context, int32_t, count);
  if (!placed) return NULL;
  for (int32_t i = 0; i < count; i++) order[ranks[i] + placed[ranks[i]]++] = i;
  esp_release_to(context, mark);
  return order;
}
