# The number of lags of a time series: its limit and its choice.

lingam_criteria <- c("aic", "bic", "hqic", "fpe")

# Each lag costs a row and adds a copy of every column, and rows must outnumber columns.
most_lags <- function(dims) {
  min((dims[1] - dims[2] - 1) %/% (dims[2] + 1), lingam_limits$columns %/% dims[2] - 1)
}

check_lags <- function(lags, arg, dims) {
  lags <- check_count(lags, arg, min = 0L)
  if (lags > most_lags(dims)) {
    abort(paste(
      "{.arg {arg}} is {lags}, but {dims[1]} rows of {dims[2]} columns allow at most",
      "{most_lags(dims)}."
    ))
  }
  lags
}

lag_criteria <- function(table, params, max_lags, device, nthreads) {
  dims <- dim(table$values)
  if (is.null(max_lags)) {
    # Near the most that the rows allow, every criterion favours an almost perfect fit.
    max_lags <- min(5, most_lags(dims), max(1, most_lags(dims) %/% 3))
  }
  arguments <- list(
    x = table$values, lags = check_lags(max_lags, "max_lags", dims), intercept = params$intercept,
    criterion = match(params$criterion, lingam_criteria) - 1L
  )
  found <- on_device(device, lingam_seconds_saved(dims, "pwling", 1, nthreads), function(card) {
    .Call(ffi_lingam_criteria, arguments, runtime(card, nthreads))
  })$value
  check_lingam_statuses(found$statuses, table$variables)
  stats::setNames(found$values, 0:max_lags)
}
