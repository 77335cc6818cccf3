// The entry point that trains. R has checked the arguments' ranges.
#include "gbt/base_score.h"
#include "gbt/trainer.h"
#include "r/entry.h"
#include "r/gbt_booster.h"
#include "r/gbt_cluster.h"

static bool is_choice(SEXP list, const char *name, const char *choice) {
  return strcmp(CHAR(STRING_ELT(esp_r_vector(list, name, STRSXP, 1), 0)), choice) == 0;
}

gbt_objective gbt_r_objective(SEXP list) {
  static const char *const names[GBT_LOSSES] = {
      "squared", "absolute", "huber", "quantile", "logistic",   "softmax", "poisson",
      "gamma",   "tweedie",  "cox",   "aft",      "lambdarank", "user"};
  static const char *const errors[GBT_AFT_ERRORS] = {"normal", "logistic", "extreme"};
  static const char *const shapes[GBT_LOSSES] = {[GBT_HUBER] = "huber_slope",
                                                 [GBT_QUANTILE] = "quantile_alpha",
                                                 [GBT_TWEEDIE] = "tweedie_variance_power",
                                                 [GBT_AFT] = "aft_loss_distribution_scale"};
  const gbt_loss loss = (gbt_loss)esp_r_choice(list, "name", names, GBT_LOSSES);
  gbt_objective objective = {.loss = loss, .outputs = esp_r_int(list, "outputs")};
  const bool several = loss == GBT_SOFTMAX || loss == GBT_QUANTILE || loss == GBT_USER_LOSS;
  if (objective.outputs < 1 || (objective.outputs > 1 && !several)) {
    esp_context failure = {0};
    esp_fail(&failure, ESP_ERROR_INPUT, "The fit is damaged: its `objective` is invalid.");
    esp_r_raise(&failure);
  }
  if (shapes[loss]) objective.shapes = esp_r_doubles(list, shapes[loss], objective.outputs);
  if (loss == GBT_AFT) {
    objective.aft_error =
        (gbt_aft_error)esp_r_choice(list, "aft_loss_distribution", errors, GBT_AFT_ERRORS);
  }
  if (loss == GBT_LAMBDARANK) objective.top_ranks = esp_r_int(list, "lambdarank_truncation_level");
  return objective;
}

// A user's loss may take an outcome of any width.
gbt_outcome gbt_r_outcome(SEXP list, const gbt_objective *objective, int64_t rows) {
  const gbt_loss loss = objective->loss;
  const int64_t width = loss == GBT_USER_LOSS   ? Rf_ncols(esp_r_field(list, "y"))
                        : gbt_is_censored(loss) ? 2
                                                : 1;
  return (gbt_outcome){rows, esp_r_doubles(list, "y", width * rows),
                       esp_r_optional_doubles(list, "weights", rows),
                       esp_r_optional_doubles(list, "offset", rows * objective->outputs),
                       loss == GBT_LAMBDARANK ? esp_r_ints(list, "query", rows) : NULL};
}

// The share of `count`, to the nearest column but at least one.
static int32_t sampled_columns(SEXP params, const char *share, int32_t count) {
  return (int32_t)esp_max(1, (int64_t)(esp_r_double(params, share) * count + 0.5));
}

static gbt_params read_params(SEXP list, int32_t features) {
  gbt_params params = {.learning_rate = esp_r_double(list, "learning_rate"),
                       .reg_lambda = esp_r_double(list, "reg_lambda"),
                       .reg_alpha = esp_r_double(list, "reg_alpha"),
                       .min_split_loss = esp_r_double(list, "min_split_loss"),
                       .min_child_weight = esp_r_double(list, "min_child_weight"),
                       .max_delta_step = esp_r_double(list, "max_delta_step"),
                       .cat_smooth = esp_r_double(list, "cat_smooth"),
                       .cat_l2 = esp_r_double(list, "cat_l2"),
                       .cat_penalty = esp_r_double(list, "cat_penalty"),
                       .subsample = esp_r_double(list, "subsample"),
                       .seed = (uint32_t)esp_r_int(list, "seed"),
                       .max_depth = esp_r_int(list, "max_depth"),
                       .max_leaves = esp_r_int(list, "max_leaves"),
                       .max_thresholds = esp_r_int(list, "max_thresholds"),
                       .min_data_in_leaf = esp_r_int(list, "min_data_in_leaf"),
                       .max_cat_to_onehot = esp_r_int(list, "max_cat_to_onehot"),
                       .max_cat_threshold = esp_r_int(list, "max_cat_threshold"),
                       .min_data_per_group = esp_r_int(list, "min_data_per_group"),
                       .loss_guided = is_choice(list, "grow_policy", "lossguide"),
                       .gradient_sampling = is_choice(list, "sampling_method", "gradient_based")};
  if (params.max_depth == 0) params.max_depth = GBT_DEEPEST;
  params.tree_columns = sampled_columns(list, "colsample_bytree", features);
  params.depth_columns = sampled_columns(list, "colsample_bylevel", params.tree_columns);
  params.node_columns = sampled_columns(list, "colsample_bynode", params.depth_columns);
  return params;
}

static gbt_constraints read_constraints(SEXP list, int32_t features) {
  const int32_t words = (int32_t)(Rf_xlength(esp_r_field(list, "groups")) / features);
  return (gbt_constraints){esp_r_optional_ints(list, "monotone", features),
                           esp_r_optional_ints(list, "groups", (int64_t)words * features), words};
}

// A fit that is continued has all of its links so far in the offsets.
static bool find_base_links(esp_context *context, SEXP params, const gbt_task *task,
                            double *links) {
  memset(links, 0, (size_t)task->objective.outputs * sizeof *links);
  if (task->first_round > 0) return true;
  const double *given = esp_r_optional_doubles(params, "base_score", task->objective.outputs);
  if (!given) return gbt_best_constant(context, task, links);
  memcpy(links, given, (size_t)task->objective.outputs * sizeof *links);
  gbt_to_link(task->objective, links);
  return true;
}

bool gbt_r_task(esp_context *context, SEXP arguments, gbt_task *task, gbt_monitor *monitor) {
  SEXP params = esp_r_field(arguments, "params");
  const gbt_bins bins = gbt_r_bins(esp_r_field(arguments, "bins"));
  *task = (gbt_task){.params = read_params(params, bins.features),
                     .constraints =
                         read_constraints(esp_r_field(arguments, "constraints"), bins.features),
                     .objective = gbt_r_objective(esp_r_field(arguments, "objective")),
                     .first_round = esp_r_int(arguments, "first_round"),
                     .rounds = esp_r_int(params, "nrounds")};
  if (!gbt_r_codes(context, esp_r_field(arguments, "codes"), &bins, &task->layout, &task->data)) {
    return false;
  }
  task->outcome = gbt_r_outcome(arguments, &task->objective, task->data.rows);
  return gbt_r_watch(context, esp_r_field(arguments, "watch"), &bins, task, monitor) &&
         gbt_prepare_loss(context, task) &&
         gbt_r_shard(context, esp_r_field(arguments, "shard"), task);
}

static SEXP gbt_train(esp_context *context, SEXP arguments) {
  gbt_task task;
  gbt_boosted boosted = {0};
  if (!gbt_r_task(context, arguments, &task, &boosted.monitor)) return R_NilValue;
  const gbt_r_user user = {arguments, &task};
  task.user = gbt_r_user_functions(&user);

  const char *names[] = {"base_link", "forest", "imprecise", "history", "best_round", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  double *base_scores = REAL(esp_r_add(result, 0, REALSXP, task.objective.outputs));
  task.base_scores = base_scores;
  if (find_base_links(context, esp_r_field(arguments, "params"), &task, base_scores) &&
      (gbt_boost(context, &task, &boosted) || gbt_r_forgive_lost_worker(context, &task))) {
    SET_VECTOR_ELT(result, 1, gbt_r_from_forest(&boosted.forest));
    SET_VECTOR_ELT(result, 2, Rf_ScalarLogical(boosted.imprecise));
    const esp_vector *history = boosted.monitor.history;
    double *values = REAL(esp_r_add(result, 3, REALSXP, history->count));
    if (history->count > 0) memcpy(values, history->items, (size_t)history->count * sizeof *values);
    SET_VECTOR_ELT(result, 4, Rf_ScalarInteger(boosted.monitor.best_round));
  }
  UNPROTECT(1);
  return result;
}

ESP_R_ENTRY(gbt_train)
