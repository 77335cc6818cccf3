// Absolute error, |score - y|. The score estimates the median.
//
// The true hessian is zero. A hessian of 1 shapes the tree by least squares on the gradients, and
// the leaves are then refitted (Friedman, 2001).
#ifdef GBT_LOSS
GBT_LOSS(absolute, POINTWISE, .outcome = GBT_NUMBERS, .link = GBT_IDENTITY, .has_kink = true,
         .refit = GBT_REFIT_MEDIAN, .metrics = "mae rmse deviance",
         .export_name = "reg:squarederror")
#elif !defined(ESP_GBT_LOSS_ABSOLUTE_H)
#define ESP_GBT_LOSS_ABSOLUTE_H

#include "gbt/loss/loss.h"

ESP_INLINE gbt_gradient gbt_absolute_gradient(double score, double y, double parameter) {
  (void)parameter;
  const double error = score - y;
  return gbt_make_gradient(error > 0 ? 1.0 : error < 0 ? -1.0 : 0.0, 1);
}

ESP_INLINE double gbt_absolute_deviance(double score, double y, double parameter) {
  (void)parameter;
  return fabs(score - y);
}

#endif
