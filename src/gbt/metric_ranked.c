// The metrics that depend only on the order of the links. Rows with equal links count as a group.
#include "base/rank.h"
#include "gbt/metric.h"
#include "gbt/quantise.h"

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

double gbt_measure_ranked(esp_context *context, gbt_metric metric, const gbt_objective *objective,
                          const gbt_outcome *outcome, const double *links) {
  (void)objective;
  ranked_rows ranked;
  if (!rank_rows(context, outcome, links, &ranked)) return NAN;
  return area(context, metric.kind, outcome->y, &ranked);
}
