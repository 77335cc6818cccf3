// What a fit measures as it trains, and the R functions that it calls.
#include "r/gbt_booster.h"
#include "base/random.h"
#include "r/entry.h"

gbt_metric gbt_r_metric(SEXP metric) {
  static const char *const kinds[GBT_METRIC_KINDS] = {
      "deviance", "rmse", "mae", "logloss", "error", "auc", "aucpr", "ndcg", "concordance", "user"};
  return (gbt_metric){(gbt_metric_kind)esp_r_choice(metric, "kind", kinds, GBT_METRIC_KINDS),
                      esp_r_int(metric, "cutoff")};
}

bool gbt_r_watch(esp_context *context, SEXP list, const gbt_bins *bins, gbt_task *task,
                 gbt_monitor *monitor) {
  if (list == R_NilValue) return true;
  gbt_watch *watch = &task->watch;
  SEXP codes = esp_r_field(list, "codes"), metrics = esp_r_field(list, "metrics");
  gbt_metric *read = ESP_NEW(context, gbt_metric, LENGTH(metrics));
  gbt_layout layout;
  watch->separate = codes != R_NilValue;
  if (!read || (watch->separate && !gbt_r_codes(context, codes, bins, &layout, &watch->data))) {
    return false;
  }
  for (int32_t k = 0; k < LENGTH(metrics); k++) read[k] = gbt_r_metric(VECTOR_ELT(metrics, k));
  watch->metrics = read;
  watch->metric_count = LENGTH(metrics);
  watch->outcome =
      gbt_r_outcome(list, &task->objective, watch->separate ? watch->data.rows : task->data.rows);
  *monitor = (gbt_monitor){.best = esp_r_double(list, "best"),
                           .best_round = esp_r_int(list, "best_round"),
                           .patience = esp_r_int(list, "patience"),
                           .maximise = esp_r_flag(VECTOR_ELT(metrics, 0), "maximise")};
  return true;
}

// A call of an R function on some numbers, which returns `result_count` numbers.
typedef struct {
  SEXP function;
  const double *numbers;
  int64_t count;
  double *result;
  int64_t result_count;
} number_call;

static SEXP call_on_numbers(void *data) {
  const number_call *call = data;
  SEXP numbers = PROTECT(Rf_allocVector(REALSXP, call->count));
  memcpy(REAL(numbers), call->numbers, (size_t)call->count * sizeof(double));
  SEXP result = PROTECT(Rf_eval(PROTECT(Rf_lang2(call->function, numbers)), R_BaseEnv));
  if (call->result_count > 0) {
    memcpy(call->result, esp_r_doubles(result, "value", call->result_count),
           (size_t)call->result_count * sizeof(double));
  }
  UNPROTECT(3);
  return R_NilValue;
}

static bool user_loss(esp_context *context, const void *data, const double *links, double *values) {
  const gbt_r_user *user = data;
  const int64_t cells = user->task->outcome.rows * user->task->objective.outputs;
  number_call call = {esp_r_field(user->arguments, "derive"), links, cells, values, 2 * cells};
  return esp_r_callback(context, call_on_numbers, &call);
}

static double user_metric(esp_context *context, const void *data, int32_t metric,
                          const double *links) {
  const gbt_r_user *user = data;
  SEXP metrics = esp_r_field(esp_r_field(user->arguments, "watch"), "metrics");
  double value = NAN;
  number_call call = {esp_r_field(VECTOR_ELT(metrics, metric), "measure"), links,
                      user->task->watch.outcome.rows * user->task->objective.outputs, &value, 1};
  esp_r_callback(context, call_on_numbers, &call);
  return value;
}

static bool report(esp_context *context, const void *data, const double *values, int64_t count) {
  const gbt_r_user *user = data;
  number_call call = {esp_r_field(user->arguments, "report"), values, count, NULL, 0};
  return esp_r_callback(context, call_on_numbers, &call);
}

gbt_user gbt_r_user_functions(const gbt_r_user *user) {
  return (gbt_user){.data = user,
                    .derive = user_loss,
                    .measure = user_metric,
                    .report = esp_r_field(user->arguments, "report") == R_NilValue ? NULL : report};
}

// One metric of given links.
static SEXP gbt_metric_value(esp_context *context, SEXP arguments) {
  const gbt_objective objective = gbt_r_objective(esp_r_field(arguments, "objective"));
  SEXP links = esp_r_vector(arguments, "links", REALSXP, ESP_ANY_LENGTH);
  const gbt_outcome outcome =
      gbt_r_outcome(arguments, &objective, XLENGTH(links) / objective.outputs);
  const gbt_metric metric = gbt_r_metric(esp_r_field(arguments, "metric"));
  gbt_gauge gauge;
  if (!gbt_make_gauge(context, metric, &objective, &outcome, &gauge)) return R_NilValue;
  return Rf_ScalarReal(gbt_measure(context, &gauge, REAL_RO(links)));
}

// Uniform numbers that depend on the seed alone, apart from all that the trees draw.
static SEXP gbt_uniforms(esp_context *context, SEXP arguments) {
  (void)context;
  const uint64_t key = esp_mix(~(uint64_t)(uint32_t)esp_r_int(arguments, "seed"));
  SEXP draws = Rf_allocVector(REALSXP, esp_r_int(arguments, "count"));
  for (int64_t i = 0; i < XLENGTH(draws); i++) {
    REAL(draws)[i] = esp_uniform(esp_random(key, (uint64_t)i));
  }
  return draws;
}

ESP_R_ENTRY(gbt_metric_value)
ESP_R_ENTRY(gbt_uniforms)
