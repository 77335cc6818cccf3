// All that depends on the rows comes from exact sums, which sum_rows() alone makes.
#include "gbt/constant.h"

#include "base/threads.h"

enum { ROWS_PER_TASK = 1 << 14, MOST_STEPS = 200 };

typedef struct sum_job sum_job;
struct sum_job {
  void (*add_row)(const sum_job *job, int64_t row, esp_sum *sums);
  const gbt_task *task;
  const double *constants;
  int64_t width;
  esp_sum *sums; // `width` for each thread
};

static void add_rows(void *data, int64_t task, int32_t thread) {
  const sum_job *job = data;
  const gbt_outcome *outcome = &job->task->outcome;
  const int64_t begin = task * ROWS_PER_TASK, end = esp_min(begin + ROWS_PER_TASK, outcome->rows);
  for (int64_t row = begin; row < end; row++) {
    if (gbt_weight(outcome, row) > 0) job->add_row(job, row, job->sums + thread * job->width);
  }
}

static bool sum_rows(esp_context *context, sum_job job, double *totals) {
  const esp_resource *mark = esp_mark(context);
  // A spare sum keeps the threads off each other's cache lines.
  const int64_t count = job.width++;
  job.sums = ESP_NEW(context, esp_sum, job.width * context->threads);
  if (!esp_parallel_polled(context, esp_ceil_div(job.task->outcome.rows, ROWS_PER_TASK),
                           10.0 * ROWS_PER_TASK, add_rows, &job)) {
    return false;
  }
  for (int64_t k = job.width; k < job.width * context->threads; k++) {
    esp_sum_merge(&job.sums[k % job.width], &job.sums[k]);
  }
  for (int64_t k = 0; k < count; k++) totals[k] = esp_sum_value(&job.sums[k]);
  esp_release_to(context, mark);
  return true;
}

static double link_of(const sum_job *job, int32_t output, int64_t row) {
  const gbt_outcome *outcome = &job->task->outcome;
  return job->constants[output] +
         (outcome->offsets ? outcome->offsets[output * outcome->rows + row] : 0);
}

// A sum for each output, and then that of the weights.
static void add_outcome(const sum_job *job, int64_t row, esp_sum *sums) {
  const gbt_objective *objective = &job->task->objective;
  const gbt_outcome *outcome = &job->task->outcome;
  const double weight = gbt_weight(outcome, row), y = outcome->y[row];
  if (objective->loss == GBT_SOFTMAX) {
    esp_sum_add(&sums[(int32_t)y], weight);
  } else {
    const bool shifts = objective->loss == GBT_SQUARED && outcome->offsets;
    esp_sum_add(&sums[0], weight * (shifts ? y - outcome->offsets[row] : y));
  }
  esp_sum_add(&sums[objective->outputs], weight);
}

// `means` has room for one more than the outputs.
static bool find_means(esp_context *context, const gbt_task *task, double *means) {
  const int32_t outputs = task->objective.outputs;
  if (!sum_rows(context, (sum_job){add_outcome, task, NULL, outputs + 1, NULL}, means))
    return false;
  for (int32_t k = 0; k < outputs; k++) {
    means[k] /= means[outputs];
    if (!isfinite(means[k]) || !isfinite(means[outputs])) {
      return esp_fail(context, ESP_ERROR_INPUT,
                      "The sum of the outcome or of `weights` overflows. Rescale it.");
    }
  }
  return true;
}

static void add_derivative(const sum_job *job, int64_t row, esp_sum *sums) {
  const gbt_outcome *outcome = &job->task->outcome;
  const gbt_derivative derivative = gbt_pointwise(job->task->objective.loss, link_of(job, 0, row),
                                                  outcome->y[row], gbt_weight(outcome, row));
  esp_sum_add(&sums[0], derivative.g);
  esp_sum_add(&sums[1], derivative.h);
}

// Newton's method from `*link`, in steps that may double until the root is bracketed, and that
// bisect where they would leave the bracket. Leaves `*link` alone if the loss has no minimum.
static bool find_root(esp_context *context, const gbt_task *task, double *link) {
  double at = *link, lower = -INFINITY, upper = INFINITY, reach = 1, sums[2];
  for (int32_t i = 0; i < MOST_STEPS; i++) {
    if (!sum_rows(context, (sum_job){add_derivative, task, &at, 2, NULL}, sums)) return false;
    const double step = sums[0] == 0 ? 0 : -sums[0] / sums[1];
    if (isnan(step)) return true;
    *(step < 0 ? &upper : &lower) = at;
    const double tolerance = 0x1p-40 * fmax(1, fabs(at));
    if (fabs(step) <= tolerance || upper - lower <= tolerance) {
      *link = at + esp_clamp(step, -tolerance, tolerance);
      return true;
    }
    const double next = at + (isfinite(lower - upper) ? step : esp_clamp(step, -reach, reach));
    at = next > lower && next < upper ? next : (lower + upper) / 2;
    reach *= 2;
  }
  return true;
}

static void add_probabilities(const sum_job *job, int64_t row, esp_sum *sums) {
  const int32_t classes = job->task->objective.outputs;
  double largest = -INFINITY, total = 0;
  for (int32_t k = 0; k < classes; k++) largest = fmax(largest, link_of(job, k, row));
  for (int32_t k = 0; k < classes; k++) total += esp_exp(link_of(job, k, row) - largest);
  const double scale = gbt_weight(&job->task->outcome, row) / total;
  for (int32_t k = 0; k < classes; k++) {
    esp_sum_add(&sums[k], scale * esp_exp(link_of(job, k, row) - largest));
  }
}

// Iterative scaling, until each class is expected as often as it is observed.
static bool match_shares(esp_context *context, const gbt_task *task, const double *means,
                         double *links) {
  const int32_t classes = task->objective.outputs;
  double *expected = ESP_NEW(context, double, classes);
  double largest = INFINITY;
  for (int32_t i = 0; i < MOST_STEPS && largest > 0x1p-30; i++) {
    if (!sum_rows(context, (sum_job){add_probabilities, task, links, classes, NULL}, expected)) {
      return false;
    }
    largest = 0;
    for (int32_t k = 0; k < classes; k++) {
      const double step = esp_log(fmax(means[k], GBT_LEAST_PROBABILITY) /
                                  fmax(expected[k] / means[classes], GBT_LEAST_PROBABILITY));
      links[k] += step;
      largest = fmax(largest, fabs(step));
    }
  }
  return true;
}

bool gbt_best_constant(esp_context *context, const gbt_task *task, double *links) {
  const gbt_objective objective = task->objective;
  double *means = ESP_NEW(context, double, objective.outputs + 1);
  if (!means || !find_means(context, task, means)) return false;
  memcpy(links, means, (size_t)objective.outputs * sizeof *links);
  gbt_to_link(objective, links);
  if (!task->outcome.offsets || objective.loss == GBT_SQUARED) return true;
  if (objective.loss == GBT_SOFTMAX) return match_shares(context, task, means, links);
  // An outcome that is always 0, or always a certainty, has no best link.
  const bool extreme = means[0] == 0 || (objective.loss == GBT_LOGISTIC && means[0] == 1);
  return extreme || find_root(context, task, links);
}
