// What the entry point that trains shares with those of a cluster.
#ifndef ESP_R_GBT_CLUSTER_H
#define ESP_R_GBT_CLUSTER_H

#include "gbt/booster.h"
#include "r/gbt.h"

// gbt_train.c: all of a task but the user's functions and the base links. `arguments` must outlive
// it.
bool gbt_r_task(esp_context *context, SEXP arguments, gbt_task *task, gbt_monitor *monitor);

// Completes a task that holds only some of the rows, from list(first_row, rows, weighted_rows,
// heaviest), and the caller's from the `exchange` there too. R's NULL leaves the task alone.
bool gbt_r_shard(esp_context *context, SEXP shard, gbt_task *task);

// Forgets a failure that was a worker's, since the rounds so far are sound. R reports it.
bool gbt_r_forgive_lost_worker(esp_context *context, const gbt_task *task);

#endif
