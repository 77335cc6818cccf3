// Every regression works from the correlation matrix, so none passes over the rows and none depends
// on a column's unit. The matrix is first permuted into causal order, lagged columns first. A
// variable's regressors are then all those before it, and one Cholesky factor serves them all. The
// adaptive lasso selects among them, and least squares refits those that it keeps.
#include "lingam/edges/edges.h"

#include "base/threads.h"
#include "lingam/edges/lasso.h"

static const double SECONDS_BETWEEN_POLLS = 0.1;

// A thread's present regression, which it resumes after a poll.
typedef struct {
  int64_t table;
  int32_t outcome; // a position in the permuted matrix
  lingam_factor *factor;
  double *slopes, *packed, *scratch;
  bool *kept;
  lingam_lasso lasso;
  lingam_path_state path;
} worker;

typedef struct {
  const lingam_batch *batch;
  const lingam_method *method;
  const int32_t *orders;
  int32_t groups, p, columns;
  double *coefficients, *intercepts;
  bool refit; // only the regressors that already have a coefficient
  // By table.
  double *permuted;
  lingam_factor *full;
  int32_t first_row; // of the part of `full` being built
  worker *workers;
  int64_t taken, total; // regressions
  double deadline;
} edge_job;

enum { SCRATCH_VECTORS = LINGAM_LASSO_VECTORS + 2 };

static int32_t column_at(const edge_job *job, int64_t table, int32_t position) {
  const int32_t lagged = job->columns - job->p;
  if (position < lagged) return job->p + position;
  return job->orders[table / job->groups * job->p + position - lagged];
}

static double *permuted_row(const edge_job *job, int64_t table, int32_t position) {
  return job->permuted + (table * job->columns + position) * job->columns;
}

static double *coefficient_at(const edge_job *job, int64_t table, int32_t cause, int32_t effect) {
  return job->coefficients + (table * job->columns + cause) * job->p + effect;
}

static void factor_rows(void *data, int64_t table, int32_t thread) {
  (void)thread;
  const edge_job *job = data;
  if (!lingam_problem_valid(job->batch, job->groups, table / job->groups)) return;
  const int32_t end = (int32_t)esp_min(job->first_row + LINGAM_FACTOR_ROWS, job->columns);
  for (int32_t i = job->first_row; i < end; i++) {
    const double *from =
        job->batch->correlations + (table * job->columns + column_at(job, table, i)) * job->columns;
    double *row = permuted_row(job, table, i);
    for (int32_t j = 0; j < job->columns; j++) row[j] = from[column_at(job, table, j)];
    lingam_factor_append(&job->full[table], i, row);
  }
}

// Least squares on the kept regressors. Writes a slope for each position before the outcome, and
// returns the residual variance.
static double regress(const edge_job *job, const worker *own) {
  const int64_t table = own->table;
  const int32_t outcome = own->outcome;
  const bool *kept = own->kept;
  lingam_factor *factor = own->factor;
  const lingam_factor *full = &job->full[table];
  int32_t shared = 0;
  while (shared < outcome && kept[shared]) shared++;
  if (shared == outcome) return lingam_factor_slopes(full, outcome, own->slopes);
  lingam_factor_copy(factor, full, shared);
  for (int32_t j = shared; j <= outcome; j++) {
    if (j == outcome || kept[j]) lingam_factor_append(factor, j, permuted_row(job, table, j));
  }
  const double variance = lingam_factor_slopes(factor, factor->size - 1, own->packed);
  for (int32_t j = 0, k = 0; j < outcome; j++) own->slopes[j] = kept[j] ? own->packed[k++] : 0;
  return variance;
}

static void write_edges(const edge_job *job, const worker *own) {
  const int64_t table = own->table, p = job->p, columns = job->columns;
  const int32_t variable = column_at(job, table, own->outcome);
  const lingam_moments *moments = job->batch->moments + table * columns;
  double intercept = moments[variable].mean;
  for (int32_t j = 0; j < own->outcome; j++) {
    if (!own->kept[j]) continue;
    const int32_t column = column_at(job, table, j);
    const double slope = own->slopes[j] * (moments[variable].deviation / moments[column].deviation);
    *coefficient_at(job, table, column, variable) = slope;
    intercept -= slope * moments[column].mean;
  }
  job->intercepts[table * p + variable] = intercept;
}

static void start_regression(const edge_job *job, worker *own, int64_t index) {
  const int64_t p = job->p, table = own->table = index / p;
  if (!lingam_problem_valid(job->batch, job->groups, table / job->groups)) return;
  // The longest regressions go first, which evens out the threads.
  own->outcome = (int32_t)(job->columns - 1 - index % p);
  const int32_t variable = column_at(job, table, own->outcome), *prior = job->method->prior;
  int32_t allowed = 0;
  for (int32_t j = 0; j < own->outcome; j++) {
    const int32_t column = column_at(job, table, j);
    own->kept[j] = job->refit ? *coefficient_at(job, table, column, variable) != 0
                              : !prior || column >= p || prior[column * p + variable] != 0;
    allowed += own->kept[j];
  }
  const lingam_regression regression = {.correlations = permuted_row(job, table, 0),
                                        .columns = job->columns,
                                        .outcome = own->outcome,
                                        .rows = job->batch->backend.tables[table].rows,
                                        .regressors = allowed,
                                        .slopes = own->slopes,
                                        .variance = regress(job, own)};
  if (job->method->edges == LINGAM_ADAPTIVE_LASSO) {
    own->lasso = lingam_lasso_start(regression, own->factor, own->scratch, own->kept);
    own->path = LINGAM_PATH_RUNNING;
  } else {
    write_edges(job, own);
  }
}

static void follow_path(const edge_job *job, worker *own) {
  own->path = lingam_lasso_step(&own->lasso);
  if (own->path != LINGAM_PATH_ENDED) return;
  regress(job, own);
  write_edges(job, own);
}

static void work_until_deadline(void *data, int64_t index, int32_t thread) {
  (void)thread;
  edge_job *job = data;
  worker own = job->workers[index];
  do {
    if (own.path == LINGAM_PATH_RUNNING) {
      follow_path(job, &own);
      continue;
    }
    const int64_t next = __atomic_fetch_add(&job->taken, 1, __ATOMIC_RELAXED);
    if (next >= job->total) break;
    start_regression(job, &own, next);
  } while (own.path != LINGAM_PATH_STALLED && esp_seconds() < job->deadline);
  job->workers[index] = own;
}

static worker *new_workers(esp_context *context, int64_t count, int32_t columns) {
  worker *workers = ESP_NEW(context, worker, count);
  lingam_factor *factors = lingam_factors_new(context, count, columns);
  double *vectors = ESP_NEW(context, double, (count * columns * SCRATCH_VECTORS));
  bool *kept = ESP_NEW(context, bool, (count * columns));
  for (int64_t k = 0; k < count && esp_ok(context); k++) {
    double *own = vectors + k * columns * SCRATCH_VECTORS;
    workers[k] = (worker){.factor = factors + k,
                          .slopes = own,
                          .packed = own + columns,
                          .scratch = own + 2 * (int64_t)columns,
                          .kept = kept + k * columns};
  }
  return workers;
}

// A regression's cost is not known beforehand, so the clock paces the polls.
static void run_regressions(esp_context *context, edge_job *job) {
  const double work = (double)job->total * job->columns * job->columns * 20;
  const int32_t threads = esp_threads_for(context, work);
  job->workers = new_workers(context, threads, job->columns);
  for (bool unfinished = true; unfinished && esp_poll(context, ESP_NO_PROGRESS);) {
    job->deadline = esp_seconds() + SECONDS_BETWEEN_POLLS;
    esp_parallel_on(context, threads, threads, work_until_deadline, job);
    unfinished = job->taken < job->total;
    for (const worker *own = job->workers; own < job->workers + threads; own++) {
      unfinished |= own->path == LINGAM_PATH_RUNNING;
      if (own->path != LINGAM_PATH_STALLED) continue;
      esp_fail(context, ESP_ERROR_INTERNAL, "A lasso path did not end. Use `edges = \"ols\"`.");
    }
  }
}

static bool find_edges(const lingam_batch *batch, int32_t groups, const lingam_method *method,
                       const int32_t *orders, double *coefficients, double *intercepts,
                       bool refit) {
  esp_context *context = batch->backend.context;
  const esp_resource *mark = esp_mark(context);
  const int64_t tables = batch->backend.table_count;
  const int32_t columns = batch->backend.columns;
  edge_job job = {.batch = batch,
                  .method = method,
                  .orders = orders,
                  .groups = groups,
                  .p = batch->variables,
                  .columns = columns,
                  .coefficients = coefficients,
                  .intercepts = intercepts,
                  .refit = refit,
                  .permuted = ESP_NEW(context, double, (tables * columns * columns)),
                  .full = lingam_factors_new(context, tables, columns),
                  .total = tables * batch->variables};
  const double square = (double)columns * columns;
  for (; job.first_row < columns && esp_poll(context, ESP_NO_PROGRESS);
       job.first_row += LINGAM_FACTOR_ROWS) {
    esp_parallel_polled(context, tables, LINGAM_FACTOR_ROWS * square, factor_rows, &job);
  }
  run_regressions(context, &job);
  esp_release_to(context, mark);
  return esp_ok(context);
}

bool lingam_edges(const lingam_batch *batch, int32_t groups, const lingam_method *method,
                  const int32_t *orders, double *coefficients, double *intercepts) {
  return find_edges(batch, groups, method, orders, coefficients, intercepts, false);
}

bool lingam_refit_edges(const lingam_batch *batch, const int32_t *orders, double *coefficients,
                        double *intercepts) {
  const lingam_method least_squares = {.edges = LINGAM_OLS};
  return find_edges(batch, 1, &least_squares, orders, coefficients, intercepts, true);
}
