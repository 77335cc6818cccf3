#include "lingam/model/effects.h"

#include "base/threads.h"
#include "lingam/data/series.h"
#include "lingam/math/cholesky.h"

typedef struct {
  const lingam_model *model;
  const lingam_batch *batch;
  int32_t shift;          // from a column of the model to that column at the cause's time
  lingam_factor *factors; // by thread
  double *weights;        // [thread][column]
  double *effects;
} effect_job;

static void regress_on_cause(void *data, int64_t cause, int32_t thread) {
  const effect_job *job = data;
  const int64_t p = job->model->p, columns = job->batch->backend.columns;
  const double *correlations = job->batch->correlations;
  lingam_factor *factor = &job->factors[thread];
  factor->size = 0;
  for (int32_t parent = 0; parent < p * (job->model->lags + 1); parent++) {
    if (job->model->coefficients[parent * p + cause] == 0) continue;
    lingam_factor_append(factor, job->shift + parent,
                         correlations + (job->shift + parent) * columns);
  }
  const int32_t parents = factor->size, own = job->shift + (int32_t)cause;
  lingam_factor_append(factor, own, correlations + own * columns);
  // The cause's slope in the multiple regression is the slope on its residual given its parents.
  double *weights = job->weights + thread * columns;
  const double variance = lingam_factor_slopes(factor, parents, weights);
  const lingam_moments *moments = job->batch->moments;
  for (int64_t effect = 0; effect < p; effect++) {
    const double *row = correlations + effect * columns;
    double covariance = row[own];
    for (int32_t k = 0; k < parents; k++) covariance -= weights[k] * row[factor->members[k]];
    job->effects[cause * p + effect] =
        covariance / variance * (moments[effect].deviation / moments[own].deviation);
  }
}

bool lingam_regression_effects(esp_context *context, const lingam_model *model, const double *x,
                               int32_t rows, int32_t lag, double *effects, lingam_status *status) {
  const int32_t p = model->p, past = lag + model->lags;
  const lingam_source source = {x, (int64_t)rows * p, rows, p, past, NULL};
  lingam_batch batch;
  if (!lingam_series_statistics(context, &batch, &source)) return false;
  *status = batch.statuses[0];
  if (status->kind != LINGAM_VALID) return true;
  const int32_t columns = batch.backend.columns;
  effect_job job = {model,
                    &batch,
                    lag * p,
                    lingam_factors_new(context, context->threads, columns),
                    ESP_NEW(context, double, ((int64_t)context->threads * columns)),
                    effects};
  return esp_parallel_polled(context, p, 0.1 * columns * columns * columns, regress_on_cause, &job);
}
