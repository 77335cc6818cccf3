// The caller's messages to its workers; see protocol.h.
#ifndef ESP_GBT_CLUSTER_CALLER_H
#define ESP_GBT_CLUSTER_CALLER_H

#include "base/sum.h"
#include "gbt/cluster/protocol.h"

typedef struct gbt_cluster gbt_cluster;
struct gbt_cluster {
  // Sends every worker the message, and gives each reply to gbt_cluster_receive().
  bool (*exchange)(gbt_cluster *cluster, gbt_packed message);
  const void *data;
  esp_context *context;
  bool lost; // the failure was a worker's, and the rounds so far are valid

  esp_vector *message, *packed, *reply;
  bool largest; // how the replies that are due merge
};

// NULL on failure. The caller sets `exchange` and `data`.
gbt_cluster *gbt_cluster_new(esp_context *context);

// Adds a request's header, or one of its arrays, to the next message.
void gbt_cluster_request(gbt_cluster *cluster, gbt_request request);
void gbt_cluster_put(gbt_cluster *cluster, const void *items, int64_t count, size_t size);

// Sends the message. Returns the merged replies, which last until the next, or NULL on failure.
const void *gbt_cluster_ask(gbt_cluster *cluster, int64_t reply_bytes, bool largest);

bool gbt_cluster_receive(gbt_cluster *cluster, gbt_packed reply);

// Adds a round's trees to the next message.
void gbt_cluster_put_trees(gbt_cluster *cluster, const gbt_model *round);

// The exact sum of the evaluated rows' weights, and then that of each metric's terms.
const esp_sum *gbt_cluster_evaluate(gbt_cluster *cluster, int32_t metrics);

#endif
