// A sample sort. Keys from a sample divide the values into buckets of about equal size, which the
// threads then sort apart. Every step keeps ties in order, so the sample affects only the speed.
#include "base/rank.h"

#include "base/threads.h"

enum { BUCKETS = 256, SAMPLES_PER_BUCKET = 8, VALUES_PER_TASK = 1 << 14 };

typedef struct {
  const double *values;
  int64_t count;
  uint64_t least[BUCKETS]; // the least key that each bucket but the first may hold
  int64_t starts[BUCKETS + 1];
  uint8_t *buckets; // for each value
  int32_t *places;  // for each task and bucket: how many values, and then where the next one goes
  esp_keyed sorted, spare;
  int64_t room; // of each thread in `spare`; 0 where each bucket has its own part
} order_job;

static void choose_buckets(order_job *job) {
  enum { SAMPLES = BUCKETS * SAMPLES_PER_BUCKET };
  uint64_t sample[SAMPLES], spare[SAMPLES];
  for (int64_t i = 0; i < SAMPLES; i++)
    sample[i] = esp_rank_key(job->values[i * job->count / SAMPLES]);
  esp_sort_keys(sample, spare, SAMPLES);
  for (int64_t b = 0; b < BUCKETS; b++) job->least[b] = sample[b * SAMPLES_PER_BUCKET];
}

static void count_buckets(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const order_job *job = data;
  int32_t *counts = job->places + task * BUCKETS;
  const int64_t end = esp_min((task + 1) * VALUES_PER_TASK, job->count);
  for (int64_t i = task * VALUES_PER_TASK; i < end; i++) {
    const uint64_t key = esp_rank_key(job->values[i]);
    int32_t bucket = 0;
    for (int32_t span = BUCKETS / 2; span > 0; span /= 2)
      bucket += -(job->least[bucket + span] <= key) & span;
    job->buckets[i] = (uint8_t)bucket;
    counts[bucket]++;
  }
}

static void place_buckets(order_job *job, int64_t tasks) {
  int32_t place = 0;
  for (int32_t bucket = 0; bucket < BUCKETS; bucket++) {
    for (int64_t task = 0; task < tasks; task++) {
      const int32_t count = job->places[task * BUCKETS + bucket];
      job->places[task * BUCKETS + bucket] = place;
      place += count;
    }
    job->starts[bucket + 1] = place;
  }
}

static void fill_buckets(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const order_job *job = data;
  int32_t *places = job->places + task * BUCKETS;
  const int64_t end = esp_min((task + 1) * VALUES_PER_TASK, job->count);
  for (int64_t i = task * VALUES_PER_TASK; i < end; i++) {
    const int32_t place = places[job->buckets[i]]++;
    job->sorted.keys[place] = esp_rank_key(job->values[i]);
    job->sorted.indices[place] = (int32_t)i;
  }
}

static void sort_bucket(void *data, int64_t bucket, int32_t thread) {
  const order_job *job = data;
  const int64_t start = job->starts[bucket];
  esp_sort_keyed(esp_keyed_from(job->sorted, start),
                 esp_keyed_from(job->spare, job->room > 0 ? thread * job->room : start),
                 job->starts[bucket + 1] - start);
}

static void sort_in_buckets(esp_context *context, order_job *job) {
  const int64_t tasks = esp_ceil_div(job->count, VALUES_PER_TASK);
  job->buckets = ESP_ROOM(context, uint8_t, job->count);
  job->places = ESP_NEW(context, int32_t, (tasks * BUCKETS));
  if (!esp_poll(context, ESP_NO_PROGRESS)) return;
  esp_touch_pages(context, job->sorted.keys, job->count * (int64_t)sizeof(uint64_t));
  choose_buckets(job);
  if (!esp_parallel_polled(context, tasks, 10.0 * VALUES_PER_TASK, count_buckets, job)) return;
  place_buckets(job, tasks);
  // Reusing a little of the spare memory saves the page faults of the rest.
  for (int32_t b = 0; b < BUCKETS; b++)
    job->room = esp_max(job->room, job->starts[b + 1] - job->starts[b]);
  if (job->room * context->threads > job->count) job->room = 0;
  esp_parallel_polled(context, tasks, 10.0 * VALUES_PER_TASK, fill_buckets, job);
  esp_parallel_polled(context, BUCKETS, 30.0 * (double)job->count / BUCKETS, sort_bucket, job);
}

static esp_keyed new_keyed(esp_context *context, int64_t count) {
  uint64_t *keys = ESP_ROOM(context, uint64_t, count);
  return (esp_keyed){keys, ESP_ROOM(context, int32_t, count)};
}

esp_keyed esp_order(esp_context *context, const double *values, int64_t count) {
  order_job job = {values, count, .sorted = new_keyed(context, count)};
  const esp_resource *mark = esp_mark(context);
  job.spare = new_keyed(context, count);
  if (count > VALUES_PER_TASK) {
    sort_in_buckets(context, &job);
  } else if (esp_ok(context)) {
    for (int32_t i = 0; i < count; i++) {
      job.sorted.keys[i] = esp_rank_key(values[i]);
      job.sorted.indices[i] = i;
    }
    esp_sort_keyed(job.sorted, job.spare, count);
  }
  esp_release_to(context, mark);
  return esp_ok(context) ? job.sorted : (esp_keyed){NULL, NULL};
}

int32_t *esp_order_within(esp_context *context, const double *values, const double *groups,
                          int64_t count) {
  int32_t *by_value = esp_order(context, values, count).indices;
  if (!groups || !by_value) return by_value;
  double *keys = ESP_NEW(context, double, count);
  if (!keys) return NULL;
  for (int64_t i = 0; i < count; i++) keys[i] = groups[by_value[i]];
  int32_t *order = esp_order(context, keys, count).indices;
  for (int64_t i = 0; i < count && order; i++) order[i] = by_value[order[i]];
  return order;
}

int32_t *esp_ranks(esp_context *context, const double *values, int64_t count) {
  int32_t *ranks = ESP_NEW(context, int32_t, count);
  const esp_resource *mark = esp_mark(context);
  const esp_keyed sorted = esp_order(context, values, count);
  if (!sorted.keys) return NULL;
  for (int32_t i = 0, rank = 0; i < count; i++) {
    rank = sorted.keys[i] == sorted.keys[rank] ? rank : i;
    ranks[sorted.indices[i]] = rank;
  }
  esp_release_to(context, mark);
  return ranks;
}
