#include "lingam/var/var.h"

#include "base/threads.h"
#include "lingam/data/series.h"
#include "lingam/edges/edges.h"
#include "lingam/math/cholesky.h"
#include "lingam/order/order.h"

// to = (I - B_0) from
static void times_i_minus_b0(const double *b0, int64_t p, const double *from, double *to) {
  memcpy(to, from, (size_t)p * sizeof *to);
  for (int64_t cause = 0; cause < p; cause++) {
    lingam_add_multiple(to, -from[cause], b0 + cause * p, p);
  }
}

// Without an intercept, means below this many deviations count as zero: chance explains them.
static double negligible_mean(const lingam_batch *batch) {
  const double three_standard_errors = 3 / sqrt(batch->backend.tables[0].rows);
  return three_standard_errors < 0.1 ? three_standard_errors : 0.1;
}

// Edges are chosen on centred columns, where a series cannot stand in for a constant. A model with
// no intercept then refits them about zero. Ignoring negligible means moves a slope by
// O(1 / rows), and gives the slopes of Python's lingam, which always centres.
static bool fit_edges(const lingam_batch *centred, const lingam_var_method *method,
                      const int32_t *orders, double *coefficients, double *intercepts) {
  if (!lingam_edges(centred, 1, &method->method, orders, coefficients, intercepts)) return false;
  if (method->intercept) return true;
  lingam_batch about_zero;
  return lingam_uncentre(centred, negligible_mean(centred), &about_zero) &&
         lingam_refit_edges(&about_zero, orders, coefficients, intercepts);
}

// B_0 from the residuals alone, and B_l = (I - B_0) M_l.
static bool unpruned_edges(const lingam_batch *residuals, const lingam_var_method *method,
                           int32_t lags, lingam_fits reduced, lingam_fits fits) {
  esp_context *context = residuals->backend.context;
  const int64_t p = residuals->variables, count = residuals->backend.table_count;
  double *b0 = ESP_NEW(context, double, (count * p * p));
  if (!b0 || !fit_edges(residuals, method, fits.orders, b0, fits.intercepts)) {
    return false;
  }
  for (int64_t k = 0; k < count && esp_poll(context, ESP_NO_PROGRESS); k++, b0 += p * p) {
    const lingam_fits from = lingam_fits_from(reduced, 0, k, p, lags);
    const lingam_fits to = lingam_fits_from(fits, k, k, p, lags);
    memcpy(to.coefficients, b0, (size_t)(p * p) * sizeof *b0);
    for (int64_t column = p; column < (lags + 1) * p; column++) {
      times_i_minus_b0(b0, p, from.coefficients + column * p, to.coefficients + column * p);
    }
    times_i_minus_b0(b0, p, from.intercepts, to.intercepts);
  }
  return esp_ok(context);
}

bool lingam_var_fit(esp_context *context, const lingam_source *series,
                    const lingam_var_method *method, lingam_progress progress, lingam_fits fits,
                    lingam_fits reduced, double *scores) {
  lingam_batch centred, design, residuals;
  if (!lingam_design_open(context, series, method->intercept, &centred, &design)) return false;
  const lingam_source source = lingam_autoregress(context, series, &design, reduced);
  if (!esp_ok(context) || !lingam_series_open(context, &residuals, &source)) return false;
  const int64_t count = design.backend.table_count;
  for (int64_t k = 0; k < count; k++) {
    if (design.statuses[k].kind == LINGAM_VALID) design.statuses[k] = residuals.statuses[k];
    fits.statuses[k] = residuals.statuses[k] = design.statuses[k];
  }
  if (!lingam_order(&residuals, 1, &method->method, progress, fits.orders, scores)) return false;
  lingam_batch_drop_rows(&residuals);

  if (method->method.edges == LINGAM_NO_EDGES) return true;
  if (!method->prune) return unpruned_edges(&residuals, method, series->lags, reduced, fits);
  return fit_edges(&centred, method, fits.orders, fits.coefficients, fits.intercepts);
}

typedef struct {
  const lingam_model *reduced;
  lingam_source residuals;
  const lingam_moments *moments;
  lingam_replicates wanted;
  int64_t first;
  double *series;
} simulation_job;

// The first `lags` rows are the means plus a residual: a climb from zero would dominate the refit.
static void simulate(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const simulation_job *job = data;
  const int32_t lags = job->reduced->lags, drawn_from = job->residuals.rows;
  const int64_t rows = drawn_from + lags, p = job->reduced->p;
  const uint64_t key =
      lingam_replicate_key(job->wanted.seed, job->wanted.skipped + job->first + index, 0);
  double *x = job->series + index * rows * p;
  for (int32_t t = 0; t < rows; t++) {
    const double *errors = job->residuals.values + lingam_drawn_row(key, t, drawn_from);
    for (int64_t i = 0; i < p; i++) {
      x[i * rows + t] = errors[i * drawn_from] + (t < lags ? job->moments[i].mean : 0);
    }
  }
  lingam_simulate(job->reduced, x, rows, lags, rows);
}

// Outputs for the autoregressions of `count` series. Their orders and statuses are never written.
static lingam_fits new_reduced(esp_context *context, const lingam_source *series, int64_t count,
                               lingam_fits fits) {
  fits.coefficients = ESP_NEW(context, double, count * series->variables * lingam_columns(series));
  fits.intercepts = ESP_NEW(context, double, count * series->variables);
  return fits;
}

bool lingam_var_bootstrap(esp_context *context, const lingam_source *series,
                          const lingam_var_method *method, lingam_replicates wanted,
                          lingam_fits fits) {
  const int32_t p = series->variables, lags = series->lags, columns = lingam_columns(series);
  const lingam_fits reduced = new_reduced(context, series, 1, fits);
  const lingam_model model = {p, lags, reduced.coefficients, reduced.intercepts, NULL};
  lingam_batch centred, design;
  if (!lingam_design_open(context, series, method->intercept, &centred, &design)) return false;
  const bool zero_means =
      !method->intercept && lingam_has_zero_means(&centred, 0, negligible_mean(&centred));
  simulation_job job = {.reduced = &model,
                        .residuals = lingam_autoregress(context, series, &design, reduced),
                        .moments = zero_means ? design.moments : centred.moments,
                        .wanted = wanted};
  const int32_t times = wanted.times;
  const int64_t size = lingam_batch_size(context, series->rows, columns, 1);
  for (; job.first < times && esp_ok(context); job.first += size) {
    const esp_resource *mark = esp_mark(context);
    const int64_t count = esp_min(size, times - job.first);
    lingam_source replicates = *series;
    replicates.count *= count;
    replicates.values = job.series = ESP_NEW(context, double, replicates.count);
    const lingam_fits refitted = new_reduced(context, series, count, fits);
    const lingam_progress progress = {(double)job.first / times,
                                      (double)(job.first + count) / times};
    if (esp_parallel_polled(context, count, (double)series->count * columns, simulate, &job)) {
      lingam_var_fit(context, &replicates, method, progress,
                     lingam_fits_from(fits, job.first, job.first, p, lags), refitted, NULL);
    }
    esp_release_to(context, mark);
  }
  return esp_ok(context);
}
