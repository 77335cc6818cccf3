#include "gbt/cluster/caller.h"

gbt_cluster *gbt_cluster_new(esp_context *context) {
  gbt_cluster *cluster = ESP_NEW(context, gbt_cluster, 1);
  if (!cluster) return NULL;
  cluster->context = context;
  cluster->message = esp_vector_new(context, sizeof(uint64_t));
  cluster->packed = esp_vector_new(context, 1);
  cluster->reply = esp_vector_new(context, sizeof(uint64_t));
  return esp_ok(context) ? cluster : NULL;
}

void gbt_cluster_put(gbt_cluster *cluster, const void *items, int64_t count, size_t size) {
  const int64_t bytes = count * (int64_t)size, words = gbt_wire_words(bytes);
  uint64_t *room = bytes > 0 ? esp_vector_grow(cluster->context, cluster->message, words) : NULL;
  if (!room) return;
  room[words - 2] = room[words - 1] = 0;
  memcpy(room, items, (size_t)bytes);
}

void gbt_cluster_request(gbt_cluster *cluster, gbt_request request) {
  gbt_cluster_put(cluster, &request, 1, sizeof request);
}

const void *gbt_cluster_ask(gbt_cluster *cluster, int64_t reply_bytes, bool largest) {
  esp_context *context = cluster->context;
  cluster->largest = largest;
  cluster->reply->count = 0;
  const uint64_t *reply = gbt_wire_zeros(context, cluster->reply, gbt_wire_words(reply_bytes));
  const gbt_packed message = gbt_wire_pack(context, cluster->message, cluster->packed);
  cluster->message->count = 0;
  return esp_ok(context) && cluster->exchange(cluster, message) ? reply : NULL;
}

bool gbt_cluster_receive(gbt_cluster *cluster, gbt_packed reply) {
  return gbt_wire_merge(reply, cluster->largest, cluster->reply) ||
         esp_fail(cluster->context, ESP_ERROR_INTERNAL, "A worker's reply has the wrong size.");
}

void gbt_cluster_put_trees(gbt_cluster *cluster, const gbt_model *round) {
  const gbt_trees *trees = &round->trees;
  const int32_t nodes = (int32_t)round->nodes;
  const int64_t words = round->level_words;
  gbt_cluster_request(cluster, (gbt_request){GBT_ASK_TREES, 0, nodes, words});
  gbt_cluster_put(cluster, trees->roots, trees->count, sizeof *trees->roots);
  gbt_cluster_put(cluster, trees->routes, nodes, sizeof *trees->routes);
  gbt_cluster_put(cluster, trees->values, nodes, sizeof *trees->values);
  gbt_cluster_put(cluster, trees->level_sets, words, sizeof *trees->level_sets);
}

const esp_sum *gbt_cluster_evaluate(gbt_cluster *cluster, int32_t metrics) {
  gbt_cluster_request(cluster, (gbt_request){.kind = GBT_ASK_EVALUATE});
  return gbt_cluster_ask(cluster, (1 + metrics) * (int64_t)sizeof(esp_sum), false);
}
