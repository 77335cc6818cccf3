#include "r/gbt_cluster.h"

#include "gbt/metric/registry.h"
#include "r/call.h"
#include "r/gbt_loss.h"

typedef struct {
  gbt_cluster *cluster;
  gbt_packed message;
} exchange_call;

static SEXP call_exchange(void *data) {
  const exchange_call *call = data;
  gbt_cluster *cluster = call->cluster;
  SEXP message = PROTECT(esp_r_copy(RAWSXP, call->message.bytes, call->message.size));
  SEXP replies = PROTECT(Rf_eval(PROTECT(Rf_lang2((SEXP)cluster->data, message)), R_BaseEnv));
  cluster->lost = replies == R_NilValue;
  if (cluster->lost) esp_fail(cluster->context, ESP_ERROR_INTERNAL, "A worker failed.");
  for (int64_t i = 0; i < Rf_xlength(replies); i++) {
    SEXP reply = VECTOR_ELT(replies, i);
    gbt_cluster_receive(cluster, (gbt_packed){RAW_RO(reply), XLENGTH(reply)});
  }
  UNPROTECT(3);
  return R_NilValue;
}

static bool exchange(gbt_cluster *cluster, gbt_packed message) {
  exchange_call call = {cluster, message};
  return esp_r_callback(cluster->context, call_exchange, &call);
}

gbt_cluster *gbt_r_cluster(esp_context *context, SEXP function) {
  gbt_cluster *cluster = gbt_cluster_new(context);
  if (!cluster) return NULL;
  cluster->exchange = exchange;
  cluster->data = function;
  return cluster;
}

// The workers' metrics before the first new round, from list(exchange, metrics).
static SEXP gbt_cluster_metrics(esp_context *context, SEXP arguments) {
  SEXP metrics = esp_r_field(arguments, "metrics");
  gbt_cluster *cluster = gbt_r_cluster(context, esp_r_field(arguments, "exchange"));
  const esp_sum *sums = cluster ? gbt_cluster_evaluate(cluster, LENGTH(metrics)) : NULL;
  if (!sums) return R_NilValue;
  SEXP values = PROTECT(Rf_allocVector(REALSXP, LENGTH(metrics)));
  for (int32_t k = 0; k < LENGTH(metrics); k++) {
    gbt_evaluator evaluator = gbt_r_metric(VECTOR_ELT(metrics, k));
    evaluator.total_weight = esp_sum_value(&sums[0]);
    REAL(values)[k] = gbt_mean_of_terms(&evaluator, &sums[1 + k]);
  }
  UNPROTECT(1);
  return values;
}

ESP_R_ENTRY(gbt_cluster_metrics)
