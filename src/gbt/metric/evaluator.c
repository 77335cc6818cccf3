#include "gbt/metric/metric.h"

#include "base/threads.h"

enum { ROWS_PER_TASK = 1 << 12 };

esp_sum gbt_sum_weights(const gbt_outcome *outcome) {
  esp_sum total = {0};
  for (int64_t row = 0; row < outcome->rows; row++) esp_sum_add(&total, gbt_weight(outcome, row));
  return total;
}

bool gbt_make_gauge(esp_context *context, gbt_metric metric, const gbt_objective *objective,
                    const gbt_outcome *outcome, gbt_gauge *gauge) {
  const esp_sum total = gbt_sum_weights(outcome);
  *gauge = (gbt_gauge){.metric = metric,
                       .objective = objective,
                       .outcome = outcome,
                       .total_weight = esp_sum_value(&total)};
  if (metric.kind == GBT_NDCG) {
    return gbt_group_queries(context, outcome, metric.cutoff, &gauge->queries);
  }
  const bool sums_risks = metric.kind == GBT_DEVIANCE && objective->loss == GBT_COX;
  return !sums_risks || gbt_cox_order(context, outcome, &gauge->cox);
}

typedef struct {
  const gbt_gauge *gauge;
  const double *links;
  esp_sum *terms; // for each thread
} term_job;

static void add_terms(void *data, int64_t task, int32_t thread) {
  const term_job *job = data;
  const gbt_gauge *gauge = job->gauge;
  const gbt_outcome *outcome = gauge->outcome;
  esp_sum terms = {0};
  const int64_t begin = task * ROWS_PER_TASK, end = esp_min(begin + ROWS_PER_TASK, outcome->rows);
  for (int64_t row = begin; row < end; row++) {
    if (!(gbt_weight(outcome, row) > 0)) continue;
    esp_sum_add(&terms,
                gbt_metric_term(gauge->metric.kind, gauge->objective, outcome, job->links, row));
  }
  esp_sum_merge(&job->terms[thread], &terms);
}

double gbt_pointwise_metric(const gbt_gauge *gauge, const esp_sum *terms) {
  const double mean = esp_sum_value(terms) / gauge->total_weight;
  return gauge->metric.kind == GBT_RMSE ? sqrt(mean) : mean;
}

bool gbt_sum_terms(esp_context *context, const gbt_gauge *gauge, const double *links,
                   esp_sum *terms) {
  const esp_resource *mark = esp_mark(context);
  term_job job = {gauge, links, ESP_NEW(context, esp_sum, context->threads)};
  if (!esp_parallel_polled(context, esp_ceil_div(gauge->outcome->rows, ROWS_PER_TASK),
                           10.0 * ROWS_PER_TASK * gauge->objective->outputs, add_terms, &job)) {
    return false;
  }
  for (int32_t thread = 0; thread < context->threads; thread++) {
    esp_sum_merge(terms, &job.terms[thread]);
  }
  esp_release_to(context, mark);
  return true;
}

double gbt_measure(esp_context *context, const gbt_gauge *gauge, const double *links) {
  const gbt_metric metric = gauge->metric;
  const esp_resource *mark = esp_mark(context);
  double value = NAN;
  if (gbt_is_pointwise(metric, gauge->objective)) {
    esp_sum terms = {0};
    if (gbt_sum_terms(context, gauge, links, &terms)) value = gbt_pointwise_metric(gauge, &terms);
  } else if (metric.kind == GBT_DEVIANCE) {
    value = gbt_cox_deviance(context, &gauge->cox, gauge->outcome, links) / gauge->total_weight;
  } else if (metric.kind == GBT_NDCG) {
    value = gbt_ndcg(context, &gauge->queries, metric.cutoff, gauge->outcome->y, links);
  } else {
    value = gbt_measure_ranked(context, metric, gauge->objective, gauge->outcome, links);
  }
  esp_release_to(context, mark);
  return value;
}
