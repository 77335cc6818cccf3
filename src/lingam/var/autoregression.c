#include "lingam/var/autoregression.h"

#include "lingam/data/series.h"
#include "lingam/edges/edges.h"
#include "lingam/math/cholesky.h"

static double criterion_penalty(lingam_criterion criterion, double p, double regressors, double n) {
  switch (criterion) {
  case LINGAM_AIC:
    return 2 * p * regressors / n;
  case LINGAM_BIC:
    return esp_log(n) * p * regressors / n;
  case LINGAM_HQIC:
    return 2 * esp_log(esp_log(n)) * p * regressors / n;
  default:
    return p * esp_log((n + regressors) / (n - regressors));
  }
}

bool lingam_var_criteria(esp_context *context, const lingam_source *series, bool intercept,
                         lingam_criterion criterion, double *values, lingam_status *status) {
  lingam_batch centred, design;
  if (!lingam_design_open(context, series, intercept, &centred, &design)) return false;
  *status = design.statuses[0];
  const int32_t p = series->variables, columns = design.backend.columns;
  lingam_factor *factor = lingam_factors_new(context, 1, columns);
  if (!factor || status->kind != LINGAM_VALID) return esp_ok(context);
  // The determinant of the residuals' covariance is the product of the squared Cholesky pivots of
  // the lag-0 columns, when they are appended after the lagged ones.
  for (int32_t lags = 0; lags <= series->lags; lags++) {
    const int32_t regressors = lags * p;
    values[lags] =
        criterion_penalty(criterion, p, regressors + intercept, series->rows - series->lags);
    factor->size = (int32_t)esp_max(0, regressors - p);
    for (int32_t k = factor->size; k < regressors + p; k++) {
      if (!esp_poll(context, ESP_NO_PROGRESS)) return false;
      const int32_t column = k < regressors ? p + k : k - regressors;
      const double variance =
          lingam_factor_append(factor, column, design.correlations + (int64_t)column * columns);
      if (column < p)
        values[lags] += esp_log(variance) + 2 * esp_log(design.moments[column].deviation);
    }
  }
  return true;
}

// A prior of zeros bars every instantaneous edge, which leaves least squares on the lagged columns.
static bool regress_on_past(esp_context *context, const lingam_batch *design, lingam_fits reduced) {
  const int64_t p = design->variables, count = design->backend.table_count;
  const lingam_method method = {.prior = ESP_NEW(context, int32_t, p * p), .edges = LINGAM_OLS};
  int32_t *orders = ESP_NEW(context, int32_t, count * p);
  if (!esp_ok(context)) return false;
  for (int64_t k = 0; k < count * p; k++) orders[k] = (int32_t)(k % p);
  return lingam_edges(design, 1, &method, orders, reduced.coefficients, reduced.intercepts);
}

lingam_source lingam_autoregress(esp_context *context, const lingam_source *series,
                                 const lingam_batch *design, lingam_fits reduced) {
  const int32_t p = series->variables, rows = series->rows - series->lags;
  const int64_t count = design->backend.table_count;
  const lingam_model models = {p, series->lags, reduced.coefficients, reduced.intercepts, NULL};
  double *residuals = ESP_NEW(context, double, (count * p * rows));
  regress_on_past(context, design, reduced);
  lingam_errors(context, &models, count, series->values, series->rows, residuals);
  return (lingam_source){residuals, count * p * rows, rows, p, 0, NULL};
}
