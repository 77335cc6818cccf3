// Learning derived columns (gbt/derive.h), a thread to a column.
#include "gbt/derive.h"

#include "base/sort.h"
#include "base/threads.h"

// For each code of a source.
typedef struct {
  gbt_level_sums *sums;
  double *means;
} level_means;

typedef struct {
  gbt_derived_values values;
  esp_context *context;
  const gbt_table *table;
  gbt_learning learning;
  double **row_values; // for each column that is looked up
  level_means *within; // for each column of that kind
  uint64_t *keys;      // two arrays of rows for each thread
} cpu_values;

// Sorting by key and row brings the rows of each level together.
static void learn_levels(const gbt_learning *learning, int32_t index, uint64_t *sorted,
                         double *row_values) {
  gbt_derived *column = &learning->columns[index];
  const int64_t rows = learning->codes.rows;
  const int32_t folds = learning->folds;
  for (int64_t row = 0; row < rows; row++)
    sorted[row] = (uint64_t)gbt_level_key(column, &learning->codes, row) << 32 | (uint64_t)row;
  esp_sort_keys(sorted, sorted + rows, rows);
  for (int64_t begin = 0, end = 0; begin < rows; begin = end) {
    const uint64_t key = sorted[begin] >> 32;
    gbt_level_sums by_fold[GBT_MOST_INNER_FOLDS + 1] = {{0, 0, 0}};
    for (; end < rows && sorted[end] >> 32 == key; end++) {
      const gbt_level_term term = gbt_column_term(learning, index, (uint32_t)sorted[end]);
      gbt_add_level_term(&by_fold[term.fold], term);
    }
    double values[GBT_MOST_INNER_FOLDS + 1] = {0};
    for (int32_t fold = 0; fold <= folds; fold++) {
      if (fold == folds || by_fold[fold].rows > 0)
        values[fold] = gbt_level_value(learning, index, by_fold, fold);
    }
    for (int64_t i = begin; i < end; i++)
      row_values[(uint32_t)sorted[i]] = values[gbt_inner_fold(learning, (uint32_t)sorted[i])];
    if (values[folds] == 0) continue;
    ((double *)column->keys)[column->key_count] = (double)key;
    ((double *)column->values)[column->key_count++] = values[folds];
  }
}

// The levels are the codes of one source, so they need no sorting.
static void learn_within(const gbt_learning *learning, int32_t index, level_means levels) {
  gbt_derived *column = &learning->columns[index];
  const int32_t count = learning->codes.features[column->sources[1]].bins;
  gbt_level_sums all = {0, 0, 0};
  for (int64_t row = 0; row < learning->codes.rows; row++) {
    const gbt_level_term term = gbt_column_term(learning, index, row);
    if (term.fold == learning->folds) continue;
    gbt_add_level_term(&levels.sums[gbt_level_key(column, &learning->codes, row)], term);
    gbt_add_level_term(&all, term);
  }
  for (int32_t level = 0; level < count; level++)
    levels.means[level] = gbt_weighted_mean(levels.sums[level].rows > 0 ? levels.sums[level] : all);
  column->operands[1] = levels.means;
}

static void learn_column(void *data, int64_t index, int32_t thread) {
  const cpu_values *own = data;
  const gbt_learning *learning = &own->learning;
  if (gbt_is_looked_up(&learning->columns[index])) {
    learn_levels(learning, (int32_t)index, own->keys + 2 * learning->codes.rows * thread,
                 own->row_values[index]);
  } else if (learning->columns[index].kind == GBT_WITHIN) {
    learn_within(learning, (int32_t)index, own->within[index]);
  }
}

typedef struct {
  const cpu_values *own;
  const int32_t *rows;
  int32_t count;
  double *to;
} read_job;

static void read_column(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const read_job *job = data;
  const gbt_learning *learning = &job->own->learning;
  const double *stored = job->own->row_values[index];
  for (int32_t i = 0; i < job->count; i++) {
    job->to[index * job->count + i] =
        stored ? stored[job->rows[i]]
               : gbt_computed_value(&learning->columns[index], &learning->codes, job->rows[i]);
  }
}

static bool read_rows(gbt_derived_values *values, const int32_t *rows, int32_t count, double *to) {
  const cpu_values *own = (cpu_values *)values;
  read_job job = {own, rows, count, to};
  return esp_parallel_polled(own->context, own->learning.count, 5.0 * count, read_column, &job);
}

static bool encode(gbt_derived_values *values, const gbt_table *to) {
  const cpu_values *own = (cpu_values *)values;
  return gbt_extend_table(own->context, own->table, own->learning.columns,
                          (const double *const *)own->row_values, to);
}

gbt_derived_values *gbt_cpu_learn_derived(esp_context *context, const gbt_table *table,
                                          const gbt_learning *learning) {
  const int64_t rows = table->codes.rows;
  cpu_values *own = ESP_NEW(context, cpu_values, 1);
  double **row_values = ESP_NEW(context, double *, learning->count);
  level_means *within = ESP_NEW(context, level_means, learning->count);
  uint64_t *keys = ESP_ROOM(context, uint64_t, 2 * rows * context->threads);
  if (!keys) return NULL;
  *own = (cpu_values){{read_rows, encode}, context, table, *learning, row_values, within, keys};
  for (int32_t j = 0; j < learning->count; j++) {
    gbt_derived *column = &learning->columns[j];
    if (gbt_is_looked_up(column)) {
      row_values[j] = ESP_ROOM(context, double, rows);
      column->keys = ESP_ROOM(context, double, rows);
      column->values = ESP_ROOM(context, double, rows);
      column->key_count = 0;
    } else if (column->kind == GBT_WITHIN) {
      const int32_t levels = table->layout.features[column->sources[1]].bins;
      within[j].sums = ESP_NEW(context, gbt_level_sums, levels);
      within[j].means = ESP_ROOM(context, double, levels);
    }
  }
  const bool learnt =
      esp_parallel_polled(context, learning->count, 30.0 * (double)rows, learn_column, own);
  return learnt ? &own->values : NULL;
}
