// The residual bootstrap of VAR-LiNGAM.
#include "base/threads.h"
#include "lingam/var/var.h"

typedef struct {
  const lingam_model *reduced;
  lingam_source residuals;
  const lingam_moments *moments;
  lingam_replicates wanted;
  int64_t first;
  double *series;
} simulation_job;

// A series starts about the design's means, since a climb from zero would dominate the refit.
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

// Room for the autoregressions of `count` series. It borrows the orders and flaws, to no effect.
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
  simulation_job job = {.reduced = &model,
                        .residuals = lingam_autoregress(context, series, &design, reduced),
                        .moments = design.moments,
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
