// The area under the precision-recall curve, as average precision: the mean over the positive rows
// of the precision at their score.
#ifdef GBT_METRIC
GBT_METRIC(aucpr, JOINT, .alias = "pr_auc", .suits = GBT_SUITS_TWO_CLASSES, .maximise = true,
           .compares_rows = true, .value = gbt_aucpr)
#elif !defined(ESP_GBT_METRIC_AUCPR_H)
#define ESP_GBT_METRIC_AUCPR_H

#include "gbt/metric/metric.h"
#include "gbt/metric/ranks.h"

static inline double gbt_aucpr(esp_context *context, const gbt_evaluator *evaluator,
                               const double *scores) {
  gbt_ranked_classes ranked;
  if (!gbt_rank_classes(context, evaluator->outcome, scores, &ranked)) return NAN;
  esp_sum sum = {{0}};
  int64_t positives = 0, negatives = 0;
  for (int64_t rank = ranked.count - 1; rank >= 0; rank--) {
    const int64_t positive = ranked.positive[rank], negative = ranked.negative[rank];
    positives += positive;
    negatives += negative;
    if (positive == 0) continue;
    esp_sum_add(&sum, (double)positive * ((double)positives / (double)(positives + negatives)));
  }
  return esp_sum_value(&sum) / (double)positives;
}

#endif
