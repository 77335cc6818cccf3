#include "gbt/metric/ranks.h"

#include "base/rank.h"
#include "gbt/tree/quantise.h"

bool gbt_rank_rows(esp_context *context, const gbt_outcome *outcome, const double *scores,
                   gbt_ranked_rows *ranked) {
  int64_t count = 0;
  for (int64_t row = 0; row < outcome->rows; row++) count += gbt_weight(outcome, row) > 0;
  double *values = ESP_NEW(context, double, count);
  *ranked = (gbt_ranked_rows){0, ESP_NEW(context, int32_t, count), NULL,
                              ESP_NEW(context, int64_t, count)};
  if (!esp_ok(context)) return false;
  const int32_t unit = gbt_weight_unit(outcome);
  for (int32_t row = 0; row < outcome->rows; row++) {
    if (!(gbt_weight(outcome, row) > 0)) continue;
    values[ranked->count] = scores[row];
    ranked->weights[ranked->count] = esp_fixed_weight(gbt_weight(outcome, row), unit);
    ranked->rows[ranked->count++] = row;
  }
  ranked->ranks = esp_ranks(context, values, count);
  return esp_ok(context);
}

bool gbt_rank_classes(esp_context *context, const gbt_outcome *outcome, const double *scores,
                      gbt_ranked_classes *classes) {
  gbt_ranked_rows ranked;
  if (!gbt_rank_rows(context, outcome, scores, &ranked)) return false;
  *classes = (gbt_ranked_classes){ranked.count, ESP_NEW(context, int64_t, ranked.count),
                                  ESP_NEW(context, int64_t, ranked.count)};
  if (!esp_ok(context)) return false;
  for (int64_t i = 0; i < ranked.count; i++) {
    const int64_t share = esp_round((double)ranked.weights[i] * outcome->y[ranked.rows[i]]);
    classes->positive[ranked.ranks[i]] += share;
    classes->negative[ranked.ranks[i]] += ranked.weights[i] - share;
  }
  return true;
}
