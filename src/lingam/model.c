#include "lingam/model.h"

#include "base/threads.h"
#include "lingam/data/series.h"
#include "lingam/math/cholesky.h"

static const double *effects_of(const lingam_model *model, int64_t lag, int64_t cause) {
  return model->coefficients + (lag * model->p + cause) * model->p;
}

static lingam_model model_at(const lingam_model *models, int64_t index) {
  lingam_model model = *models;
  model.coefficients += index * (model.lags + 1) * model.p * model.p;
  if (model.intercepts) model.intercepts += index * model.p;
  if (model.order) model.order += index * model.p;
  return model;
}

typedef struct {
  const lingam_model *models;
  const double *x;
  int64_t rows;
  double *errors;
} error_job;

static void find_errors(void *data, int64_t column, int32_t thread) {
  (void)thread;
  const error_job *job = data;
  const lingam_model model = model_at(job->models, column / job->models->p);
  const int64_t variable = column % model.p, rows = job->rows, usable = rows - model.lags;
  const double *present = job->x + (column - variable) * rows + model.lags;
  const double intercept = model.intercepts ? model.intercepts[variable] : 0;
  double *errors = job->errors + column * usable;
  for (int64_t t = 0; t < usable; t++) errors[t] = present[variable * rows + t] - intercept;
  for (int32_t lag = 0; lag <= model.lags; lag++) {
    for (int32_t cause = 0; cause < model.p; cause++) {
      const double slope = effects_of(&model, lag, cause)[variable];
      if (slope != 0) lingam_add_multiple(errors, -slope, present + cause * rows - lag, usable);
    }
  }
}

bool lingam_errors(esp_context *context, const lingam_model *models, int64_t count, const double *x,
                   int64_t rows, double *errors) {
  error_job job = {models, x, rows, errors};
  const double work = 0.5 * (double)rows * models->p * (models->lags + 1);
  return esp_parallel_polled(context, count * models->p, work, find_errors, &job);
}

// Adds one cause's direct effects to values that lie `stride` apart.
static void add_direct_effects(const lingam_model *model, int32_t lag, int32_t cause, double value,
                               double *to, int64_t stride) {
  if (value == 0) return;
  const double *slopes = effects_of(model, lag, cause);
  for (int64_t i = 0; i < model->p; i++) to[i * stride] += slopes[i] * value;
}

// One time step. `now` holds its errors, and `past` steps lie before it, `time_stride` apart.
static void time_step(const lingam_model *model, double *now, int32_t past, int64_t time_stride,
                      int64_t stride) {
  for (int32_t lag = 1; lag <= past; lag++) {
    for (int32_t cause = 0; cause < model->p; cause++) {
      add_direct_effects(model, lag, cause, now[cause * stride - lag * time_stride], now, stride);
    }
  }
  for (int32_t k = 0; k < model->p && model->order; k++) {
    add_direct_effects(model, 0, model->order[k], now[model->order[k] * stride], now, stride);
  }
}

void lingam_simulate(const lingam_model *model, double *x, int64_t rows, int64_t begin,
                     int64_t end) {
  for (int64_t t = begin; t < end; t++) {
    for (int64_t i = 0; i < model->p && model->intercepts; i++) {
      x[i * rows + t] += model->intercepts[i];
    }
    time_step(model, x + t, model->lags, 1, rows);
  }
}

typedef struct {
  const lingam_model *models;
  int64_t horizon;
  double *effects;
} response_job;

// A cause's total effects are the response to a unit error in it, so no path is ever listed.
static void find_response(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const response_job *job = data;
  const int64_t p = job->models->p, cause = index % p;
  const lingam_model model = model_at(job->models, index / p);
  double *first = job->effects + (index / p * (job->horizon + 1) * p + cause) * p;
  for (int64_t lag = 0; lag <= job->horizon; lag++) {
    double *now = first + lag * p * p;
    for (int64_t i = 0; i < p; i++) now[i] = lag == 0 && i == cause;
    time_step(&model, now, (int32_t)esp_min(lag, model.lags), p * p, 1);
  }
  first[cause] = 0;
}

bool lingam_path_effects(esp_context *context, const lingam_model *models, int64_t count,
                         int32_t horizon, double *effects) {
  response_job job = {models, horizon, effects};
  const double work = (horizon + 1.0) * (models->lags + 1) * models->p * models->p;
  return esp_parallel_polled(context, count * models->p, work, find_response, &job);
}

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
                               int32_t rows, int32_t lag, bool intercept, double *effects,
                               lingam_status *status) {
  const int32_t p = model->p, past = lag + model->lags;
  const lingam_source source = {x, (int64_t)rows * p, rows, p, past, NULL};
  lingam_batch centred, batch;
  if (!lingam_design_open(context, &source, intercept, &centred, &batch)) return false;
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
