// A worker's side of a fit on a cluster; see protocol.h.
#ifndef ESP_GBT_CLUSTER_WORKER_H
#define ESP_GBT_CLUSTER_WORKER_H

#include "gbt/backend.h"
#include "gbt/cluster/protocol.h"

typedef struct gbt_worker gbt_worker;

// The backend has the shard as its table. It and the booster must last as long as the worker. NULL
// on failure.
gbt_worker *gbt_worker_new(gbt_backend *backend, gbt_booster *booster);

// Carries out a message. The reply lasts until the next.
bool gbt_worker_serve(gbt_worker *worker, gbt_packed message, gbt_packed *reply);

#endif
