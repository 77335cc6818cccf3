// The area under the ROC curve: the chance that a positive row has a higher score than a negative
// one, with a tie counted as a half.
#ifdef GBT_METRIC
GBT_METRIC(auc, JOINT, .suits = GBT_SUITS_TWO_CLASSES, .maximise = true, .compares_rows = true,
           .value = gbt_auc)
#elif !defined(ESP_GBT_METRIC_AUC_H)
#define ESP_GBT_METRIC_AUC_H

#include "gbt/metric/metric.h"
#include "gbt/metric/ranks.h"

static inline double gbt_auc(esp_context *context, const gbt_evaluator *evaluator,
                             const double *scores) {
  gbt_ranked_classes ranked;
  if (!gbt_rank_classes(context, evaluator->outcome, scores, &ranked)) return NAN;
  esp_sum sum = {{0}};
  int64_t positives = 0, negatives = 0;
  for (int64_t rank = ranked.count - 1; rank >= 0; rank--) {
    const int64_t positive = ranked.positive[rank], negative = ranked.negative[rank];
    positives += positive;
    negatives += negative;
    esp_sum_add(&sum, (double)negative * ((double)positives - (double)positive / 2));
  }
  return esp_sum_value(&sum) / ((double)positives * (double)negatives);
}

#endif
