// A metric that is written in R.
#ifdef GBT_METRIC
GBT_METRIC(user, JOINT, .value = gbt_user_metric)
#elif !defined(ESP_GBT_METRIC_USER_H)
#define ESP_GBT_METRIC_USER_H

#include "gbt/metric/metric.h"

static inline double gbt_user_metric(esp_context *context, const gbt_evaluator *evaluator,
                                     const double *scores) {
  const int64_t cells = evaluator->outcome->rows * evaluator->objective->score_width;
  double value = NAN;
  esp_call(context, evaluator->callback, scores, cells, &value, 1);
  return value;
}

#endif
