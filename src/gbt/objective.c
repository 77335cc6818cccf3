#include "gbt/objective.h"

#include "base/sum.h"
#include "base/threads.h"

enum { ROWS_PER_TASK = 1 << 14 };

typedef struct {
  gbt_objective objective;
  const gbt_outcome *outcome;
  esp_sum *sums; // for each thread, one for each output and then one of the weights
} mean_job;

static void add_outcomes(void *data, int64_t task, int32_t thread) {
  const mean_job *job = data;
  const gbt_outcome *outcome = job->outcome;
  const int32_t outputs = job->objective.outputs;
  esp_sum *sums = job->sums + (int64_t)thread * (outputs + 1);
  const int64_t begin = task * ROWS_PER_TASK, end = esp_min(begin + ROWS_PER_TASK, outcome->rows);
  for (int64_t row = begin; row < end; row++) {
    const double weight = gbt_weight(outcome, row);
    if (job->objective.loss == GBT_SOFTMAX) {
      esp_sum_add(&sums[(int32_t)outcome->y[row]], weight);
    } else {
      esp_sum_add(&sums[0], weight * outcome->y[row]);
    }
    esp_sum_add(&sums[outputs], weight);
  }
}

bool gbt_best_constant(esp_context *context, gbt_objective objective, const gbt_outcome *outcome,
                       double *links) {
  const int64_t width = objective.outputs + 1;
  mean_job job = {objective, outcome, ESP_NEW(context, esp_sum, width * context->threads)};
  if (!esp_parallel_polled(context, esp_ceil_div(outcome->rows, ROWS_PER_TASK), 5.0 * ROWS_PER_TASK,
                           add_outcomes, &job)) {
    return false;
  }
  for (int64_t k = width; k < width * context->threads; k++) {
    esp_sum_merge(&job.sums[k % width], &job.sums[k]);
  }
  const double total_weight = esp_sum_value(&job.sums[objective.outputs]);
  for (int32_t k = 0; k < objective.outputs; k++) {
    links[k] = esp_sum_value(&job.sums[k]) / total_weight;
    if (!isfinite(links[k]) || !isfinite(total_weight)) {
      return esp_fail(context, ESP_ERROR_INPUT,
                      "The sum of the outcome or of `weights` overflows. Rescale it.");
    }
  }
  gbt_to_link(objective, links);
  return true;
}

void gbt_start_scores(const double *constants, int32_t outputs, const gbt_outcome *outcome,
                      double *scores) {
  for (int64_t k = 0, i = 0; k < outputs; k++) {
    for (int64_t row = 0; row < outcome->rows; row++, i++) {
      scores[i] = outcome->offsets ? constants[k] + outcome->offsets[i] : constants[k];
    }
  }
}

void gbt_to_link(gbt_objective objective, double *values) {
  if (objective.loss == GBT_SQUARED) return;
  for (int32_t k = 0; k < objective.outputs; k++) {
    const double p = esp_clamp(values[k], GBT_LEAST_PROBABILITY, 1 - GBT_LEAST_PROBABILITY);
    values[k] = esp_log(objective.loss == GBT_LOGISTIC ? p / (1 - p) : p);
  }
}

typedef struct {
  gbt_objective objective;
  int64_t rows;
  double *scores;
} response_job;

static void to_probabilities(double *links, int64_t stride, int32_t classes) {
  double largest = links[0], total = 0;
  for (int32_t k = 1; k < classes; k++) largest = fmax(largest, links[k * stride]);
  for (int32_t k = 0; k < classes; k++) {
    links[k * stride] = esp_exp(links[k * stride] - largest);
    total += links[k * stride];
  }
  for (int32_t k = 0; k < classes; k++) links[k * stride] /= total;
}

static void invert_links(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const response_job *job = data;
  const int64_t begin = task * ROWS_PER_TASK, end = esp_min(begin + ROWS_PER_TASK, job->rows);
  for (int64_t row = begin; row < end; row++) {
    if (job->objective.loss == GBT_SOFTMAX) {
      to_probabilities(job->scores + row, job->rows, job->objective.outputs);
    } else {
      job->scores[row] = gbt_sigmoid(job->scores[row]);
    }
  }
}

void gbt_to_response(const esp_context *context, gbt_objective objective, int64_t rows,
                     double *scores) {
  if (objective.loss == GBT_SQUARED) return;
  response_job job = {objective, rows, scores};
  esp_parallel(esp_threads_for(context, 10.0 * (double)rows * objective.outputs),
               esp_ceil_div(rows, ROWS_PER_TASK), invert_links, &job);
}
