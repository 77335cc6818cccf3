#' Test whether a fit's errors are independent
#'
#' The model assumes independent errors. This tests each pair of them by the Hilbert-Schmidt
#' independence criterion (HSIC), with its gamma approximation. Small p-values point to an
#' unmeasured common cause, an effect that is not linear, or a wrong graph.
#'
#' The p-values are not adjusted for the number of pairs, or for the coefficients being estimated.
#' Time grows with the square of the number of rows, and memory in proportion to it.
#'
#' @param bandwidth The rows whose median distance sets each kernel's width. `"first_rows"` takes
#'   the first 100, as the Python package lingam does, or all rows if those are equal. With
#'   `"all_rows"` the result does not depend on the order of the rows.
#' @inheritParams lingam_effects
#' @return A symmetric matrix of p-values with a zero diagonal, or a list of them by group.
#' @references Gretton et al. (2008). A kernel statistical test of independence. *Advances in Neural
#'   Information Processing Systems* 20.
#' @examples
#' set.seed(1)
#' cause <- runif(500, -1, 1)
#' lingam_independence(lingam_fit(cbind(cause, linear = cause + runif(500))))
#' lingam_independence(lingam_fit(cbind(cause, curved = cause^2 + runif(500))))
#' @export
lingam_independence <- function(fit, bandwidth = "first_rows", ...,
                                device = getOption("espalier.device", "auto"), nthreads = NULL) {
  check_dots_empty(..., .known = names(formals()))
  check_lingam(fit)
  first_rows <- check_choice(bandwidth, "bandwidth", c("first_rows", "all_rows")) == "first_rows"
  tests <- lapply(lingam_errors(fit, nthreads), hsic_p_values, first_rows, device, nthreads)
  if (is.null(fit$group)) tests[[1]] else stats::setNames(tests, levels(fit$group))
}

hsic_p_values <- function(errors, first_rows, device, nthreads) {
  rows <- nrow(errors)
  if (rows < 6) {
    abort("The test of independence needs at least 6 rows of errors, not {rows}.")
  }
  arguments <- list(x = errors, lags = 0L, first_rows = first_rows)
  progress <- progress_bar("Testing")
  found <- on_device(device, hsic_seconds_saved(dim(errors), nthreads), function(card) {
    .Call(ffi_lingam_hsic_moments, arguments, runtime(card, nthreads, progress))
  })$value
  p_values <- lingam_matrices(numeric(ncol(errors)^2), colnames(errors))[[1]]
  pairs <- upper.tri(p_values)
  mean <- found$mean[pairs]
  variance <- found$variance[pairs]
  p_values[pairs] <- stats::pgamma(
    found$statistic[pairs],
    shape = mean^2 / variance, scale = rows * variance / mean, lower.tail = FALSE
  )
  p_values + t(p_values)
}
