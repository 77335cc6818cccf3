// Every regression works from the correlation matrix, so none passes over the rows and none depends
// on a column's unit. The matrix is first put in causal sequence, lagged columns first. A
// variable's regressors are then all those before it, and one Cholesky factor serves them all.
#include "lingam/edges.h"

#include "base/threads.h"
#include "lingam/lasso.h"

typedef struct {
  const lingam_batch *batch;
  const lingam_method *method;
  const int32_t *orders;
  int32_t groups, p, columns;
  double *coefficients, *intercepts;
  // By table.
  double *sequenced;
  lingam_factor *whole;
  int32_t first_row; // of the part of `whole` being built
  // By thread.
  lingam_factor *factors;
  double *scratch;
  bool *kept, *endless;
} edge_job;

enum { SCRATCH_VECTORS = LINGAM_LASSO_VECTORS + 2 };

static int32_t column_at(const edge_job *job, int64_t table, int32_t position) {
  const int32_t lagged = job->columns - job->p;
  if (position < lagged) return job->p + position;
  return job->orders[table / job->groups * job->p + position - lagged];
}

static double *sequenced_row(const edge_job *job, int64_t table, int32_t position) {
  return job->sequenced + (table * job->columns + position) * job->columns;
}

static void factor_rows(void *data, int64_t table, int32_t thread) {
  (void)thread;
  const edge_job *job = data;
  if (!lingam_sound(job->batch, job->groups, table / job->groups)) return;
  const int32_t end = (int32_t)esp_min(job->first_row + LINGAM_FACTOR_ROWS, job->columns);
  for (int32_t i = job->first_row; i < end; i++) {
    const double *from =
        job->batch->correlations + (table * job->columns + column_at(job, table, i)) * job->columns;
    double *row = sequenced_row(job, table, i);
    for (int32_t j = 0; j < job->columns; j++) row[j] = from[column_at(job, table, j)];
    lingam_factor_append(&job->whole[table], i, row);
  }
}

// Least squares on the kept regressors. Writes a slope for each position before the outcome, and
// returns the variance left.
static double regress(const edge_job *job, int64_t table, int32_t outcome, const bool *kept,
                      lingam_factor *factor, double *slopes, double *packed) {
  const lingam_factor *whole = &job->whole[table];
  int32_t shared = 0;
  while (shared < outcome && kept[shared]) shared++;
  if (shared == outcome) return lingam_factor_slopes(whole, outcome, slopes);
  lingam_factor_copy(factor, whole, shared);
  for (int32_t j = shared; j <= outcome; j++) {
    if (j == outcome || kept[j]) lingam_factor_append(factor, j, sequenced_row(job, table, j));
  }
  const double variance = lingam_factor_slopes(factor, factor->size - 1, packed);
  for (int32_t j = 0, k = 0; j < outcome; j++) slopes[j] = kept[j] ? packed[k++] : 0;
  return variance;
}

static void fit_variable(void *data, int64_t index, int32_t thread) {
  const edge_job *job = data;
  const int64_t table = index / job->p, p = job->p, columns = job->columns;
  if (!lingam_sound(job->batch, job->groups, table / job->groups)) return;
  // The longest regressions go first, which evens out the threads.
  const int32_t outcome = (int32_t)(columns - 1 - index % p);
  const int32_t variable = column_at(job, table, outcome), *prior = job->method->prior;
  double *slopes = job->scratch + thread * columns * SCRATCH_VECTORS, *packed = slopes + columns;
  bool *kept = job->kept + thread * columns;
  lingam_factor *factor = &job->factors[thread];

  int32_t allowed = 0;
  for (int32_t j = 0; j < outcome; j++) {
    const int32_t column = column_at(job, table, j);
    kept[j] = !prior || column >= p || prior[column * p + variable] != 0;
    allowed += kept[j];
  }
  const double variance = regress(job, table, outcome, kept, factor, slopes, packed);
  if (job->method->edges == LINGAM_ADAPTIVE_LASSO) {
    const lingam_regression regression = {.correlations = sequenced_row(job, table, 0),
                                          .columns = job->columns,
                                          .outcome = outcome,
                                          .rows = job->batch->engine.tables[table].rows,
                                          .regressors = allowed,
                                          .slopes = slopes,
                                          .variance = variance};
    if (!lingam_lasso(&regression, factor, packed + columns, kept)) job->endless[thread] = true;
    regress(job, table, outcome, kept, factor, slopes, packed);
  }

  const lingam_moments *moments = job->batch->moments + table * columns;
  double intercept = moments[variable].mean;
  for (int32_t j = 0; j < outcome; j++) {
    if (!kept[j]) continue;
    const int32_t column = column_at(job, table, j);
    const double slope = slopes[j] * (moments[variable].deviation / moments[column].deviation);
    job->coefficients[(table * columns + column) * p + variable] = slope;
    intercept -= slope * moments[column].mean;
  }
  job->intercepts[table * p + variable] = intercept;
}

bool lingam_edges(const lingam_batch *batch, int32_t groups, const lingam_method *method,
                  const int32_t *orders, double *coefficients, double *intercepts) {
  esp_context *context = batch->engine.context;
  const esp_resource *mark = esp_mark(context);
  const int64_t tables = batch->engine.table_count, threads = context->threads;
  const int32_t columns = batch->engine.columns;
  edge_job job = {.batch = batch,
                  .method = method,
                  .orders = orders,
                  .groups = groups,
                  .p = batch->variables,
                  .columns = columns,
                  .coefficients = coefficients,
                  .intercepts = intercepts,
                  .sequenced = ESP_NEW(context, double, (tables * columns * columns)),
                  .whole = lingam_factors_new(context, tables, columns),
                  .factors = lingam_factors_new(context, threads, columns),
                  .scratch = ESP_NEW(context, double, (threads * columns * SCRATCH_VECTORS)),
                  .kept = ESP_NEW(context, bool, (threads * columns)),
                  .endless = ESP_NEW(context, bool, threads)};
  const double square = (double)columns * columns;
  for (; job.first_row < columns && esp_poll(context, ESP_NO_PROGRESS);
       job.first_row += LINGAM_FACTOR_ROWS) {
    esp_parallel_polled(context, tables, LINGAM_FACTOR_ROWS * square, factor_rows, &job);
  }
  esp_parallel_polled(context, tables * job.p, square * (20 + 0.25 * columns), fit_variable, &job);
  for (int64_t thread = 0; thread < threads && esp_ok(context); thread++) {
    if (!job.endless[thread]) continue;
    esp_fail(context, ESP_ERROR_INTERNAL, "A lasso path did not end. Use `edges = \"ols\"`.");
  }
  esp_release_to(context, mark);
  return esp_ok(context);
}
