// A column with at most max_bin distinct values gets a bin for each, however rare. Any other gets
// bins of equal weight in a sample, which takes one row from each run of `stride` rows and so
// depends on row numbers alone. A value that fills a bin by itself, such as the zero of a mostly
// zero column, is kept apart from its neighbours.
//
// A row counts as its weight in fixed point. The unit is a power of two, so whole-number weights
// give exactly the cuts of repeated rows.
#include "gbt/data/cuts.h"

#include "base/fixed.h"
#include "base/random.h"
#include "base/sort.h"
#include "base/threads.h"
#include "gbt/data/ranks.h"
#include "gbt/data/weights.h"

enum { LEAST_SAMPLE = 1 << 16, SAMPLE_PER_BIN = 16, WEIGHT_BITS = 31, ROUNDING_BITS = 23 };

// A smaller sample is quicker to sort than to spread over buckets.
enum { LEAST_RANKED = GBT_RANK_BUCKETS / 2 };

enum { ROWS_PER_PART = 1 << 18 };

// No number has this key.
static const uint64_t VACANT = 0;

typedef struct {
  uint64_t *keys, *spare;
  gbt_value_counts counted;
} workspace;

typedef struct {
  const gbt_predictors *table;
  const int32_t *categorical;
  const double *weights;
  int32_t max_bin;
  int64_t first_row; // in the whole table, if this is a shard
  int64_t weighted_rows, stride, sample_size;
  int32_t *sample;
  bool weighs;          // whether the rows of the sample may differ in weight
  int32_t weight_unit;  // as a power of two
  int64_t sample_count; // of all its rows
  workspace *workspaces;
  int64_t parts;       // in which threads share a long dense column; 0 if they do not
  double *part_values; // for each column and part: max_bin + 1 distinct ones, or NaN for fewer
  gbt_cuts *cuts;
  gbt_value_counts *columns_counted;
  bool sampled;
  esp_simd simd;
} cut_job;

static bool has_weight(const cut_job *job, int64_t row) {
  return !job->weights || job->weights[row] > 0;
}

// The row that is drawn from the same run as `row`. It may lie outside a shard.
static int64_t sampled_row(const cut_job *job, int64_t row) {
  const int64_t run = (job->first_row + row) / job->stride;
  return run * job->stride + esp_below(esp_random(0, (uint64_t)run), (uint32_t)job->stride) -
         job->first_row;
}

// Adding zero turns -0 into 0.
static uint64_t key_of(double value) {
  return esp_sort_key(value + 0.0);
}

static int64_t hash_slots(int64_t values) {
  int64_t slots = 16;
  while (slots < 8 * values) slots *= 2;
  return slots;
}

typedef struct {
  uint64_t *slots, *members;
  uint64_t mask;
  int64_t count;
} key_set;

static inline void insert(key_set *set, uint64_t key) {
  // One multiplication mixes enough for a set that is at most an eighth full.
  uint64_t slot = ((key ^ key >> 32) * 0x9e3779b97f4a7c15U >> 32) & set->mask;
  while (set->slots[slot] != key) {
    if (set->slots[slot] == VACANT) {
      set->slots[slot] = set->members[set->count++] = key;
      return;
    }
    slot = (slot + 1) & set->mask;
  }
}

// Lists the distinct values of some stored ones, but gives up once there are more than max_bin.
static int64_t list_between(const cut_job *job, gbt_column column, const double *weights,
                            int64_t begin, int64_t end, const workspace *work) {
  const int64_t slots = hash_slots(esp_min(job->max_bin, column.stored) + 2), most = job->max_bin;
  key_set set = {work->spare, work->keys, (uint64_t)slots - 1, 0};
  memset(set.slots, 0, (size_t)slots * sizeof *set.slots);
  int64_t seen = 0;
  for (int64_t i = begin; i < end && set.count <= most; i++) {
    if (weights && !(weights[gbt_stored_row(&column, i)] > 0)) continue;
    seen++;
    const double value = gbt_stored_value(&column, i);
    if (!isnan(value)) insert(&set, key_of(value));
  }
  if (column.sparse && seen < job->weighted_rows) insert(&set, key_of(0));
  return set.count;
}

// A column of few values is read to its end, which would keep one thread long after the others.
static void list_part(void *data, int64_t task, int32_t thread) {
  const cut_job *job = data;
  const int64_t index = task / job->parts, part = task % job->parts, rows = job->table->rows;
  const gbt_column column = job->table->columns[index];
  if (job->categorical[index] || column.sparse) return;
  const workspace *work = &job->workspaces[thread];
  const int64_t count = list_between(job, column, job->weights, rows * part / job->parts,
                                     rows * (part + 1) / job->parts, work);
  double *values = job->part_values + task * (job->max_bin + 1);
  for (int64_t i = 0; i <= job->max_bin; i++)
    values[i] = i < count ? esp_sort_value(work->keys[i]) : (double)NAN;
}

static int64_t list_distinct(const cut_job *job, int64_t index, const workspace *work) {
  const gbt_column column = job->table->columns[index];
  if (!job->part_values || column.sparse)
    return list_between(job, column, job->weights, 0, column.stored, work);
  const int64_t count = job->parts * (job->max_bin + 1);
  const gbt_column listed = {.reals = job->part_values, .stored = count};
  return list_between(job, listed, NULL, index * count, (index + 1) * count, work);
}

static int64_t count_of_row(const cut_job *job, int64_t row) {
  return job->weighs ? esp_fixed_weight(job->weights[row], job->weight_unit) : 1;
}

// A dense column is visited at the rows of the sample, and a sparse one at its stored values.
static int64_t candidates(const cut_job *job, const gbt_column *column) {
  return column->sparse ? column->stored : job->sample_size;
}

// Where candidate `i` is stored in the column, or -1 if it is not in the sample.
ESP_INLINE int64_t sampled_index(const cut_job *job, const gbt_column *column, int64_t i) {
  if (!column->sparse) return job->sample[i];
  const int64_t row = gbt_stored_row(column, i);
  return sampled_row(job, row) == row && has_weight(job, row) ? i : -1;
}

// Returns how many keys it lists. One key stands for all the zeros that are not stored.
static int64_t list_sample(const cut_job *job, const gbt_column *column, uint64_t *restrict keys) {
  int64_t count = 0, seen = 0;
  for (int64_t i = 0; i < candidates(job, column); i++) {
    const int64_t index = sampled_index(job, column, i);
    if (index < 0) continue;
    seen++;
    const double value = gbt_stored_value(column, index);
    if (!isnan(value)) keys[count++] = key_of(value);
  }
  if (seen < job->sample_size) keys[count++] = key_of(0);
  return count;
}

static void count_sorted_keys(const uint64_t *keys, int64_t count, gbt_value_counts *counted) {
  counted->size = 0;
  for (int64_t i = 0; i < count; i++) {
    if (i == 0 || keys[i] != keys[i - 1]) {
      counted->values[counted->size] = esp_sort_value(keys[i]);
      counted->counts[counted->size++] = 0;
    }
    counted->counts[counted->size - 1]++;
  }
}

static void count_keys(const workspace *work, int64_t count, gbt_value_counts *counted) {
  esp_sort_keys(work->keys, work->spare, count);
  count_sorted_keys(work->keys, count, counted);
}

// The count of a value that is among those `counted`.
static int64_t *find_count(const gbt_value_counts *counted, double value) {
  int64_t first = 0;
  for (int64_t size = counted->size; size > 1; size -= size / 2)
    first += counted->values[first + size / 2] <= value ? size / 2 : 0;
  return &counted->counts[first];
}

static void count_sample(const cut_job *job, const gbt_column *column, const workspace *work,
                         gbt_value_counts *counted) {
  count_keys(work, list_sample(job, column, work->keys), counted);
  if (!job->weighs && !column->sparse) return;
  memset(counted->counts, 0, (size_t)counted->size * sizeof *counted->counts);
  int64_t not_stored = job->sample_count;
  for (int64_t i = 0; i < candidates(job, column); i++) {
    const int64_t index = sampled_index(job, column, i);
    if (index < 0) continue;
    const int64_t count = count_of_row(job, gbt_stored_row(column, index));
    const double value = gbt_stored_value(column, index);
    not_stored -= count;
    if (!isnan(value)) *find_count(counted, value) += count;
  }
  if (not_stored > 0) *find_count(counted, 0) += not_stored;
}

// Halfway if a double lies there; otherwise, as next to an infinity, the lower value.
static double cut_between(double lower, double upper) {
  const double middle = lower / 2 + upper / 2;
  return lower <= middle && middle < upper ? middle : lower;
}

// The count that fills one of `bins`. It is lowered by the most that rounding takes from the
// weights, so that a bin which they fill exactly is full in any unit.
static int64_t share_of(int64_t total, int64_t bins) {
  const int64_t share = esp_ceil_div(total, bins);
  return share - (share >> ROUNDING_BITS);
}

// The values that do not fill a bin alone, and the bins that are left for them.
typedef struct {
  int64_t total, bins, heavy_count;
} light_values;

static light_values find_light_values(const int64_t *counts, int64_t distinct, int64_t total,
                                      int32_t max_bin) {
  light_values light = {total, max_bin, 0};
  for (int64_t earlier_bins = 0; light.bins != earlier_bins && light.bins > 0;) {
    earlier_bins = light.bins;
    light = (light_values){0, max_bin, share_of(light.total, light.bins)};
    for (int64_t i = 0; i < distinct; i++) {
      if (counts[i] >= light.heavy_count) {
        light.bins--;
      } else {
        light.total += counts[i];
      }
    }
  }
  return light;
}

static bool fills_a_bin(int64_t count, const light_values *light) {
  return light->bins > 0 && count >= share_of(light->total, light->bins);
}

void gbt_place_cuts(const gbt_value_counts *counted, int32_t max_bin, gbt_cuts *cuts) {
  const int64_t distinct = counted->size;
  const int64_t *counts = counted->counts;
  int64_t total = 0;
  for (int64_t i = 0; i < distinct; i++) total += counts[i];
  // With a bin for every value, all are heavy.
  light_values light = {0, 0, 0};
  if (distinct > max_bin) light = find_light_values(counts, distinct, total, max_bin);
  int64_t filled = 0;
  for (int64_t i = 0; i + 1 < distinct && cuts->count < max_bin - 1; i++) {
    if (counts[i] < light.heavy_count) {
      filled += counts[i];
      const bool precedes_heavy = light.bins > 0 && counts[i + 1] >= light.heavy_count;
      if (!precedes_heavy && !fills_a_bin(filled, &light)) continue;
      light.bins--;
    }
    light.total -= filled;
    filled = 0;
    cuts->values[cuts->count++] = cut_between(counted->values[i], counted->values[i + 1]);
  }
}

// What gbt_place_cuts() does for `count` rows of equal weight, if no value fills a bin. It reads
// only the keys around each cut.
static void place_light_cuts(gbt_ranked_keys *ranked, int32_t count, int32_t max_bin,
                             gbt_cuts *cuts) {
  for (int32_t next = 0; cuts->count < max_bin - 1;) {
    next += (int32_t)share_of(count - next, max_bin - cuts->count);
    const uint64_t last = gbt_key_at(ranked, next - 1);
    while (next < count && gbt_key_at(ranked, next) == last) next++;
    if (next == count) return;
    cuts->values[cuts->count++] =
        cut_between(esp_sort_value(last), esp_sort_value(gbt_key_at(ranked, next)));
  }
}

// For a dense column whose rows weigh the same.
static void cut_by_ranks(const cut_job *job, const gbt_column *column, workspace *work,
                         gbt_cuts *cuts) {
  const int32_t count = (int32_t)list_sample(job, column, work->keys);
  if (count == 0) return;
  gbt_ranked_keys ranked;
  gbt_rank_keys(job->simd, work->keys, work->spare, count, &ranked);
  if (gbt_any_key_repeats(&ranked, (int32_t)share_of(count, job->max_bin))) {
    gbt_sort_ranked_keys(&ranked);
    count_sorted_keys(ranked.keys, count, &work->counted);
    gbt_place_cuts(&work->counted, job->max_bin, cuts);
  } else {
    place_light_cuts(&ranked, count, job->max_bin, cuts);
  }
}

static void cut_column(void *data, int64_t index, int32_t thread) {
  const cut_job *job = data;
  if (job->categorical[index]) return;
  const gbt_column *column = &job->table->columns[index];
  workspace *work = &job->workspaces[thread];
  const int64_t distinct = list_distinct(job, index, work);
  if (distinct <= job->max_bin) {
    count_keys(work, distinct, &work->counted);
  } else if (job->weighs || column->sparse || job->sample_size < LEAST_RANKED) {
    count_sample(job, column, work, &work->counted);
  } else {
    cut_by_ranks(job, column, work, &job->cuts[index]);
    return;
  }
  gbt_place_cuts(&work->counted, job->max_bin, &job->cuts[index]);
}

static void count_column(void *data, int64_t index, int32_t thread) {
  const cut_job *job = data;
  const gbt_column *column = &job->table->columns[index];
  const workspace *work = &job->workspaces[thread];
  if (job->sampled) {
    count_sample(job, column, work, &job->columns_counted[index]);
  } else {
    count_keys(work, list_distinct(job, index, work), &job->columns_counted[index]);
  }
}

static gbt_value_counts room_for_counts(esp_context *context, int64_t size) {
  return (gbt_value_counts){ESP_ROOM(context, double, size), ESP_ROOM(context, int64_t, size), 0};
}

// Draws the sample and makes the workspaces.
static bool prepare(esp_context *context, cut_job *job, gbt_shard_place place) {
  const int64_t rows = job->table->rows;
  const int64_t wanted = esp_max(LEAST_SAMPLE, (int64_t)SAMPLE_PER_BIN * job->max_bin);
  job->simd = context->simd;
  job->stride = esp_max(1, esp_ceil_div(place.weighted_rows, wanted));
  job->weight_unit =
      (int32_t)esp_max((int32_t)esp_exponent(place.heaviest) - 1022 - WEIGHT_BITS, -1022);
  job->sample = ESP_NEW(context, int32_t, esp_ceil_div(rows, job->stride) + 1);
  for (int64_t start = -(job->first_row % job->stride); job->sample && start < rows;
       start += job->stride) {
    const int64_t row = sampled_row(job, start);
    if (row < 0 || row >= rows || !has_weight(job, row)) continue;
    job->sample[job->sample_size++] = (int32_t)row;
    job->sample_count += count_of_row(job, row);
  }
  const int64_t size = esp_max(job->sample_size, hash_slots(esp_min(job->max_bin, rows) + 2));
  job->workspaces = ESP_NEW(context, workspace, context->threads);
  for (int32_t t = 0; job->workspaces && t < context->threads; t++) {
    job->workspaces[t] =
        (workspace){ESP_ROOM(context, uint64_t, size), ESP_ROOM(context, uint64_t, size),
                    room_for_counts(context, size)};
  }
  return esp_ok(context);
}

gbt_value_counts *gbt_count_values(esp_context *context, const gbt_predictors *table,
                                   int32_t columns, const double *weights, int32_t max_bin,
                                   gbt_shard_place place, bool sampled) {
  cut_job job = {.table = table,
                 .weights = weights,
                 .max_bin = max_bin,
                 .first_row = place.first_row,
                 .weighs = weights != NULL,
                 .sampled = sampled};
  job.weighted_rows = gbt_summarise_weights(weights, table->rows).weighted_rows;
  job.columns_counted = ESP_NEW(context, gbt_value_counts, columns);
  if (!prepare(context, &job, place)) return NULL;
  const int64_t most = sampled ? job.sample_size : max_bin + 1;
  for (int32_t j = 0; j < columns; j++) {
    job.columns_counted[j] = room_for_counts(context, esp_min(most, table->columns[j].stored) + 1);
  }
  const bool done =
      esp_parallel_polled(context, columns, 20.0 * (double)job.sample_size, count_column, &job);
  return done ? job.columns_counted : NULL;
}

gbt_cuts *gbt_find_cuts(esp_context *context, const gbt_predictors *table, int32_t columns,
                        const int32_t *categorical, const double *weights, int32_t max_bin) {
  cut_job job = {
      .table = table, .categorical = categorical, .weights = weights, .max_bin = max_bin};
  job.cuts = ESP_NEW(context, gbt_cuts, columns);
  int64_t room = 0, stored = 0;
  for (int32_t j = 0; j < columns; j++) {
    room += esp_min(max_bin, table->columns[j].stored);
    stored += table->columns[j].stored;
  }
  double *values = ESP_NEW(context, double, room);
  for (int32_t j = 0; values && j < columns; j++) {
    job.cuts[j].values = values;
    values += esp_min(max_bin, table->columns[j].stored);
  }

  const esp_resource *mark = esp_mark(context);
  const gbt_weight_summary summary = gbt_summarise_weights(weights, table->rows);
  job.weighted_rows = summary.weighted_rows;
  job.weighs = summary.least != summary.greatest;
  const gbt_shard_place whole = {0, job.weighted_rows, summary.greatest};
  if (!prepare(context, &job, whole)) return NULL;
  const double work = 2.0 * (double)stored / columns + 20.0 * (double)job.sample_size;
  job.parts = table->rows / esp_max(ROWS_PER_PART, 64 * (max_bin + (int64_t)1));
  if (job.parts > 0)
    job.part_values = ESP_ROOM(context, double, columns *job.parts *(max_bin + (int64_t)1));
  esp_parallel_polled(context, columns * job.parts, ROWS_PER_PART, list_part, &job);
  esp_parallel_polled(context, columns, work, cut_column, &job);
  esp_release_to(context, mark);
  return esp_ok(context) ? job.cuts : NULL;
}
