// A loss that the caller computes.
#ifndef ESP_GBT_LOSS_USER_H
#define ESP_GBT_LOSS_USER_H

#include "gbt/backend.h"

// Weighted, in new memory. NULL on failure.
gbt_gradient *gbt_user_derivatives(esp_context *context, const gbt_task *task, const double *links);

#endif
