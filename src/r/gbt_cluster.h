// The core's link to a cluster: an R function that takes a message to every worker.
#ifndef ESP_R_GBT_CLUSTER_H
#define ESP_R_GBT_CLUSTER_H

#include "gbt/cluster/caller.h"
#include "r/values.h"

// The function returns a list of the replies, or NULL if a worker failed. NULL on failure.
gbt_cluster *gbt_r_cluster(esp_context *context, SEXP function);

#endif
