// The boosting driver, which serves every device.
#ifndef ESP_GBT_TRAINER_H
#define ESP_GBT_TRAINER_H

#include "gbt/booster.h"
#include "gbt/predict/forest.h"

typedef struct {
  gbt_forest_builder forest;
  gbt_monitor monitor; // the caller sets its rule
  bool imprecise;      // the first round's gradients span more than the widest format holds
} gbt_boosted;

// Completes a task whose other fields are set.
bool gbt_prepare_loss(esp_context *context, gbt_task *task);

// For the task's cluster, or else the context's device.
gbt_engine *gbt_start_engine(esp_context *context, const gbt_task *task);

bool gbt_boost(esp_context *context, const gbt_task *task, gbt_boosted *result);

#endif
