#' @param object A fit of `lingam_var_fit()`.
#' @param newdata The series to continue, with the fit's columns and at least `lags` rows. The
#'   default is the fitted series.
#' @param n_ahead How many times to forecast.
#' @rdname lingam_var_fit
#' @order 2
#' @export
predict.espalier_lingam_var <- function(object, newdata = NULL, n_ahead = 1, ...,
                                        device = getOption("espalier.device", "auto"),
                                        nthreads = NULL) {
  check_dots_empty(..., .known = names(formals()))
  model <- lingam_models(check_lingam(object, "object"))[[1]]
  n_ahead <- check_count(n_ahead, "n_ahead", max = 1000000L)
  # A forecast is too little work for a card, but one that was asked for must still be usable.
  choose_device(device, seconds_saved = 0)
  past <- recent_rows(object, newdata)
  model$x <- rbind(past, matrix(0, n_ahead, model$p))
  path <- .Call(ffi_lingam_forecast, model, runtime(nthreads = nthreads))
  forecast <- path[model$lags + seq_len(n_ahead), , drop = FALSE]
  dimnames(forecast) <- list(NULL, object$variables)
  times <- if (is.null(newdata)) object$tsp else stats::tsp(newdata)
  if (is.null(times)) {
    return(forecast)
  }
  stats::ts(forecast, times[2] + 1 / times[3], frequency = times[3])
}

# The fit's columns of `newdata`, as a matrix.
new_series <- function(fit, newdata) {
  if (is.data.frame(newdata) && all(fit$variables %in% names(newdata))) {
    newdata <- as.data.frame(newdata)[fit$variables]
  }
  table <- lingam_table(newdata, "newdata")
  columns <- match(fit$variables, table$variables)
  if (anyNA(columns)) {
    abort("{.arg newdata} has no column {.var {fit$variables[is.na(columns)][1]}}.")
  }
  j <- which(table$units[columns] != fit$units)[1]
  if (!is.na(j)) {
    abort("Column {.var {fit$variables[j]}} must be in {fit$units[j]}, as it was in the fit.")
  }
  table$values[, columns, drop = FALSE]
}

recent_rows <- function(fit, newdata) {
  x <- if (is.null(newdata)) fit$data else new_series(fit, newdata)
  if (nrow(x) < fit$lags) {
    abort("{.arg newdata} must have at least {fit$lags} row{?s}, one for each lag.")
  }
  x <- x[nrow(x) - fit$lags + seq_len(fit$lags), , drop = FALSE]
  unusable <- fit$variables[col(x)[!is.finite(x)]]
  if (length(unusable)) {
    abort("Column {.var {unusable[1]}} has a missing or infinite value in its last rows.")
  }
  x
}
