// All that depends on the rows comes from exact sums, which sum_rows() alone makes.
#include "gbt/base_score.h"

#include "base/threads.h"
#include "gbt/cluster/caller.h"
#include "gbt/loss/user.h"
#include "gbt/tree/refit.h"

enum { ROWS_PER_TASK = 1 << 14, MOST_STEPS = 120 };

typedef enum { OUTCOMES, DERIVATIVES, PROBABILITIES } term_kind;

typedef struct {
  term_kind terms;
  const gbt_task *task;
  const double *constants;
  const gbt_gradient *gradients; // of a user's loss
  int64_t width;
  esp_sum *sums; // `width` for each thread
} sum_job;

static bool sum_rows(esp_context *context, sum_job job, double *totals);

static double link_of(const sum_job *job, int32_t output, int64_t row) {
  const gbt_outcome *outcome = &job->task->outcome;
  return job->constants[output] +
         (outcome->offsets ? outcome->offsets[output * outcome->rows + row] : 0);
}

// A sum for each output, then that of the weights, then that of the first output's offsets.
static void add_outcome(const sum_job *job, int64_t row, esp_sum *sums) {
  const gbt_objective *objective = &job->task->objective;
  const gbt_outcome *outcome = &job->task->outcome;
  const double weight = gbt_weight(outcome, row), y = outcome->y[row];
  if (objective->loss == GBT_SOFTMAX) {
    esp_sum_add(&sums[(int32_t)y], weight);
  } else if (objective->loss == GBT_AFT) {
    const double time = y > 0 ? y : outcome->y[outcome->rows + row];
    esp_sum_add(&sums[0], isfinite(time) ? weight * esp_log(time) : 0);
  } else {
    esp_sum_add(&sums[0], weight * y);
  }
  esp_sum_add(&sums[objective->outputs], weight);
  if (outcome->offsets) esp_sum_add(&sums[objective->outputs + 1], weight * outcome->offsets[row]);
}

// As add_outcome() lists them, with the weights' total in place of their mean. NULL on failure.
static double *find_means(esp_context *context, const gbt_task *task) {
  const int32_t outputs = task->objective.outputs;
  double *means = ESP_NEW(context, double, outputs + 2);
  const sum_job job = {.terms = OUTCOMES, .task = task, .constants = means, .width = outputs + 2};
  if (!means || !sum_rows(context, job, means)) return NULL;
  for (int32_t k = 0; k < outputs + 2; k++) {
    if (k != outputs) means[k] /= means[outputs];
    if (isfinite(means[k])) continue;
    esp_fail(context, ESP_ERROR_INPUT,
             "The sum of the outcome, of `weights` or of `offset` overflows. Rescale it.");
    return NULL;
  }
  return means;
}

static gbt_gradient derivative_of(const sum_job *job, int64_t row) {
  const gbt_objective *objective = &job->task->objective;
  const gbt_outcome *outcome = &job->task->outcome;
  if (job->gradients) return job->gradients[row];
  const double link = link_of(job, 0, row);
  if (objective->loss == GBT_AFT) return gbt_aft_derivative(objective, outcome, row, link);
  return gbt_pointwise(objective->loss, gbt_shape(objective, 0), link, outcome->y[row],
                       gbt_weight(outcome, row));
}

static void add_derivative(const sum_job *job, int64_t row, esp_sum *sums) {
  const gbt_gradient gradient = derivative_of(job, row);
  esp_sum_add(&sums[0], gradient.g);
  esp_sum_add(&sums[1], gradient.h);
}

// NaN on failure. Where the sums overflow, only the direction is known.
static double newton_step(esp_context *context, const gbt_task *task, double constant) {
  const esp_resource *mark = esp_mark(context);
  sum_job job = {.terms = DERIVATIVES, .task = task, .constants = &constant, .width = 2};
  if (task->objective.loss == GBT_USER_LOSS) {
    double *links = ESP_NEW(context, double, task->outcome.rows);
    if (!links) return NAN;
    gbt_start_scores(&constant, 1, &task->outcome, links);
    job.gradients = gbt_user_derivatives(context, task, links);
  }
  double sums[2];
  if (!esp_ok(context) || !sum_rows(context, job, sums)) return NAN;
  esp_release_to(context, mark);
  return sums[0] == 0 || !isfinite(sums[1]) ? -sums[0] : -sums[0] / sums[1];
}

// Newton's method from `*link`. Where its steps do not halve, this doubles its reach until the
// root is bracketed, and then bisects. Leaves `*link` alone if it finds no minimum.
static bool find_root(esp_context *context, const gbt_task *task, double *link) {
  double at = *link, lower = -INFINITY, upper = INFINITY, reach = 1, last = INFINITY;
  for (int32_t i = 0; i < MOST_STEPS; i++) {
    const double step = newton_step(context, task, at);
    if (isnan(step)) break;
    *(step < 0 ? &upper : &lower) = at;
    const double tolerance = 0x1p-40 * fabs(at);
    if (fabs(step) <= tolerance || upper - lower <= fmax(tolerance, 0x1p-60)) {
      *link = at + esp_clamp(step, -tolerance, tolerance);
      break;
    }
    const bool quick = fabs(step) <= fabs(last) / 2;
    last = step;
    if (isfinite(upper - lower)) {
      at = quick && at + step > lower && at + step < upper ? at + step : (lower + upper) / 2;
    } else if (quick && fabs(step) <= reach) {
      at += step;
    } else {
      at += copysign(reach, step);
      reach *= 2;
    }
  }
  return esp_ok(context);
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

static void add_rows(void *data, int64_t task, int32_t thread) {
  const sum_job *job = data;
  const gbt_outcome *outcome = &job->task->outcome;
  void (*const add_row)(const sum_job *, int64_t, esp_sum *) = job->terms == OUTCOMES ? add_outcome
                                                               : job->terms == DERIVATIVES
                                                                   ? add_derivative
                                                                   : add_probabilities;
  const int64_t begin = task * ROWS_PER_TASK, end = esp_min(begin + ROWS_PER_TASK, outcome->rows);
  for (int64_t row = begin; row < end; row++) {
    if (gbt_weight(outcome, row) > 0) add_row(job, row, job->sums + thread * job->width);
  }
}

// NULL on failure.
static const esp_sum *sum_own_rows(esp_context *context, sum_job job) {
  // A spare sum keeps the threads off each other's cache lines.
  job.width++;
  job.sums = ESP_NEW(context, esp_sum, job.width * context->threads);
  if (!esp_parallel_polled(context, esp_ceil_div(job.task->outcome.rows, ROWS_PER_TASK),
                           10.0 * ROWS_PER_TASK, add_rows, &job)) {
    return NULL;
  }
  for (int64_t k = job.width; k < job.width * context->threads; k++) {
    esp_sum_merge(&job.sums[k % job.width], &job.sums[k]);
  }
  return job.sums;
}

static const esp_sum *sum_workers_rows(gbt_cluster *cluster, sum_job job) {
  gbt_cluster_request(cluster, (gbt_request){GBT_ASK_CONSTANT, job.terms, (int32_t)job.width, 0});
  gbt_cluster_put(cluster, job.constants, job.task->objective.outputs, sizeof *job.constants);
  return gbt_cluster_ask(cluster, job.width * (int64_t)sizeof(esp_sum), false);
}

static bool sum_rows(esp_context *context, sum_job job, double *totals) {
  const esp_resource *mark = esp_mark(context);
  gbt_cluster *cluster = job.task->cluster;
  const esp_sum *sums = cluster ? sum_workers_rows(cluster, job) : sum_own_rows(context, job);
  for (int64_t k = 0; sums && k < job.width; k++) totals[k] = esp_sum_value(&sums[k]);
  esp_release_to(context, mark);
  return sums != NULL;
}

bool gbt_constant_sums(esp_context *context, const gbt_task *task, int32_t terms,
                       const double *links, int32_t count, esp_sum *sums) {
  const esp_resource *mark = esp_mark(context);
  const sum_job job = {.terms = (term_kind)terms, .task = task, .constants = links, .width = count};
  const esp_sum *own = sum_own_rows(context, job);
  if (own) memcpy(sums, own, (size_t)count * sizeof *sums);
  esp_release_to(context, mark);
  return own != NULL;
}

// Iterative scaling, until each class is expected as often as it is observed.
static bool match_shares(esp_context *context, const gbt_task *task, const double *means,
                         double *links) {
  const int32_t classes = task->objective.outputs;
  double *expected = ESP_NEW(context, double, classes);
  const sum_job job = {.terms = PROBABILITIES, .task = task, .constants = links, .width = classes};
  double largest = INFINITY;
  for (int32_t i = 0; i < MOST_STEPS && largest > 0x1p-30; i++) {
    if (!sum_rows(context, job, expected)) {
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

static bool start_from_means(esp_context *context, const gbt_task *task, double *links) {
  const gbt_objective objective = task->objective;
  const double *means = find_means(context, task);
  if (!means) return false;
  memcpy(links, means, (size_t)objective.outputs * sizeof *links);
  if (objective.loss != GBT_AFT) gbt_to_link(objective, links);
  if (!task->outcome.offsets && objective.loss != GBT_AFT) return true;
  if (objective.loss == GBT_SOFTMAX) return match_shares(context, task, means, links);
  links[0] -= means[2];
  // An outcome that is always 0, or always a certainty, has no best link.
  const bool extreme = objective.loss != GBT_AFT &&
                       (means[0] == 0 || (objective.loss == GBT_LOGISTIC && means[0] == 1));
  return objective.loss == GBT_SQUARED || extreme || find_root(context, task, links);
}

static bool find_constants(esp_context *context, const gbt_task *task, double *links) {
  const gbt_loss loss = task->objective.loss;
  if (gbt_refits(loss)) {
    gbt_host_refit *refit = gbt_host_refit_new(context, task);
    return refit && gbt_refit_constants(refit, links);
  }
  if (loss == GBT_USER_LOSS) return task->objective.outputs > 1 || find_root(context, task, links);
  // A constant does not change these two.
  return loss == GBT_COX || loss == GBT_LAMBDARANK || start_from_means(context, task, links);
}

bool gbt_best_constant(esp_context *context, const gbt_task *task, double *links) {
  const esp_resource *mark = esp_mark(context);
  memset(links, 0, (size_t)task->objective.outputs * sizeof *links);
  const bool found = find_constants(context, task, links);
  esp_release_to(context, mark);
  return found;
}
