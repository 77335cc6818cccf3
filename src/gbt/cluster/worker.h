// A worker's side of a fit on a cluster; see protocol.h.
#ifndef ESP_GBT_CLUSTER_WORKER_H
#define ESP_GBT_CLUSTER_WORKER_H

#include "gbt/engine.h"

typedef struct gbt_worker gbt_worker;

// The context and the task must last as long as the worker. NULL on failure.
gbt_worker *gbt_worker_new(esp_context *context, gbt_task *task);

// Carries out a packed message. Returns the packed reply, or NULL on failure.
const esp_vector *gbt_worker_serve(gbt_worker *worker, const uint64_t *packed, int64_t count);

#endif
