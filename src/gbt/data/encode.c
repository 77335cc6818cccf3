// Turns values into codes. Training and prediction both go through here, so they route rows alike.
#include "base/threads.h"
#include "gbt/data/edges.h"

enum { BATCH = GBT_EDGE_BATCH, ROWS_PER_TASK = 1 << 16, VALUES_BETWEEN_POLLS = 1 << 22 };
enum { PREFETCHED_AHEAD = 8 * BATCH };

typedef struct {
  const gbt_predictors *table;
  const gbt_layout *layout;
  const gbt_codes *data;
  esp_simd simd;
  int64_t tasks_per_column;
} encode_job;

// The codes of up to BATCH stored values. A level out of range counts as missing.
static void encode_batch(const encode_job *job, int32_t index, const gbt_edge_index *cuts,
                         int64_t first, int32_t count, uint32_t *codes) {
  const gbt_feature *feature = &job->layout->features[index];
  const gbt_column *column = &job->table->columns[index];
  double converted[BATCH];
  if (feature->categorical && !column->reals) {
    const int32_t *levels = column->integers + first, bins = feature->bins;
#pragma omp simd
    for (int32_t i = 0; i < count; i++)
      codes[i] = ((levels[i] >= 1) & (levels[i] < bins)) ? (uint32_t)levels[i] : 0;
    return;
  }
  if (!column->reals) {
    for (int32_t i = 0; i < count; i++) converted[i] = gbt_stored_value(column, first + i);
  }
  const double *values = column->reals ? column->reals + first : converted;
  if (feature->categorical) {
    for (int32_t i = 0; i < count; i++) {
      codes[i] = values[i] >= 1 && values[i] < feature->bins ? (uint32_t)values[i] : 0;
    }
  } else {
    gbt_search_edges(job->simd, cuts, values, count, codes);
  }
}

static int64_t first_stored_from(const gbt_column *column, int64_t row) {
  return column->sparse ? gbt_lower_bound(column->rows, (int32_t)column->stored, (int32_t)row)
                        : row;
}

// The processor's own prefetching stops at each page of 4 KB. Unless it is inlined, gcc drops a
// function that only prefetches.
ESP_INLINE void prefetch_batch(const gbt_column *column, int64_t first) {
  if (first + BATCH > column->stored) return;
  const char *batch = column->reals ? (const char *)(column->reals + first)
                                    : (const char *)(column->integers + first);
  const size_t bytes = BATCH * (column->reals ? sizeof(double) : sizeof(int32_t));
  for (size_t line = 0; line < bytes; line += 64) __builtin_prefetch(batch + line);
}

// Vector loops read past the last row, and gbt_data() saves these bytes.
static void clear_padding(uint8_t *codes, int32_t width, const gbt_codes *data) {
  memset(codes + width * data->rows, 0, (size_t)(width * (data->stride - data->rows)));
}

ESP_INLINE void put_batch(const uint32_t *codes, int32_t count, int32_t width, uint8_t *out) {
#pragma omp simd
  for (int32_t i = 0; i < count; i++) gbt_put_code(out, width, i, codes[i]);
}

static void encode_dense(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const encode_job *job = data;
  const int32_t index = job->layout->order[task / job->tasks_per_column];
  const gbt_feature feature = job->layout->features[index];
  const gbt_column column = job->table->columns[index];
  const int64_t begin = task % job->tasks_per_column * ROWS_PER_TASK;
  const int64_t end = esp_min(begin + ROWS_PER_TASK, job->table->rows);
  uint8_t *out = job->data->dense + feature.column * job->data->stride;
  uint32_t codes[BATCH] = {0};
  gbt_edge_index cuts;
  gbt_index_edges(job->layout, index, end - begin, &cuts);
  if (end == job->table->rows) clear_padding(out, feature.width, job->data);
  if (column.sparse) {
    const double zero = 0;
    if (!feature.categorical) gbt_search_edges(job->simd, &cuts, &zero, 1, codes);
    for (int64_t row = begin; row < end; row++) gbt_put_code(out, feature.width, row, codes[0]);
  }
  const int64_t last = first_stored_from(&column, end);
  for (int64_t first = first_stored_from(&column, begin); first < last; first += BATCH) {
    const int32_t count = (int32_t)esp_min(BATCH, last - first);
    prefetch_batch(&column, first + PREFETCHED_AHEAD);
    encode_batch(job, index, &cuts, first, count, codes);
    if (feature.width <= 2 && !column.sparse) {
      feature.width == 1 ? put_batch(codes, count, 1, out + first)
                         : put_batch(codes, count, 2, out + 2 * first);
    } else {
      for (int32_t i = 0; i < count; i++) {
        gbt_put_code(out, feature.width, gbt_stored_row(&column, first + i), codes[i]);
      }
    }
  }
}

// Some sparse features. Each thread takes a part of the rows through all of them in order, so a
// row's entries ascend.
typedef struct {
  const encode_job *encoding;
  const int32_t *features;
  int32_t count;
  int64_t parts;
  int32_t *cursors, *entries;
} entry_job;

static void visit_part(void *data, int64_t part, int32_t thread) {
  (void)thread;
  const entry_job *job = data;
  const encode_job *encoding = job->encoding;
  const int64_t rows = encoding->table->rows;
  const int64_t begin = rows * part / job->parts, end = rows * (part + 1) / job->parts;
  uint32_t codes[BATCH];
  for (int32_t k = 0; k < job->count; k++) {
    const int32_t index = job->features[k];
    const gbt_feature *feature = &encoding->layout->features[index];
    const gbt_column *column = &encoding->table->columns[index];
    const int64_t last = end < rows ? first_stored_from(column, end) : column->stored;
    int64_t first = begin > 0 ? first_stored_from(column, begin) : 0;
    gbt_edge_index cuts;
    gbt_index_edges(encoding->layout, index, last - first, &cuts);
    for (; first < last; first += BATCH) {
      const int32_t count = (int32_t)esp_min(BATCH, last - first);
      encode_batch(encoding, index, &cuts, first, count, codes);
      for (int32_t i = 0; i < count; i++) {
        if ((int32_t)codes[i] == feature->zero_bin) continue;
        const int32_t at = job->cursors[gbt_stored_row(column, first + i)]++;
        if (job->entries) job->entries[at] = feature->first_bin + (int32_t)codes[i];
      }
    }
  }
}

// Advances cursors[row] once for each entry, and writes the entries there if there is room for
// them.
static bool visit_entries(esp_context *context, const encode_job *encoding, int32_t *cursors,
                          int32_t *entries) {
  const gbt_layout *layout = encoding->layout;
  const int32_t *next = layout->order + layout->narrow + layout->wide;
  const int32_t *const end = next + layout->sparse;
  while (next < end) {
    entry_job job = {
        .encoding = encoding, .features = next, .cursors = cursors, .entries = entries};
    int64_t values = 0;
    for (; next < end && values < VALUES_BETWEEN_POLLS; job.count++) {
      values += encoding->table->columns[*next++].stored;
    }
    // Every part visits every column, so more parts help only where the columns are long enough.
    const double work = 5.0 * (double)values;
    job.parts = esp_min(esp_threads_for(context, work), 1 + values / job.count);
    esp_parallel(context, job.parts, work, visit_part, &job);
    if (next < end && !esp_poll(context, ESP_NO_PROGRESS)) break;
  }
  return esp_ok(context);
}

bool gbt_count_entries(esp_context *context, const gbt_predictors *table, const gbt_layout *layout,
                       int32_t *row_starts) {
  const encode_job job = {.table = table, .layout = layout, .simd = context->simd};
  if (!visit_entries(context, &job, row_starts + 1, NULL)) return false;
  for (int64_t row = 0; row < table->rows; row++) {
    if (__builtin_add_overflow(row_starts[row], row_starts[row + 1], &row_starts[row + 1])) {
      return esp_fail(context, ESP_ERROR_INPUT, "Sparse columns hold more than 2^31 - 1 values.");
    }
  }
  return true;
}

bool gbt_encode(esp_context *context, const gbt_predictors *table, const gbt_layout *layout,
                const gbt_codes *data) {
  const int64_t tasks = esp_max(1, esp_ceil_div(table->rows, ROWS_PER_TASK));
  encode_job job = {table, layout, data, context->simd, tasks};
  const int64_t end = layout->row_bytes * data->stride;
  memset(data->dense + end, 0, (size_t)(gbt_dense_bytes(layout, data->rows) - end));
  esp_parallel_polled(context, (layout->narrow + layout->wide) * job.tasks_per_column,
                      3.0 * (double)esp_min(table->rows, ROWS_PER_TASK), encode_dense, &job);
  if (layout->sparse == 0) return esp_ok(context);
  const esp_resource *mark = esp_mark(context);
  int32_t *cursors = ESP_NEW(context, int32_t, table->rows);
  if (!cursors) return false;
  memcpy(cursors, data->row_starts, (size_t)table->rows * sizeof *cursors);
  visit_entries(context, &job, cursors, data->entries);
  esp_release_to(context, mark);
  return esp_ok(context);
}
