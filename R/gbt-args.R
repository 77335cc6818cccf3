# The arguments of gbt_fit() that decide the model. A fit's `params` holds them all.

# `check` is a function of the value, the argument's name and `...`. A default `per_weight` is
# multiplied by the typical weight.
param <- function(default, check, ..., per_weight = FALSE) {
  list(default = default, check = function(x, arg) check(x, arg, ...), per_weight = per_weight)
}

param_table <- function() {
  share <- param(1, check_number, above = 0, max = 1)
  penalty <- function(default) param(default, check_number, min = 0, per_weight = TRUE)
  # These are checked once the outcome and the predictors are known.
  deferred <- param(NULL, function(x, arg) x)
  list(
    objective = param(NULL, check_objective),
    # The defaults of a loss's own arguments are in loss_table().
    quantile_alpha = param(NULL, check_quantiles),
    huber_slope = param(NULL, check_number, above = 0),
    tweedie_variance_power = param(NULL, check_number, above = 1, below = 2),
    aft_loss_distribution = param(NULL, check_choice, c("normal", "logistic", "extreme")),
    aft_loss_distribution_scale = param(NULL, check_number, above = 0),
    lambdarank_truncation_level = param(NULL, check_count),
    base_score = deferred,
    nrounds = param(100L, check_count),
    learning_rate = param(0.1, check_number, above = 0),
    max_depth = param(6L, check_count, min = 0L, max = 255L),
    max_leaves = param(0L, check_count, min = 0L),
    grow_policy = param("depthwise", check_choice, c("depthwise", "lossguide")),
    max_bin = param(255L, check_count, min = 2L, max = 65535L),
    reg_lambda = penalty(1),
    reg_alpha = penalty(0),
    min_split_loss = penalty(0),
    min_child_weight = penalty(1),
    min_data_in_leaf = param(1L, check_count),
    max_delta_step = param(0, check_number, min = 0),
    max_cat_to_onehot = param(4L, check_count),
    max_cat_threshold = param(64L, check_count),
    cat_smooth = penalty(10),
    cat_l2 = penalty(10),
    min_data_per_group = param(10L, check_count),
    cat_penalty = param(0, check_number, min = 0, max = 1000),
    subsample = share,
    sampling_method = param("uniform", check_choice, c("uniform", "gradient_based")),
    colsample_bytree = share,
    colsample_bylevel = share,
    colsample_bynode = share,
    max_thresholds = param(0L, check_count, min = 0L),
    seed = param(NULL, function(x, arg) check_seed(x)),
    monotone_constraints = deferred,
    interaction_constraints = deferred
  )
}

# What other packages call them, for the error that an unknown argument gets.
param_synonyms <- c(
  eta = "learning_rate", gamma = "min_split_loss", alpha = "reg_alpha", lambda = "reg_lambda",
  lambda_l1 = "reg_alpha", lambda_l2 = "reg_lambda", n_estimators = "nrounds", label = "y",
  num_iterations = "nrounds", bagging_fraction = "subsample", feature_fraction = "colsample_bytree",
  feature_fraction_bynode = "colsample_bynode", min_sum_hessian_in_leaf = "min_child_weight",
  scale_pos_weight = "weights", base_margin = "offset", init_score = "offset", qid = "query",
  group = "query", evals = "eval_set", watchlist = "eval_set", valids = "eval_set",
  feval = "eval_metric", tree_method = "device", n_jobs = "nthreads", random_state = "seed",
  params = "do.call()"
)

# Checks a named list of arguments, and drops those that are NULL: they are unset.
check_params <- function(given) {
  table <- param_table()
  given <- given[!vapply(given, is.null, NA)]
  Map(function(arg, value) table[[arg]]$check(value, arg), names(given), given)
}

# Fills in the arguments that were not `given`.
complete_params <- function(given, outcome, weights) {
  weight <- typical_weight(weights)
  params <- lapply(param_table(), function(entry) {
    if (entry$per_weight) entry$default * weight else entry$default
  })
  loss <- loss_of(outcome$objective)
  params[c("max_delta_step", names(loss$own))] <- c(loss["max_delta_step"], loss$own)
  params[names(given)] <- given
  params$objective <- if (is.null(outcome$loss)) {
    outcome$objective$name
  } else {
    detach_function(outcome$loss)
  }
  params["base_score"] <- list(check_base_score(params$base_score, outcome$objective))
  params$seed <- check_seed(params$seed)
  params
}

check_base_score <- function(base_score, objective) {
  if (is.null(base_score)) {
    return(NULL)
  }
  if (!is.numeric(base_score) || !length(base_score) %in% c(1, objective$outputs)) {
    abort("{.arg base_score} must be a number, or one for each output, not {describe(base_score)}.")
  }
  bounds <- loss_of(objective)$responses
  checked <- vapply(base_score, check_number, 0, "base_score", above = bounds[1], below = bounds[2])
  rep_len(unname(checked), objective$outputs)
}
