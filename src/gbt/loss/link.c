#include "gbt/loss/loss.h"

#include "base/threads.h"

enum { ROWS_PER_TASK = 1 << 14 };

void gbt_start_scores(const double *constants, int32_t outputs, const gbt_outcome *outcome,
                      double *scores) {
  for (int64_t k = 0, i = 0; k < outputs; k++) {
    for (int64_t row = 0; row < outcome->rows; row++, i++) {
      scores[i] = outcome->offsets ? constants[k] + outcome->offsets[i] : constants[k];
    }
  }
}

void gbt_to_link(gbt_objective objective, double *values) {
  if (gbt_has_log_link(objective.loss)) {
    values[0] =
        esp_log(values[0] > 0 ? values[0] : GBT_LEAST_PROBABILITY) - gbt_median_shift(&objective);
  }
  if (objective.loss != GBT_LOGISTIC && objective.loss != GBT_SOFTMAX) return;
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

// Sorting never takes estimates further from the true quantiles (Chernozhukov, Fernandez-Val and
// Galichon, 2010), and keeps them monotone in a feature if each was.
static void uncross(double *links, int64_t stride, int32_t quantiles) {
  for (int64_t k = 1; k < quantiles; k++) {
    const double link = links[k * stride];
    int64_t at = k;
    for (; at > 0 && links[(at - 1) * stride] > link; at--)
      links[at * stride] = links[(at - 1) * stride];
    links[at * stride] = link;
  }
}

static void invert_links(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const response_job *job = data;
  const int64_t begin = task * ROWS_PER_TASK, end = esp_min(begin + ROWS_PER_TASK, job->rows);
  for (int64_t row = begin; row < end; row++) {
    if (job->objective.loss == GBT_SOFTMAX) {
      to_probabilities(job->scores + row, job->rows, job->objective.outputs);
    } else if (job->objective.loss == GBT_QUANTILE) {
      uncross(job->scores + row, job->rows, job->objective.outputs);
    } else {
      job->scores[row] = gbt_response(&job->objective, job->scores[row]);
    }
  }
}

void gbt_to_response(esp_context *context, gbt_objective objective, int64_t rows, double *scores) {
  if (objective.loss == GBT_SQUARED) return;
  response_job job = {objective, rows, scores};
  esp_parallel(context, esp_ceil_div(rows, ROWS_PER_TASK), 10.0 * (double)rows * objective.outputs,
               invert_links, &job);
}
