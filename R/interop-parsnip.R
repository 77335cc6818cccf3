#' Boosted trees in tidymodels
#'
#' Loading espalier adds the engine `"espalier"` to parsnip's `boost_tree()`, for regression and
#' classification. Factors stay factors and `NA` needs no imputing, so a recipe is seldom needed.
#' Case weights are used. `multi_predict()` takes `trees`, so tuning that needs only one fit.
#'
#' | `boost_tree()` | [gbt_fit()] |
#' |---|---|
#' | `trees` | `nrounds` |
#' | `tree_depth` | `max_depth` |
#' | `learn_rate` | `learning_rate` |
#' | `mtry`, a number of predictors | `colsample_bynode`, a share of them |
#' | `min_n` | `min_data_in_leaf` |
#' | `loss_reduction` | `min_split_loss` |
#' | `sample_size`, a share of the rows | `subsample` |
#' | `stop_iter` | `early_stopping_rounds`, on a fifth of the rows unless `eval_set` is given |
#'
#' Any other argument of [gbt_fit()] goes in `set_engine()`, and can be tuned over a grid of your
#' own. Without `trees`, the unset arguments are [chosen from the data][gbt_defaults]. On parallel
#' workers, set `nthreads` so that they do not compete for cores. `extract_fit_engine()` returns the
#' result of [gbt_fit()].
#'
#' Of two classes, the event is the first level, as in yardstick, unless `event_level` is given to
#' `set_engine()`. Metrics, monotone constraints, offsets and SHAP values are about it.
#'
#' @param formula,data,weights,... Passed to [gbt_fit()].
#' @param mtry The number of predictors that each node draws.
#' @param counts `FALSE` makes `mtry` a share.
#' @return `gbt_parsnip_fit()` is what parsnip calls. It returns the result of [gbt_fit()].
#' @examplesIf requireNamespace("parsnip", quietly = TRUE)
#' library(parsnip)
#' spec <- boost_tree(mode = "classification", trees = 30, mtry = 2) |> set_engine("espalier")
#' fitted <- fit(spec, Species ~ ., data = iris)
#' predict(fitted, iris[c(1, 51, 101), ], type = "prob")
#' multi_predict(fitted, iris[71, ], type = "prob", trees = c(5, 30))$.pred
#' @name gbt_parsnip
#' @export
gbt_parsnip_fit <- function(formula, data, weights = NULL, ..., mtry = NULL, counts = TRUE) {
  given <- list(...)
  if (!is.null(given[["early_stopping_rounds"]]) && is.null(given[["eval_set"]])) {
    given$eval_set <- 0.2
  }
  if (!is.null(mtry)) {
    if (!is.null(given[["colsample_bynode"]])) {
      abort("Give {.arg mtry} or {.arg colsample_bynode}, not both.")
    }
    given$colsample_bynode <- if (check_flag(counts, "counts")) {
      min(1, check_count(mtry, "mtry") / ncol(read_formula(formula, data)$x))
    } else {
      check_argument(mtry, "mtry", gbt_arguments$colsample_bynode)
    }
  }
  given$weights <- weights
  if (length(formula) == 3) {
    y <- evaluate_term(formula[[2]], formula_data(data, "data"), environment(formula), "data")
    given <- with_default_event(given, y)
  }
  do.call("gbt_fit", c(list(quote(formula), quote(data)), given))
}

# By parsnip's name: ours, and the function of dials that gives a range to tune over.
parsnip_arguments <- list(
  trees = c("nrounds", "trees"),
  tree_depth = c("max_depth", "tree_depth"),
  learn_rate = c("learning_rate", "learn_rate"),
  mtry = c("mtry", "mtry"),
  min_n = c("min_data_in_leaf", "min_n"),
  loss_reduction = c("min_split_loss", "loss_reduction"),
  sample_size = c("subsample", "sample_prop"),
  stop_iter = c("early_stopping_rounds", "stop_iter")
)

register_with_parsnip <- function() {
  if ("espalier" %in% parsnip::get_from_env("boost_tree")$engine) {
    return(invisible())
  }
  register_parsnip_mode("regression", c(numeric = "response"))
  register_parsnip_mode("classification", c(class = "class", prob = "response"))
  for (name in names(parsnip_arguments)) {
    ours <- parsnip_arguments[[name]][1]
    dial <- list(pkg = "dials", fun = parsnip_arguments[[name]][2])
    dial$range <- gbt_arguments[[ours]]$tune_log10
    parsnip::set_model_arg("boost_tree", "espalier", name, ours, dial, name == "trees")
  }
}

# `types` has the type of our predict() for each of parsnip's.
register_parsnip_mode <- function(mode, types) {
  set <- function(setter, ...) setter(model = "boost_tree", mode = mode, eng = "espalier", ...)
  set(parsnip::set_model_engine)
  set(parsnip::set_dependency, pkg = "espalier")
  # With any other interface, parsnip's fit() drops the rows that have an NA.
  set(parsnip::set_fit, value = list(
    interface = "formula", protect = c("formula", "data", "weights"),
    func = c(pkg = "espalier", fun = "gbt_parsnip_fit"), defaults = list()
  ))
  set(parsnip::set_encoding, options = list(
    predictor_indicators = "none", compute_intercept = FALSE, remove_intercept = FALSE,
    allow_sparse_x = FALSE
  ))
  for (type in c(names(types), "raw")) {
    arguments <- list(object = quote(object$fit), newdata = quote(new_data))
    arguments$type <- if (type != "raw") types[[type]]
    post <- if (type == "prob") function(x, object) new_tibble(class_columns(x, object$fit))
    set(parsnip::set_pred, type = type, value = list(
      pre = NULL, post = post, func = c(fun = "predict"), args = arguments
    ))
  }
}

#' @exportS3Method parsnip::multi_predict "_espalier_gbt"
multi_predict._espalier_gbt <- function(object, new_data, type = NULL, trees = NULL, ...) { # nolint
  check_dots_empty(..., .known = names(formals()))
  types <- if (object$spec$mode == "regression") "numeric" else c("class", "prob")
  type <- check_choice(if (is.null(type)) types[1] else type, "type", types)
  best <- object$fit$best_round
  trees <- sort(vapply(if (is.null(trees)) best else trees, check_count, 0L, "trees"))
  # After early stopping, any larger number of trees would have given the same model.
  stopped <- !is.null(object$spec$method$fit$args$early_stopping_rounds)
  stacked <- do.call(rbind, lapply(trees, function(count) {
    if (stopped) count <- min(count, best)
    object$fit$best_round <- check_count(count, "trees", max = best)
    stats::predict(object, new_data, type = type)
  }))
  rows <- nrow(new_data)
  new_tibble(list(.pred = lapply(seq_len(rows), function(row) {
    new_tibble(c(list(trees = trees), lapply(stacked, `[`, row + rows * (seq_along(trees) - 1))))
  })))
}
