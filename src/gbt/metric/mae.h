// The mean absolute error of the response.
#ifdef GBT_METRIC
GBT_METRIC(mae, MEAN, .needs_one_score = true)
#elif !defined(ESP_GBT_METRIC_MAE_H)
#define ESP_GBT_METRIC_MAE_H

#include "gbt/loss/link.h"

ESP_INLINE double gbt_mae_term(const gbt_objective *objective, gbt_row row) {
  return fabs(gbt_response(objective, *row.scores) - *row.y);
}

#endif
