// The root of the mean squared error of the response.
#ifdef GBT_METRIC
GBT_METRIC(rmse, MEAN, .needs_one_score = true, .takes_root = true)
#elif !defined(ESP_GBT_METRIC_RMSE_H)
#define ESP_GBT_METRIC_RMSE_H

#include "gbt/loss/link.h"

ESP_INLINE double gbt_rmse_term(const gbt_objective *objective, gbt_row row) {
  const double error = gbt_response(objective, *row.scores) - *row.y;
  return error * error;
}

#endif
