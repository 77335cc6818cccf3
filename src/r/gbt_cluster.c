// A fit on a cluster: the caller's link to R's exchange of messages, and a worker's entry points.
#include "r/gbt_cluster.h"

#include <stdlib.h>

#include "gbt/cluster/caller.h"
#include "gbt/cluster/worker.h"
#include "r/entry.h"

static SEXP raw_of(gbt_packed packed) {
  SEXP raw = Rf_allocVector(RAWSXP, packed.size);
  memcpy(RAW(raw), packed.bytes, (size_t)packed.size);
  return raw;
}

static gbt_packed packed_in(SEXP raw) {
  return (gbt_packed){RAW_RO(raw), XLENGTH(raw)};
}

// The caller -------------------------------------------------------------------------------------

typedef struct {
  gbt_cluster *cluster;
  gbt_packed message;
} exchange_call;

// The R function returns a list of the replies, or NULL if a worker failed.
static SEXP call_exchange(void *data) {
  const exchange_call *call = data;
  gbt_cluster *cluster = call->cluster;
  SEXP message = PROTECT(raw_of(call->message));
  SEXP replies = PROTECT(Rf_eval(PROTECT(Rf_lang2((SEXP)cluster->data, message)), R_BaseEnv));
  cluster->lost = replies == R_NilValue;
  if (cluster->lost) esp_fail(cluster->context, ESP_ERROR_INTERNAL, "A worker failed.");
  for (int64_t i = 0; i < Rf_xlength(replies); i++) {
    gbt_cluster_receive(cluster, packed_in(VECTOR_ELT(replies, i)));
  }
  UNPROTECT(3);
  return R_NilValue;
}

static bool exchange(gbt_cluster *cluster, gbt_packed message) {
  exchange_call call = {cluster, message};
  return esp_r_callback(cluster->context, call_exchange, &call);
}

static gbt_cluster *connect_cluster(esp_context *context, SEXP function) {
  gbt_cluster *cluster = gbt_cluster_new(context);
  if (!cluster) return NULL;
  cluster->exchange = exchange;
  cluster->data = function;
  return cluster;
}

bool gbt_r_shard(esp_context *context, SEXP shard, gbt_task *task) {
  if (shard == R_NilValue) return true;
  task->params.first_row = esp_r_int(shard, "first_row");
  task->params.other_rows = esp_r_int(shard, "rows") - (int32_t)task->data.rows;
  task->weight_unit = gbt_unit_of_weights(gbt_exponent(esp_r_double(shard, "heaviest")),
                                          esp_r_int(shard, "weighted_rows"));
  SEXP function = esp_r_field(shard, "exchange");
  if (function != R_NilValue) task->cluster = connect_cluster(context, function);
  return esp_ok(context);
}

bool gbt_r_forgive_lost_worker(esp_context *context, const gbt_task *task) {
  if (task->cluster && task->cluster->lost) context->status = ESP_OK;
  return esp_ok(context);
}

// The workers' metrics before the first new round, from list(exchange, metrics).
static SEXP gbt_cluster_metrics(esp_context *context, SEXP arguments) {
  SEXP metrics = esp_r_field(arguments, "metrics");
  gbt_cluster *cluster = connect_cluster(context, esp_r_field(arguments, "exchange"));
  const esp_sum *sums = cluster ? gbt_cluster_measure(cluster, LENGTH(metrics)) : NULL;
  if (!sums) return R_NilValue;
  SEXP values = PROTECT(Rf_allocVector(REALSXP, LENGTH(metrics)));
  for (int32_t k = 0; k < LENGTH(metrics); k++) {
    const gbt_gauge gauge = {.metric = gbt_r_metric(VECTOR_ELT(metrics, k)),
                             .total_weight = esp_sum_value(&sums[0])};
    REAL(values)[k] = gbt_pointwise_metric(&gauge, &sums[1 + k]);
  }
  UNPROTECT(1);
  return values;
}

// A worker ---------------------------------------------------------------------------------------

// Its context outlives the calls, and so cannot poll: R is answered after every step instead.
typedef struct {
  esp_context context;
  gbt_task task;
  gbt_worker *worker;
} session;

static void close_session(SEXP handle) {
  session *own = R_ExternalPtrAddr(handle);
  if (!own) return;
  esp_close(&own->context);
  free(own);
  R_ClearExternalPtr(handle);
  R_SetExternalPtrProtected(handle, R_NilValue);
}

// A failure ends the session, and becomes that of the call.
static SEXP pass_on_failure(esp_context *context, SEXP handle) {
  const session *own = R_ExternalPtrAddr(handle);
  esp_fail(context, own->context.status, "%s", own->context.message);
  close_session(handle);
  return R_NilValue;
}

// From the arguments of ffi_gbt_train, which the handle keeps alive.
static SEXP gbt_open_shard(esp_context *context, SEXP arguments) {
  SEXP handle = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, arguments));
  R_RegisterCFinalizer(handle, close_session);
  session *own = calloc(1, sizeof *own);
  R_SetExternalPtrAddr(handle, own);
  if (own) {
    own->context = esp_open(context->device, context->threads);
    gbt_monitor unused;
    if (gbt_r_task(&own->context, arguments, &own->task, &unused)) {
      own->worker = gbt_worker_new(&own->context, &own->task);
    }
    if (!own->worker) pass_on_failure(context, handle);
  } else {
    esp_fail(context, ESP_ERROR_MEMORY, "Cannot allocate the memory for a shard.");
  }
  UNPROTECT(1);
  return handle;
}

static SEXP gbt_serve_shard(esp_context *context, SEXP arguments) {
  SEXP handle = esp_r_field(arguments, "handle");
  SEXP message = esp_r_vector(arguments, "message", RAWSXP, ESP_ANY_LENGTH);
  const session *own = R_ExternalPtrAddr(handle);
  if (!own) {
    esp_fail(context, ESP_ERROR_INTERNAL, "The worker's part in the fit has ended.");
    return R_NilValue;
  }
  gbt_packed reply;
  return gbt_worker_serve(own->worker, packed_in(message), &reply)
             ? raw_of(reply)
             : pass_on_failure(context, handle);
}

static SEXP gbt_close_shard(esp_context *context, SEXP arguments) {
  (void)context;
  close_session(esp_r_field(arguments, "handle"));
  return R_NilValue;
}

ESP_R_ENTRY(gbt_cluster_metrics)
ESP_R_ENTRY(gbt_open_shard)
ESP_R_ENTRY(gbt_serve_shard)
ESP_R_ENTRY(gbt_close_shard)
