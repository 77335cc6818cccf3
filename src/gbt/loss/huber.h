// Huber's loss: squared error up to a distance of `slope`, and linear beyond. As for absolute
// error, the hessian is 1 and the leaves are refitted.
#ifdef GBT_LOSS
GBT_LOSS(huber, POINTWISE, .outcome = GBT_NUMBERS, .link = GBT_IDENTITY, .refit = GBT_REFIT_HUBER,
         .parameter = "huber_slope", .metrics = "deviance rmse mae",
         .export_name = "reg:squarederror")
#elif !defined(ESP_GBT_LOSS_HUBER_H)
#define ESP_GBT_LOSS_HUBER_H

#include "gbt/loss/loss.h"

ESP_INLINE gbt_gradient gbt_huber_gradient(double score, double y, double slope) {
  return gbt_make_gradient(esp_clamp(score - y, -slope, slope), 1);
}

ESP_INLINE double gbt_huber_deviance(double score, double y, double slope) {
  const double error = fabs(score - y);
  return error <= slope ? error * error / 2 : slope * (error - slope / 2);
}

#endif
