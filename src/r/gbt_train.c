// The entry points that train, all under a session. Its table is opened once. Any number of sets
// of boosters then start in turn, and each is trained in as many calls as R likes.
#include "r/gbt_train.h"

#include "gbt/cluster/backend.h"
#include "gbt/trainer.h"
#include "r/call.h"
#include "r/gbt_booster.h"
#include "r/gbt_cluster.h"
#include "r/gbt_loss.h"
#include "r/gbt_scoring.h"
#include "r/gbt_table.h"
#include "r/gbt_trained.h"

enum { KEPT_TABLE, KEPT_BOOSTERS };

gbt_r_session *gbt_r_current_session(const esp_context *context) {
  return *esp_r_session_data(context);
}

static gbt_backend *local_backend(esp_context *context, SEXP task, const gbt_table *table) {
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) return gbt_cuda_backend(context, table);
#endif
  const gbt_objective objective = gbt_r_objective(esp_r_field(task, "objective"));
  return gbt_cpu_backend(context, table, objective.trees_per_round);
}

static gbt_backend *open_backend(esp_context *context, SEXP arguments, gbt_r_session *session) {
  SEXP exchange = esp_r_field(esp_r_field(arguments, "shard"), "exchange");
  if (exchange == R_NilValue) return local_backend(context, arguments, &session->table);
  session->cluster = gbt_r_cluster(context, exchange);
  return session->cluster ? gbt_cluster_backend(session->cluster, &session->table) : NULL;
}

// The session keeps a table's R vectors alive, so their address identifies it.
static bool has_table(const gbt_backend *backend, SEXP task) {
  SEXP dense = esp_r_vector(esp_r_field(task, "codes"), "dense", RAWSXP, ESP_ANY_LENGTH);
  return backend->table->codes.dense == RAW(dense);
}

// From list(bins, codes, objective). On a cluster, `shard` is list(first_row, rows), and the
// caller's has the `exchange` too. A table that is new to the session replaces all that it holds.
static SEXP gbt_open_table(esp_context *context, SEXP arguments) {
  gbt_r_session *session = gbt_r_current_session(context);
  if (session && has_table(session->backend, arguments)) return R_NilValue;
  *esp_r_session_data(context) = NULL;
  esp_release_to(context, NULL);
  esp_r_keep(context, KEPT_TABLE, arguments);
  session = ESP_NEW(context, gbt_r_session, 1);
  if (!session || !gbt_r_task_table(context, arguments, &session->table)) return R_NilValue;
  SEXP shard = esp_r_field(arguments, "shard");
  if (shard != R_NilValue) {
    session->table.first_row = esp_r_int(shard, "first_row");
    session->table.all_rows = esp_r_int(shard, "rows");
  }
  session->backend = open_backend(context, arguments, session);
  session->before_boosters = esp_mark(context);
  if (session->backend) *esp_r_session_data(context) = session;
  return R_NilValue;
}

// That of the session or of an earlier booster, or else a new one that lasts as long as the set.
static gbt_backend *backend_for(const gbt_r_session *session, SEXP task, int32_t earlier) {
  if (has_table(session->backend, task)) return session->backend;
  const gbt_set *set = &session->set;
  for (int32_t k = earlier - 1; k >= 0; k--) {
    if (has_table(set->boosters[k].backend, task)) return set->boosters[k].backend;
  }
  gbt_table *table = ESP_NEW(set->context, gbt_table, 1);
  if (!table || !gbt_r_task_table(set->context, task, table)) return NULL;
  return local_backend(set->context, task, table);
}

static bool read_boosters(esp_context *context, SEXP tasks, gbt_r_session *session) {
  gbt_set *set = &session->set;
  esp_release_to(context, session->before_boosters);
  esp_r_keep(context, KEPT_BOOSTERS, tasks);
  *set = (gbt_set){.context = context,
                   .boosters = ESP_NEW(context, gbt_booster, LENGTH(tasks)),
                   .count = LENGTH(tasks)};
  for (int32_t k = 0; k < set->count && esp_ok(context); k++) {
    gbt_backend *backend = backend_for(session, VECTOR_ELT(tasks, k), k);
    if (backend) gbt_r_booster(backend, VECTOR_ELT(tasks, k), &set->boosters[k]);
  }
  return esp_ok(context);
}

// From a list with a task for each booster. Returns whether they run side by side.
static SEXP gbt_start(esp_context *context, SEXP tasks) {
  gbt_r_session *session = gbt_r_current_session(context);
  if (read_boosters(context, tasks, session)) gbt_start_boosters(&session->set);
  return Rf_ScalarLogical(session->set.advance != NULL);
}

// Adds to each booster its number of `rounds`. Returns gbt_r_trained() of each, as `with_forest`
// and the list of `scored_rows` ask.
static SEXP gbt_train(esp_context *context, SEXP arguments) {
  gbt_r_session *session = gbt_r_current_session(context);
  gbt_set *set = &session->set;
  gbt_boost(set, esp_r_ints(arguments, "rounds", set->count));
  // If a worker was lost, the rounds so far are valid. R reports the failure with them.
  if (session->cluster && session->cluster->lost) context->status = ESP_OK;
  SEXP results = PROTECT(Rf_allocVector(VECSXP, set->count));
  const bool with_forest = esp_r_flag(arguments, "with_forest");
  SEXP rows = esp_r_vector(arguments, "scored_rows", VECSXP, set->count);
  for (int32_t k = 0; k < set->count && esp_ok(context); k++) {
    SET_VECTOR_ELT(results, k, gbt_r_trained(&set->boosters[k], with_forest, VECTOR_ELT(rows, k)));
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
    session->worker = gbt_worker_new(session->backend, session->set.boosters);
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
