#include "gbt/data/held_out.h"

#include "base/rank.h"
#include "base/threads.h"

enum { ROWS_PER_TASK = 1 << 14 };

// The strata lie one after another in a list of all rows.
typedef struct {
  const int32_t *numbers; // for each row; NULL if all are 0
  int32_t *next;          // for each stratum: its first free place in the list
} strata_places;

// Writes the classes as `numbers`, and returns the highest; -1 unless all are whole numbers.
static int32_t number_classes(const double *classes, int32_t count, int32_t *numbers) {
  int32_t highest = 0, fractions = 0;
#pragma omp simd reduction(max : highest) reduction(| : fractions)
  for (int32_t row = 0; row < count; row++) {
    const int32_t number = numbers[row] = (int32_t)classes[row];
    fractions |= number != classes[row];
    highest = number > highest ? number : highest;
  }
  return fractions ? -1 : highest;
}

// Classes lie as they first appear, so that the order of the levels does not decide which rows are
// drawn.
static strata_places place_classes(esp_context *context, const int32_t *numbers, int32_t count,
                                   int32_t highest) {
  int32_t *next = ESP_NEW(context, int32_t, highest + (int64_t)1);
  int32_t *appeared = ESP_NEW(context, int32_t, highest + (int64_t)1), seen = 0;
  if (!esp_ok(context)) return (strata_places){NULL, NULL};
  for (int32_t row = 0; row < count; row++) {
    if (next[numbers[row]]++ == 0) appeared[seen++] = numbers[row];
  }
  for (int32_t k = 0, place = 0; k < seen; k++) {
    const int32_t size = next[appeared[k]];
    next[appeared[k]] = place;
    place += size;
  }
  return (strata_places){numbers, next};
}

// Each distinct share is a stratum, which starts at its rank.
static strata_places place_shares(esp_context *context, const double *shares, int32_t count) {
  int32_t *next = ESP_NEW(context, int32_t, count);
  for (int32_t rank = 0; next && rank < count; rank++) next[rank] = rank;
  return (strata_places){esp_ranks(context, shares, count), next};
}

static strata_places place_strata(esp_context *context, gbt_strata strata, int32_t count) {
  if (strata.classes) {
    int32_t *numbers = ESP_ROOM(context, int32_t, count);
    const int32_t highest = numbers ? number_classes(strata.classes, count, numbers) : -1;
    return highest < 0 ? place_shares(context, strata.classes, count)
                       : place_classes(context, numbers, count, highest);
  }
  int32_t *next = ESP_NEW(context, int32_t, 2), unflagged = 0;
  for (int32_t row = 0; strata.flags && row < count; row++) unflagged += !strata.flags[row];
  if (next) next[1] = unflagged;
  return (strata_places){strata.flags, next};
}

typedef struct {
  int32_t seed, count;
  double fraction;
  double *draws;
  const int32_t *shuffled, *strata;
  int32_t *places; // for each of the shuffled rows: its stratum, and then its place in the list
  bool *held;
} draw_job;

static void draw_uniforms(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const draw_job job = *(const draw_job *)data;
  const int64_t end = esp_min((task + 1) * ROWS_PER_TASK, job.count);
  for (int64_t row = task * ROWS_PER_TASK; row < end; row++)
    job.draws[row] = gbt_seeded_uniform(job.seed, row);
}

static void gather_strata(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const draw_job job = *(const draw_job *)data;
  const int64_t end = esp_min((task + 1) * ROWS_PER_TASK, job.count);
  for (int64_t i = task * ROWS_PER_TASK; i < end; i++) job.places[i] = job.strata[job.shuffled[i]];
}

static int64_t held_before(int64_t place, double fraction) {
  return (int64_t)((double)place * fraction + 0.5);
}

static void mark_rows(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const draw_job job = *(const draw_job *)data;
  const int64_t end = esp_min((task + 1) * ROWS_PER_TASK, job.count);
  for (int64_t i = task * ROWS_PER_TASK; i < end; i++) {
    const int64_t place = job.places[i];
    if (held_before(place + 1, job.fraction) > held_before(place, job.fraction))
      job.held[job.shuffled[i]] = true;
  }
}

const bool *gbt_draw_held_out(esp_context *context, gbt_strata strata, int32_t count,
                              double fraction, int32_t seed) {
  bool *held = ESP_NEW(context, bool, count);
  const esp_resource *mark = esp_mark(context);
  const strata_places places = place_strata(context, strata, count);
  draw_job job = {seed, count, fraction, .strata = places.numbers, .held = held};
  job.draws = ESP_ROOM(context, double, count);
  job.places = ESP_NEW(context, int32_t, count);
  if (!places.next || !job.places) return NULL;
  esp_touch_pages(context, job.draws, count * (int64_t)sizeof *job.draws);
  esp_parallel_rows(context, count, ROWS_PER_TASK, 1, draw_uniforms, &job);
  job.shuffled = esp_order(context, job.draws, count).indices;
  if (!job.shuffled) return NULL;
  if (job.strata) esp_parallel_rows(context, count, ROWS_PER_TASK, 1, gather_strata, &job);
  for (int32_t i = 0; i < count; i++) job.places[i] = places.next[job.places[i]]++;
  esp_parallel_rows(context, count, ROWS_PER_TASK, 1, mark_rows, &job);
  esp_release_to(context, mark);
  return esp_ok(context) ? held : NULL;
}
