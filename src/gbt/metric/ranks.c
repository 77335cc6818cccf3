// The metrics that depend only on the order of the links. Rows with equal links count as a group.
#include "base/rank.h"
#include "gbt/metric/metric.h"
#include "gbt/tree/quantise.h"

// The rows of positive weight.
typedef struct {
  int64_t count;
  int32_t *rows, *ranks;
  int64_t *weights; // in fixed point
} ranked_rows;

static bool rank_rows(esp_context *context, const gbt_outcome *outcome, const double *links,
                      ranked_rows *ranked) {
  int64_t count = 0;
  for (int64_t row = 0; row < outcome->rows; row++) count += gbt_weight(outcome, row) > 0;
  double *values = ESP_NEW(context, double, count);
  *ranked =
      (ranked_rows){0, ESP_NEW(context, int32_t, count), NULL, ESP_NEW(context, int64_t, count)};
  if (!esp_ok(context)) return false;
  const int32_t unit = gbt_weight_unit(outcome);
  for (int32_t row = 0; row < outcome->rows; row++) {
    if (!(gbt_weight(outcome, row) > 0)) continue;
    values[ranked->count] = links[row];
    ranked->weights[ranked->count] = gbt_fixed_weight(gbt_weight(outcome, row), unit);
    ranked->rows[ranked->count++] = row;
  }
  ranked->ranks = esp_ranks(context, values, count);
  return esp_ok(context);
}

// The area under the ROC curve, or the average precision, with tied rows entering together.
static double area(esp_context *context, gbt_metric_kind kind, const double *y,
                   const ranked_rows *ranked) {
  int64_t *positive = ESP_NEW(context, int64_t, ranked->count);
  int64_t *negative = ESP_NEW(context, int64_t, ranked->count);
  if (!esp_ok(context)) return NAN;
  for (int64_t i = 0; i < ranked->count; i++) {
    const int64_t share = gbt_round((double)ranked->weights[i] * y[ranked->rows[i]]);
    positive[ranked->ranks[i]] += share;
    negative[ranked->ranks[i]] += ranked->weights[i] - share;
  }
  esp_sum sum = {0};
  int64_t positives = 0, negatives = 0;
  for (int64_t rank = ranked->count - 1; rank >= 0; rank--) {
    positives += positive[rank];
    negatives += negative[rank];
    if (kind == GBT_AUC) {
      esp_sum_add(&sum, (double)negative[rank] * ((double)positives - (double)positive[rank] / 2));
    } else if (positive[rank] > 0) {
      esp_sum_add(&sum,
                  (double)positive[rank] * ((double)positives / (double)(positives + negatives)));
    }
  }
  return esp_sum_value(&sum) / ((double)positives * (kind == GBT_AUC ? (double)negatives : 1));
}

// A Fenwick tree: the weight at ranks below `end`.
static int64_t weight_below(const int64_t *tree, int64_t end) {
  int64_t total = 0;
  for (; end > 0; end &= end - 1) total += tree[end - 1];
  return total;
}

// Going back in time, a row joins the tree at its lower bound, and is compared with those in the
// tree at its upper bound. So at equal times the censored join first, and the events last.
static int32_t *order_bounds(esp_context *context, const gbt_outcome *outcome,
                             const ranked_rows *ranked) {
  const int64_t count = ranked->count;
  if (2 * count > INT32_MAX) {
    esp_fail(context, ESP_ERROR_INPUT,
             "`eval_metric` \"concordance\" takes at most 2^30 - 1 rows.");
  }
  double *times = ESP_NEW(context, double, 2 * count);
  if (!times) return NULL;
  for (int64_t i = 0; i < count; i++) {
    times[i] = -outcome->y[ranked->rows[i]];
    times[count + i] = -outcome->y[outcome->rows + ranked->rows[i]];
  }
  const int32_t *ranks = esp_ranks(context, times, 2 * count);
  if (!ranks) return NULL;
  for (int64_t i = 0; i < count; i++) {
    const bool event = ranks[i] == ranks[count + i];
    times[i] = 3.0 * ranks[i] + (event ? 2 : 0);
    times[count + i] = 3.0 * ranks[count + i] + 1;
  }
  return esp_order(context, esp_ranks(context, times, 2 * count), 2 * count);
}

// Of the pairs in which one time is surely earlier, the share in which it has the higher link.
static double concordance(esp_context *context, const gbt_outcome *outcome,
                          const ranked_rows *ranked) {
  const int64_t count = ranked->count;
  int64_t *tree = ESP_NEW(context, int64_t, count);
  const int32_t *order = order_bounds(context, outcome, ranked);
  if (!order) return NAN;
  esp_sum higher = {0}, pairs = {0};
  int64_t joined = 0;
  for (int64_t k = 0; k < 2 * count; k++) {
    const int64_t i = order[k] % count, rank = ranked->ranks[i], weight = ranked->weights[i];
    if (order[k] < count) {
      for (int64_t at = rank; at < count; at |= at + 1) tree[at] += weight;
      joined += weight;
    } else {
      const double twice = (double)weight_below(tree, rank) + (double)weight_below(tree, rank + 1);
      esp_sum_add(&higher, (double)weight * (twice / 2));
      esp_sum_add(&pairs, (double)weight * (double)joined);
    }
  }
  return esp_sum_value(&higher) / esp_sum_value(&pairs);
}

double gbt_measure_ranked(esp_context *context, gbt_metric metric, const gbt_objective *objective,
                          const gbt_outcome *outcome, const double *links) {
  ranked_rows ranked;
  if (!rank_rows(context, outcome, links, &ranked)) return NAN;
  if (metric.kind != GBT_CONCORDANCE) return area(context, metric.kind, outcome->y, &ranked);
  // Cox's link is a risk, and AFT's a time.
  const double share = concordance(context, outcome, &ranked);
  return objective->loss == GBT_COX ? share : 1 - share;
}
