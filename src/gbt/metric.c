#include "gbt/metric.h"

#include "base/threads.h"
#include "gbt/cox.h"
#include "gbt/lambdarank.h"

enum { ROWS_PER_TASK = 1 << 12 };

typedef struct {
  gbt_metric_kind kind;
  const gbt_objective *objective;
  const gbt_outcome *outcome;
  const double *links;
  esp_sum *terms, *weights; // for each thread
} term_job;

static void add_terms(void *data, int64_t task, int32_t thread) {
  const term_job *job = data;
  const gbt_outcome *outcome = job->outcome;
  esp_sum terms = {0}, weights = {0};
  const int64_t begin = task * ROWS_PER_TASK, end = esp_min(begin + ROWS_PER_TASK, outcome->rows);
  for (int64_t row = begin; row < end; row++) {
    if (!(gbt_weight(outcome, row) > 0)) continue;
    esp_sum_add(&terms, gbt_metric_term(job->kind, job->objective, outcome, job->links, row));
    esp_sum_add(&weights, gbt_weight(outcome, row));
  }
  esp_sum_merge(&job->terms[thread], &terms);
  esp_sum_merge(&job->weights[thread], &weights);
}

double gbt_total_weight(const gbt_outcome *outcome) {
  esp_sum total = {0};
  for (int64_t row = 0; row < outcome->rows; row++) esp_sum_add(&total, gbt_weight(outcome, row));
  return esp_sum_value(&total);
}

double gbt_pointwise_metric(gbt_metric metric, const esp_sum *terms, double total_weight) {
  const double mean = esp_sum_value(terms) / total_weight;
  return metric.kind == GBT_RMSE ? sqrt(mean) : mean;
}

static double measure_pointwise(esp_context *context, gbt_metric metric,
                                const gbt_objective *objective, const gbt_outcome *outcome,
                                const double *links) {
  term_job job = {metric.kind,
                  objective,
                  outcome,
                  links,
                  ESP_NEW(context, esp_sum, context->threads),
                  ESP_NEW(context, esp_sum, context->threads)};
  if (!esp_parallel_polled(context, esp_ceil_div(outcome->rows, ROWS_PER_TASK),
                           10.0 * ROWS_PER_TASK * objective->outputs, add_terms, &job)) {
    return NAN;
  }
  for (int32_t thread = 1; thread < context->threads; thread++) {
    esp_sum_merge(job.terms, &job.terms[thread]);
    esp_sum_merge(job.weights, &job.weights[thread]);
  }
  return gbt_pointwise_metric(metric, job.terms, esp_sum_value(job.weights));
}

double gbt_measure(esp_context *context, gbt_metric metric, const gbt_objective *objective,
                   const gbt_outcome *outcome, const double *links) {
  const esp_resource *mark = esp_mark(context);
  double value = NAN;
  if (gbt_is_pointwise(metric, objective)) {
    value = measure_pointwise(context, metric, objective, outcome, links);
  } else if (metric.kind == GBT_DEVIANCE) {
    value = gbt_cox_deviance(context, outcome, links);
  } else if (metric.kind == GBT_NDCG) {
    value = gbt_ndcg(context, outcome, links, metric.cutoff);
  } else {
    value = gbt_measure_ranked(context, metric, objective, outcome, links);
  }
  esp_release_to(context, mark);
  return value;
}
