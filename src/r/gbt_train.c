// The entry points that train, all under a session. The table is opened once. Any number of sets of
// boosters then start on it in turn, and each is trained in as many calls as R likes.
#include "r/gbt_train.h"

#include "gbt/cluster/backend.h"
#include "gbt/trainer.h"
#include "r/call.h"
#include "r/gbt_booster.h"
#include "r/gbt_cluster.h"
#include "r/gbt_loss.h"
#include "r/gbt_scoring.h"
#include "r/gbt_table.h"

enum { KEPT_TABLE, KEPT_BOOSTERS };

gbt_r_session *gbt_r_current_session(const esp_context *context) {
  return *esp_r_session_data(context);
}

static gbt_backend *open_backend(esp_context *context, SEXP arguments, gbt_r_session *session) {
  SEXP exchange = esp_r_field(esp_r_field(arguments, "shard"), "exchange");
  if (exchange != R_NilValue) {
    session->cluster = gbt_r_cluster(context, exchange);
    return session->cluster ? gbt_cluster_backend(session->cluster, &session->table) : NULL;
  }
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) return gbt_cuda_backend(context, &session->table);
#endif
  const gbt_objective objective = gbt_r_objective(esp_r_field(arguments, "objective"));
  return gbt_cpu_backend(context, &session->table, objective.trees_per_round);
}

// From list(bins, codes, objective). On a cluster, `shard` is list(first_row, rows), and the
// caller's has the `exchange` too. Returns whether the table was new to the session.
static SEXP gbt_open_table(esp_context *context, SEXP arguments) {
  if (gbt_r_current_session(context)) return Rf_ScalarLogical(FALSE);
  // An earlier attempt may have failed.
  esp_release_to(context, NULL);
  esp_r_keep(context, KEPT_TABLE, arguments);
  const gbt_bins bins = gbt_r_bins(esp_r_field(arguments, "bins"));
  gbt_r_session *session = ESP_NEW(context, gbt_r_session, 1);
  if (!session || !gbt_r_table(context, esp_r_field(arguments, "codes"), &bins, &session->table))
    return R_NilValue;
  SEXP shard = esp_r_field(arguments, "shard");
  if (shard != R_NilValue) {
    session->table.first_row = esp_r_int(shard, "first_row");
    session->table.all_rows = esp_r_int(shard, "rows");
  }
  session->backend = open_backend(context, arguments, session);
  session->before_boosters = esp_mark(context);
  if (session->backend) *esp_r_session_data(context) = session;
  return Rf_ScalarLogical(TRUE);
}

static bool read_boosters(esp_context *context, SEXP tasks, gbt_r_session *session) {
  esp_release_to(context, session->before_boosters);
  esp_r_keep(context, KEPT_BOOSTERS, tasks);
  session->count = LENGTH(tasks);
  session->boosters = ESP_NEW(context, gbt_booster, session->count);
  for (int32_t k = 0; k < session->count && esp_ok(context); k++) {
    gbt_r_booster(context, VECTOR_ELT(tasks, k), &session->table, &session->boosters[k]);
  }
  return esp_ok(context);
}

// From a list with a task for each booster.
static SEXP gbt_start(esp_context *context, SEXP tasks) {
  gbt_r_session *session = gbt_r_current_session(context);
  if (read_boosters(context, tasks, session))
    gbt_start_boosters(session->backend, session->boosters, session->count);
  return R_NilValue;
}

// Adds `rounds` rounds. Returns, for each booster, all that it has trained so far.
static SEXP gbt_train(esp_context *context, SEXP arguments) {
  const gbt_r_session *session = gbt_r_current_session(context);
  gbt_boost(session->backend, session->boosters, session->count, esp_r_int(arguments, "rounds"));
  // If a worker was lost, the rounds so far are valid. R reports the failure with them.
  if (session->cluster && session->cluster->lost) context->status = ESP_OK;
  SEXP results = PROTECT(Rf_allocVector(VECSXP, session->count));
  for (int32_t k = 0; k < session->count && esp_ok(context); k++) {
    SET_VECTOR_ELT(results, k, gbt_r_trained(&session->boosters[k]));
  }
  UNPROTECT(1);
  return results;
}

static bool add_model(esp_context *context, const gbt_r_scoring *scoring, double *scores) {
  gbt_backend *backend = gbt_r_current_session(context)->backend;
  return backend->predict(backend, &scoring->model, scores);
}

// As gbt_predict(), where `codes` are those of the table, which is not sent to the device again.
static SEXP gbt_predict_table(esp_context *context, SEXP arguments) {
  return gbt_r_predict(context, arguments, add_model);
}

// On a worker, in place of gbt_start(), for one booster.
static SEXP gbt_start_worker(esp_context *context, SEXP tasks) {
  gbt_r_session *session = gbt_r_current_session(context);
  if (read_boosters(context, tasks, session))
    session->worker = gbt_worker_new(session->backend, session->boosters);
  return R_NilValue;
}

static SEXP gbt_serve_shard(esp_context *context, SEXP arguments) {
  SEXP message = esp_r_vector(arguments, "message", RAWSXP, ESP_ANY_LENGTH);
  gbt_packed reply;
  if (!gbt_worker_serve(gbt_r_current_session(context)->worker,
                        (gbt_packed){RAW_RO(message), XLENGTH(message)}, &reply))
    return R_NilValue;
  return esp_r_copy(RAWSXP, reply.bytes, reply.size);
}

ESP_R_ENTRY(gbt_open_table)
ESP_R_ENTRY(gbt_start)
ESP_R_ENTRY(gbt_train)
ESP_R_ENTRY(gbt_predict_table)
ESP_R_ENTRY(gbt_start_worker)
ESP_R_ENTRY(gbt_serve_shard)
