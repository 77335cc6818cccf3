// For most losses without offsets, the best constant response is the outcome's weighted mean.
// Otherwise Newton's method starts from there, and finds the score at which the gradients sum to
// zero. Only exact sums reach this file, so the result does not depend on where the rows are.
#include "gbt/base_score.h"

#include "gbt/loss/link.h"
#include "gbt/refit.h"

enum { MOST_STEPS = 120 };

static bool sum_rows(gbt_rows *rows, gbt_terms terms, const double *constants, int32_t count,
                     double *totals) {
  const esp_resource *mark = esp_mark(rows->context);
  esp_sum *sums = ESP_NEW(rows->context, esp_sum, count);
  if (!sums || !rows->sum(rows, terms, constants, count, sums)) return false;
  for (int32_t k = 0; k < count; k++) totals[k] = esp_sum_value(&sums[k]);
  esp_release_to(rows->context, mark);
  return true;
}

// The weighted mean of each score's outcome, then the total weight, then the mean offset. NULL on
// failure.
static double *find_means(gbt_rows *rows) {
  const int32_t width = rows->booster->objective.score_width;
  double *means = ESP_NEW(rows->context, double, width + 2);
  if (!means || !sum_rows(rows, GBT_SUM_OUTCOMES, means, width + 2, means)) return NULL;
  for (int32_t k = 0; k < width + 2; k++) {
    if (k != width) means[k] /= means[width];
    if (isfinite(means[k])) continue;
    esp_fail(rows->context, ESP_ERROR_INPUT,
             "The sum of the outcome, of `weights` or of `offset` overflows. Rescale it.");
    return NULL;
  }
  return means;
}

// NaN on failure. Where the sums overflow, only the direction is known.
static double newton_step(gbt_rows *rows, double score) {
  double sums[2];
  if (!sum_rows(rows, GBT_SUM_GRADIENTS, &score, 2, sums)) return NAN;
  return sums[0] == 0 || !isfinite(sums[1]) ? -sums[0] : -sums[0] / sums[1];
}

// Newton's method from `*score`. Where its steps do not halve, this doubles its reach until the
// root is bracketed, and then bisects. Leaves `*score` alone if it finds no minimum.
static bool find_root(gbt_rows *rows, double *score) {
  double at = *score, lower = -INFINITY, upper = INFINITY, reach = 1, last = INFINITY;
  for (int32_t i = 0; i < MOST_STEPS; i++) {
    const double step = newton_step(rows, at);
    if (isnan(step)) break;
    *(step < 0 ? &upper : &lower) = at;
    const double tolerance = 0x1p-40 * fabs(at);
    if (fabs(step) <= tolerance || upper - lower <= fmax(tolerance, 0x1p-60)) {
      *score = at + esp_clamp(step, -tolerance, tolerance);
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
  return esp_ok(rows->context);
}

// Iterative scaling, until each class is expected as often as it is observed.
static bool match_shares(gbt_rows *rows, const double *means, double *scores) {
  const int32_t classes = rows->booster->objective.score_width;
  double *expected = ESP_NEW(rows->context, double, classes), largest = INFINITY;
  for (int32_t i = 0; i < MOST_STEPS && largest > 0x1p-30; i++) {
    if (!expected || !sum_rows(rows, GBT_SUM_PROBABILITIES, scores, classes, expected))
      return false;
    largest = 0;
    for (int32_t k = 0; k < classes; k++) {
      const double step = esp_log(fmax(means[k], GBT_LEAST_PROBABILITY) /
                                  fmax(expected[k] / means[classes], GBT_LEAST_PROBABILITY));
      scores[k] += step;
      largest = fmax(largest, fabs(step));
    }
  }
  return true;
}

// Whether no finite score gives this mean as its response.
static bool is_out_of_reach(gbt_link link, double mean) {
  return (link == GBT_LOG && mean == 0) || (link == GBT_LOGIT && (mean == 0 || mean == 1));
}

static bool start_from_means(gbt_rows *rows, double *scores) {
  const gbt_objective *objective = &rows->booster->objective;
  const int32_t width = objective->score_width;
  const bool at_mean = objective->loss->start == GBT_START_AT_MEAN;
  const bool mean_is_score = gbt_is_censored(objective->loss); // it is that of the log times
  const double *means = find_means(rows);
  if (!means) return false;
  memcpy(scores, means, (size_t)width * sizeof *scores);
  if (!mean_is_score) gbt_to_scores(objective, scores);
  if (at_mean && !rows->booster->outcome.offsets) return true;
  if (objective->link == GBT_SOFTMAX) return match_shares(rows, means, scores);
  scores[0] -= means[width + 1];
  if (width > 1 || (at_mean && objective->link == GBT_IDENTITY)) return true;
  return (!mean_is_score && is_out_of_reach(objective->link, means[0])) || find_root(rows, scores);
}

// Each of several outcomes starts where it would alone, on the rows that have it.
static bool start_each_outcome(const gbt_rows *all, double *scores) {
  const gbt_outcome *outcome = &all->booster->outcome;
  const int64_t count = outcome->rows;
  double *weights = ESP_NEW(all->context, double, count);
  gbt_booster alone = *all->booster;
  alone.objective = gbt_with_one_score(alone.objective);
  gbt_rows *rows = gbt_host_rows(all->context, all->table, &alone);
  for (int32_t k = 0; k < all->booster->objective.outcomes && esp_ok(all->context); k++) {
    alone.outcome.y = outcome->y + k * count;
    alone.outcome.offsets = outcome->offsets ? outcome->offsets + k * count : NULL;
    alone.outcome.weights = weights;
    bool any = false;
    for (int64_t row = 0; row < count; row++) {
      weights[row] = gbt_is_observed(alone.outcome.y[row]) ? gbt_weight(outcome, row) : 0;
      any |= weights[row] > 0;
    }
    if (!any) {
      return esp_fail(all->context, ESP_ERROR_INPUT,
                      "Column %d of the outcome is missing in every row that a model trains on.",
                      k + 1);
    }
    start_from_means(rows, scores + k);
  }
  return esp_ok(all->context);
}

bool gbt_find_base_scores(gbt_rows *rows, double *scores) {
  const gbt_objective *objective = &rows->booster->objective;
  const gbt_loss *loss = objective->loss;
  if (objective->outcomes > 1) return start_each_outcome(rows, scores);
  memset(scores, 0, (size_t)objective->score_width * sizeof *scores);
  if (loss->refit) return gbt_refit_constants(rows, scores);
  if (loss->start == GBT_START_AT_ZERO) return true;
  // Without a known link, the outcome's mean says nothing of the score.
  if (loss->link == GBT_UNKNOWN_LINK) return objective->score_width > 1 || find_root(rows, scores);
  return start_from_means(rows, scores);
}

bool gbt_find_tie_width(gbt_rows *rows, double *width) {
  double sums[2];
  if (!sum_rows(rows, GBT_SUM_EXPONENTS, rows->booster->base_scores, 2, sums)) return false;
  const double exponent = sums[0] / sums[1];
  *width = isfinite(exponent) ? esp_times_pow2(1, (int32_t)floor(exponent + 0.5) - 5) : 0;
  return true;
}
