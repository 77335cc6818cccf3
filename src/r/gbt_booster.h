// Reading what R/gbt-watch.R and R/gbt-train.R add to a training task.
#ifndef ESP_R_GBT_BOOSTER_H
#define ESP_R_GBT_BOOSTER_H

#include "gbt/booster.h"
#include "r/gbt.h"

// Sets the task's `watch` and the monitor's rule. `list` may be NULL (R's).
bool gbt_r_watch(esp_context *context, SEXP list, const gbt_bins *bins, gbt_task *task,
                 gbt_monitor *monitor);

typedef struct {
  SEXP arguments; // of ffi_gbt_train
  const gbt_task *task;
} gbt_r_user;

gbt_user gbt_r_user_functions(const gbt_r_user *user);

#endif
