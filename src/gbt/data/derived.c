#include "gbt/data/derived.h"

#include "base/threads.h"
#include "gbt/data/edges.h"

enum { ROWS_PER_TASK = 1 << 16 };

// gbt_operand() for `count` rows from `first`.
static void read_operands(const gbt_derived *column, int32_t side, const gbt_codes *codes,
                          int64_t first, int64_t count, double *operands) {
  const int32_t source = column->sources[side];
  if (source == GBT_NONE) {
    memset(operands, 0, (size_t)count * sizeof *operands);
    return;
  }
  const gbt_feature feature = codes->features[source];
  const uint8_t *dense = codes->dense + feature.column * codes->stride;
  for (int64_t i = 0; i < count; i++) {
    operands[i] =
        column->operands[side][feature.width ? gbt_dense_code(dense, feature.width, first + i)
                                             : gbt_sparse_code(codes, source, first + i)];
  }
}

static double look_up(const gbt_derived *column, double key) {
  int64_t at = 0;
  for (int64_t span = column->key_count; span > 1; span -= span / 2)
    at += column->keys[at + span / 2] <= key ? span / 2 : 0;
  return column->key_count > 0 && column->keys[at] == key ? column->values[at] : 0;
}

// For up to GBT_EDGE_BATCH rows from `first`.
static void derive_values(const gbt_derived *column, const gbt_codes *codes, int64_t first,
                          int32_t count, double *values) {
  double second[GBT_EDGE_BATCH];
  read_operands(column, 0, codes, first, count, values);
  read_operands(column, 1, codes, first, count, second);
  for (int32_t i = 0; i < count; i++) {
    values[i] = gbt_is_looked_up(column) ? look_up(column, values[i] + second[i])
                                         : gbt_combine_operands(column->kind, values[i], second[i]);
  }
}

typedef struct {
  const gbt_table *from, *to;
  const gbt_derived *columns;
  const double *const *given;
  esp_simd simd;
  int64_t tasks_per_column;
} extend_job;

static void encode_derived(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const extend_job *job = data;
  const int64_t number = task / job->tasks_per_column;
  const int32_t index = job->from->layout.count + (int32_t)number;
  const gbt_feature feature = job->to->layout.features[index];
  if (feature.width == 0) return;
  const int64_t begin = task % job->tasks_per_column * ROWS_PER_TASK;
  const int64_t end = esp_min(begin + ROWS_PER_TASK, job->to->codes.rows);
  const double *given = job->given ? job->given[number] : NULL;
  uint8_t *out = job->to->codes.dense + feature.column * job->to->codes.stride;
  gbt_edge_index edges;
  gbt_index_edges(&job->to->layout, index, end - begin, &edges);
  for (int64_t first = begin; first < end; first += GBT_EDGE_BATCH) {
    const int32_t count = (int32_t)esp_min(GBT_EDGE_BATCH, end - first);
    double values[GBT_EDGE_BATCH];
    uint32_t codes[GBT_EDGE_BATCH];
    if (!given) derive_values(&job->columns[number], &job->from->codes, first, count, values);
    gbt_search_edges(job->simd, &edges, given ? given + first : values, count, codes);
    for (int32_t i = 0; i < count; i++) gbt_put_code(out, feature.width, first + i, codes[i]);
  }
}

// Sparse features come last in a histogram, so their positions move up by the new bins.
void gbt_copy_codes(const gbt_table *from, const gbt_table *to) {
  const gbt_codes *old = &from->codes;
  for (int32_t k = 0; k < from->layout.narrow + from->layout.wide; k++) {
    const int32_t j = from->layout.order[k];
    memcpy(to->codes.dense + to->layout.features[j].column * old->stride,
           old->dense + old->features[j].column * old->stride,
           (size_t)(old->features[j].width * old->rows));
  }
  if (from->layout.sparse == 0) return;
  memcpy(to->codes.row_starts, old->row_starts, (size_t)(old->rows + 1) * sizeof *old->row_starts);
  for (int64_t i = 0; i < old->row_starts[old->rows]; i++)
    to->codes.entries[i] = old->entries[i] + to->layout.bins - from->layout.bins;
}

bool gbt_extend_table(esp_context *context, const gbt_table *from, const gbt_derived *columns,
                      const double *const *given, const gbt_table *to) {
  const int64_t rows = from->codes.rows;
  extend_job job = {from, to, columns, given, context->simd, esp_ceil_div(rows, ROWS_PER_TASK)};
  memset(to->codes.dense, 0, (size_t)gbt_dense_bytes(&to->layout, rows));
  gbt_copy_codes(from, to);
  return esp_parallel_polled(context,
                             (to->layout.count - from->layout.count) * job.tasks_per_column,
                             10.0 * (double)esp_min(rows, ROWS_PER_TASK), encode_derived, &job);
}
