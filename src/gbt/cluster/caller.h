// The caller's side of a fit on a cluster; see protocol.h.
#ifndef ESP_GBT_CLUSTER_CALLER_H
#define ESP_GBT_CLUSTER_CALLER_H

#include "gbt/cluster/protocol.h"

struct gbt_cluster {
  // Sends every worker the message, and gives each reply to gbt_cluster_receive().
  bool (*exchange)(gbt_cluster *cluster, gbt_packed message);
  const void *data;
  esp_context *context;
  bool lost; // the failure was a worker's, and the rounds so far are sound

  esp_vector *message, *packed, *reply;
  bool largest; // how the replies that are due merge

  gbt_engine local; // the operations that the cluster's engine replaces
  esp_vector *orders, *level_sets;
};

// NULL on failure. The caller sets `exchange` and `data`.
gbt_cluster *gbt_cluster_new(esp_context *context);

// Adds a request's header, or one of its arrays, to the next message.
void gbt_cluster_request(gbt_cluster *cluster, gbt_request request);
void gbt_cluster_put(gbt_cluster *cluster, const void *items, int64_t count, size_t size);

// Sends the message. Returns the merged replies, which last until the next, or NULL on failure.
const void *gbt_cluster_ask(gbt_cluster *cluster, int64_t reply_bytes, bool largest);

// The same, into memory of the caller's.
bool gbt_cluster_ask_into(gbt_cluster *cluster, void *reply, int64_t bytes, bool largest);

bool gbt_cluster_receive(gbt_cluster *cluster, gbt_packed reply);

void gbt_cluster_put_trees(gbt_cluster *cluster, const gbt_growth *growth, int32_t nodes);

// The exact sum of the watched rows' weights, and then that of each metric's terms.
const esp_sum *gbt_cluster_measure(gbt_cluster *cluster, int32_t metrics);

// engine.c
gbt_engine *gbt_cluster_engine(esp_context *context, const gbt_task *task);

#endif
