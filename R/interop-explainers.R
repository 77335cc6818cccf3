#' Boosted trees in shapviz, DALEX and vip
#'
#' These packages take a result of [gbt_fit()] or [gbt_tune()] directly.
#'
#' * `shapviz::shapviz(fit, data)` holds the exact [SHAP values][gbt_explanation] of the rows of
#'   `data`. With several classes or quantiles it is a list of class `mshapviz`.
#' * `DALEX::explain(fit, data, y)` predicts the response: with two classes the probability of the
#'   event, which `y` must code as 1, or of `predict_function_target_column`.
#' * `vip::vi(fit)` and `vip::vip(fit)` show [gbt_importance()].
#'
#' @param object A result of [gbt_fit()] or [gbt_tune()].
#' @param X_pred The rows to explain.
#' @param X The values to show for them. By default their predictors.
#' @param which_class The name or number of one class or quantile. By default all.
#' @param collapse Groups of predictors whose SHAP values shapviz adds up.
#' @param interactions Whether to compute SHAP interactions too.
#' @param type The measure of importance: `"gain"`, `"cover"` or `"frequency"`.
#' @param ... Passed to [predict()][predict.espalier_gbt] or to [gbt_importance()].
#' @return What the other package's function documents.
#' @examplesIf requireNamespace("shapviz", quietly = TRUE)
#' fit <- gbt_fit(mpg ~ wt + hp + cyl, data = mtcars, nrounds = 30)
#' shapviz::sv_importance(shapviz::shapviz(fit, mtcars), kind = "no")
#' @name gbt_explainers
#' @exportS3Method shapviz::shapviz
# nolint start: object_name_linter. The other packages choose these names.
shapviz.espalier_gbt <- function(object, X_pred, X = NULL, which_class = NULL, collapse = NULL,
                                 interactions = FALSE, ...) {
  fit <- check_gbt_fit(object, "object")
  env <- parent.frame()
  shap <- predict_in(env, object, X_pred, "contrib", ...)
  pairs <- if (check_flag(interactions, "interactions")) {
    predict_in(env, object, X_pred, "interaction", ...)
  }
  shown <- if (is.null(X)) predictor_frame(fit, X_pred, env, "X_pred") else X
  predictors <- seq_along(fit$schema$names)
  for_output <- function(output) {
    values <- slice_output(shap, output, fit)
    intercepts <- unique(values[, ncol(values)])
    if (length(intercepts) > 1) {
      abort("shapviz takes one baseline, but the offsets differ. Give {.code offset = 0}.")
    }
    own_pairs <- if (interactions) slice_output(pairs, output, fit)
    shapviz::shapviz(values[, predictors, drop = FALSE],
      X = shown, baseline = intercepts, collapse = collapse,
      S_inter = own_pairs[, predictors, predictors, drop = FALSE]
    )
  }
  if (!is.null(which_class) || fit$objective$outputs == 1) {
    return(for_output(check_output(if (is.null(which_class)) 1 else which_class, fit)))
  }
  all <- lapply(seq_len(fit$objective$outputs), for_output)
  shapviz::mshapviz(stats::setNames(all, several_names(fit)))
}

#' @rdname gbt_explainers
#' @exportS3Method vip::vi_model
vi_model.espalier_gbt <- function(object, type = "gain", ...) {
  type <- check_choice(type, "type", c("gain", "cover", "frequency"))
  importance <- gbt_importance(object, ...)
  scores <- new_tibble(list(Variable = importance$feature, Importance = importance[[type]]))
  structure(scores, type = type, class = c("vi", class(scores)))
}

#' @exportS3Method DALEX::yhat
yhat.espalier_gbt <- function(X.model, newdata, ...) {
  response <- stats::predict(X.model, newdata)
  target <- attr(X.model, "predict_function_target_column")
  fit <- fit_of(X.model)
  if (!is.null(fit$classes)) {
    response <- class_probabilities(response, fit)
    if (is.null(target) && has_event(fit)) target <- event_number(fit)
  }
  if (is.null(target)) response else column_of(as.matrix(response), target)
}

#' @exportS3Method DALEX::model_info
model_info.espalier_gbt <- function(model, ...) {
  fit <- fit_of(model)
  one_column <- fit$objective$outputs == 1 ||
    !is.null(attr(model, "predict_function_target_column"))
  type <- if (one_column) "classification" else "multiclass"
  if (is.null(fit$classes)) type <- "regression"
  version <- as.character(utils::packageVersion("espalier"))
  structure(list(package = "espalier", ver = version, type = type), class = "model_info")
}

#' @exportS3Method shapviz::shapviz
shapviz.espalier_gbt_tune <- shapviz.espalier_gbt

#' @exportS3Method vip::vi_model
vi_model.espalier_gbt_tune <- vi_model.espalier_gbt

#' @exportS3Method DALEX::yhat
yhat.espalier_gbt_tune <- yhat.espalier_gbt

#' @exportS3Method DALEX::model_info
model_info.espalier_gbt_tune <- model_info.espalier_gbt
# nolint end
