// The backend whose rows are on the workers of a cluster.
#ifndef ESP_GBT_CLUSTER_BACKEND_H
#define ESP_GBT_CLUSTER_BACKEND_H

#include "gbt/backend.h"
#include "gbt/cluster/caller.h"

// `table` has the layout of the workers' shards, and no rows. It admits one booster. NULL on
// failure.
gbt_backend *gbt_cluster_backend(gbt_cluster *cluster, const gbt_table *table);

#endif
