#' Total causal effects
#'
#' The change in one variable that follows a unit change in another, over all paths between them.
#'
#' @param fit A fit of [lingam_fit()] or [lingam_var_fit()].
#' @param method `"paths"` adds up the products of the coefficients along every directed path, those
#'   through earlier times included. `"regression"` regresses the effect on the cause and the
#'   cause's parents, and so gives a value for every pair that the order allows. The two agree in
#'   large samples.
#' @param max_lag For a time series, the longest delay from cause to effect. The default is the
#'   fit's number of lags.
#' @inheritParams lingam_fit
#' @return A data frame of the effects that are not zero: `from`, `to` and `effect`, with `lag` for
#'   a time series and `group` for a fit with groups.
#' @examples
#' set.seed(1)
#' rain <- runif(2000)
#' flow <- 3 * rain + runif(2000)
#' level <- flow + 6 * rain + runif(2000)
#' lingam_effects(lingam_fit(data.frame(flow, level, rain)))
#' @export
lingam_effects <- function(fit, method = "paths", max_lag = NULL, ...,
                           device = getOption("espalier.device", "auto"), nthreads = NULL) {
  check_dots_empty(..., .known = names(formals()))
  check_lingam(fit)
  method <- check_choice(method, "method", c("paths", "regression"))
  frame <- lingam_frame(fit)
  max_lag <- check_lag(if (is.null(max_lag)) lingam_lags(fit) else max_lag, "max_lag", frame$timed)
  if (method == "paths") {
    choose_device(device, seconds_saved = 0)
    values <- path_effects(frame, lingam_coefficients(fit), fit$order, max_lag, nthreads)
  } else {
    values <- regression_effects(fit, max_lag, device, nthreads)
  }
  lingam_listing(fit, values, max_lag)
}

check_lag <- function(lag, arg, timed) {
  lag <- check_count(lag, arg, min = 0L, max = 10000L)
  if (lag > 0 && !timed) {
    abort("{.arg {arg}} applies only to a time series, fitted by lingam_var_fit().")
  }
  lag
}

# `orders` has a column for each of the fits whose `coefficients` are given.
path_effects <- function(frame, coefficients, orders, max_lag, nthreads) {
  orders <- as.matrix(orders)
  orders <- orders[, rep(seq_len(ncol(orders)), each = frame$extents[4]), drop = FALSE]
  arguments <- list(
    p = frame$extents[1], lags = frame$extents[3] - 1L, coefficients = coefficients,
    order = orders - 1L, count = ncol(orders), horizon = max_lag
  )
  .Call(ffi_lingam_effects_by_paths, arguments, runtime(nthreads = nthreads))
}

regression_effects <- function(fit, max_lag, device, nthreads) {
  most <- most_lags(dim(fit$data)) - lingam_lags(fit)
  if (max_lag > most) {
    abort("{.arg max_lag} is {max_lag}, but the series allows regressions only up to lag {most}.")
  }
  rank <- order(fit$order)
  at_lag <- function(lag, model) {
    found <- on_device(device, seconds_saved = 0, function(card) {
      .Call(ffi_lingam_effects_by_regression, c(model, lag = lag), runtime(card, nthreads))
    })$value
    check_lingam_statuses(found$statuses, fit$variables)
    if (lag == 0) found$effects * outer(rank, rank, ">") else found$effects
  }
  unlist(lapply(lingam_models(fit), function(model) lapply(0:max_lag, at_lag, model)))
}
