// How well links fit an outcome. Every metric is built from exact sums, so it does not depend on
// the device, the threads or the order of the rows.
#ifndef ESP_GBT_METRIC_METRIC_H
#define ESP_GBT_METRIC_METRIC_H

#include "base/sum.h"
#include "gbt/loss/cox.h"
#include "gbt/loss/lambdarank.h"

ESP_BEGIN_C

typedef enum {
  GBT_DEVIANCE,
  GBT_RMSE,
  GBT_MAE,
  GBT_LOG_LOSS,
  GBT_ERROR_RATE,
  GBT_AUC,
  GBT_PR_AUC,
  GBT_NDCG,
  GBT_CONCORDANCE,
  GBT_USER_METRIC,
  GBT_METRIC_KINDS
} gbt_metric_kind;

typedef struct {
  gbt_metric_kind kind;
  int32_t cutoff; // the ranks that NDCG counts
} gbt_metric;

// Whether the metric is a weighted mean of a term for each row.
ESP_INLINE bool gbt_is_pointwise(gbt_metric metric, const gbt_objective *objective) {
  return metric.kind <= GBT_ERROR_RATE && objective->loss != GBT_COX;
}

// In the functions of one row, `links` points at its first link, and the others follow at `stride`.

ESP_INLINE int32_t gbt_likeliest_class(const double *links, int64_t stride, int32_t classes) {
  int32_t best = 0;
  for (int32_t k = 1; k < classes; k++) best = links[k * stride] > links[best * stride] ? k : best;
  return best;
}

ESP_INLINE double gbt_log_loss(const double *links, int64_t stride, int32_t outputs, double y) {
  if (outputs == 1) {
    const double link = links[0];
    return esp_log1p(esp_exp(-fabs(link))) + (link > 0 ? 1 - y : -y) * link;
  }
  const double largest = links[gbt_likeliest_class(links, stride, outputs) * stride];
  double total = 0;
  for (int32_t k = 0; k < outputs; k++) total += esp_exp(links[k * stride] - largest);
  return esp_log(total) + (largest - links[(int32_t)y * stride]);
}

ESP_INLINE double gbt_x_log_x(double x) {
  return x > 0 ? x * esp_log(x) : 0;
}

// The mean over the quantiles. Each link stands for the quantile that it has once they are sorted.
ESP_INLINE double gbt_pinball(const gbt_objective *objective, const double *links, int64_t stride,
                              double y) {
  double total = 0;
  for (int32_t k = 0; k < objective->outputs; k++) {
    const double link = links[k * stride];
    int32_t rank = 0;
    for (int32_t j = 0; j < objective->outputs; j++) {
      rank += j < k ? links[j * stride] <= link : links[j * stride] < link;
    }
    total += (y - link) * (objective->shapes[rank] - (y < link ? 1 : 0));
  }
  return total / objective->outputs;
}

ESP_INLINE double gbt_tweedie_deviance(double power, double link, double y) {
  const double low = 1 - power, high = 2 - power;
  return 2 * (esp_exp(high * esp_log(y)) / (low * high) - y * esp_exp(low * link) / low +
              esp_exp(high * link) / high);
}

ESP_INLINE double gbt_deviance(const gbt_objective *objective, const double *links, const double *y,
                               int64_t stride) {
  const double shape = gbt_shape(objective, 0), link = *links, error = fabs(link - *y);
  switch (objective->loss) {
  case GBT_ABSOLUTE:
    return error;
  case GBT_HUBER:
    return error <= shape ? error * error / 2 : shape * (error - shape / 2);
  case GBT_QUANTILE:
    return gbt_pinball(objective, links, stride, *y);
  case GBT_LOGISTIC:
    return 2 * (gbt_log_loss(links, stride, 1, *y) + (gbt_x_log_x(*y) + gbt_x_log_x(1 - *y)));
  case GBT_SOFTMAX:
    return 2 * gbt_log_loss(links, stride, objective->outputs, *y);
  case GBT_POISSON:
    return 2 * ((gbt_x_log_x(*y) - *y * link) + (esp_exp(link) - *y));
  case GBT_GAMMA:
    return 2 * ((link - esp_log(*y)) + (*y * esp_exp(-link) - 1));
  case GBT_TWEEDIE:
    return gbt_tweedie_deviance(shape, link, *y);
  case GBT_AFT:
    return 2 * gbt_aft(objective->aft_error, shape, link, *y, y[stride], true).loss;
  default:
    return error * error;
  }
}

ESP_INLINE double gbt_unweighted_term(gbt_metric_kind kind, const gbt_objective *objective,
                                      const double *links, const double *y, int64_t stride) {
  const int32_t outputs = objective->outputs;
  if (kind == GBT_DEVIANCE) return gbt_deviance(objective, links, y, stride);
  if (kind == GBT_LOG_LOSS) return gbt_log_loss(links, stride, outputs, *y);
  if (kind == GBT_ERROR_RATE) {
    if (outputs == 1) return *links > 0 ? 1 - *y : *y;
    return gbt_likeliest_class(links, stride, outputs) != *y;
  }
  const double error = gbt_response(objective, *links) - *y;
  return kind == GBT_RMSE ? error * error : fabs(error);
}

// For a row of positive weight. The devices' NaNs differ in sign, so they become infinities.
ESP_INLINE double gbt_metric_term(gbt_metric_kind kind, const gbt_objective *objective,
                                  const gbt_outcome *outcome, const double *links, int64_t row) {
  const double term =
      gbt_weight(outcome, row) *
      gbt_unweighted_term(kind, objective, links + row, outcome->y + row, outcome->rows);
  return term >= -(double)INFINITY ? term : (double)INFINITY;
}

// A metric of one outcome, with the work that does not depend on the links done once.
typedef struct {
  gbt_metric metric;
  const gbt_objective *objective;
  const gbt_outcome *outcome;
  double total_weight;
  gbt_cox cox;
  gbt_queries queries;
} gbt_gauge;

bool gbt_make_gauge(esp_context *context, gbt_metric metric, const gbt_objective *objective,
                    const gbt_outcome *outcome, gbt_gauge *gauge);

esp_sum gbt_sum_weights(const gbt_outcome *outcome);

// Adds a pointwise metric's terms to `terms`.
bool gbt_sum_terms(esp_context *context, const gbt_gauge *gauge, const double *links,
                   esp_sum *terms);

// A pointwise metric, from the sum of its terms.
double gbt_pointwise_metric(const gbt_gauge *gauge, const esp_sum *terms);

// Any metric but the user's, on the host. NaN where the outcome leaves it undefined.
double gbt_measure(esp_context *context, const gbt_gauge *gauge, const double *links);

// metric_ranked.c: the metrics that depend only on the order of the links.
double gbt_measure_ranked(esp_context *context, gbt_metric metric, const gbt_objective *objective,
                          const gbt_outcome *outcome, const double *links);

ESP_END_C

#endif
