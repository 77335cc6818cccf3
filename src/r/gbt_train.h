// What a session holds between the calls that train on its table.
#ifndef ESP_R_GBT_TRAIN_H
#define ESP_R_GBT_TRAIN_H

#include "gbt/cluster/caller.h"
#include "gbt/cluster/worker.h"
#include "r/values.h"

typedef struct {
  gbt_table table;
  gbt_backend *backend;
  gbt_cluster *cluster; // if the rows are on its workers

  // The current set of boosters. The next set replaces it.
  const esp_resource *before_boosters;
  gbt_set set;
  gbt_worker *worker; // if this process is one
} gbt_r_session;

// That of the current call, whose table has been opened.
gbt_r_session *gbt_r_current_session(const esp_context *context);

#endif
