# The estimated errors of a fit.

# A matrix of errors for each group.
lingam_errors <- function(fit, nthreads = NULL) {
  lapply(if (is_lingam_var(fit)) list(lingam_innovations(fit, nthreads)) else lingam_models(fit),
    function(model) {
      errors <- .Call(ffi_lingam_residuals, model, runtime(nthreads = nthreads))
      if (!all(is.finite(c(min(errors), max(errors))))) {
        abort("The fit is damaged: its errors are not all finite.")
      }
      dimnames(errors) <- list(NULL, fit$variables)
      errors
    }
  )
}

# The instantaneous part of a VAR-LiNGAM model, with the autoregression's residuals as its data.
lingam_innovations <- function(fit, nthreads) {
  p <- length(fit$variables)
  autoregression <- list(
    x = fit$data, p = p, lags = fit$lags, intercepts = fit$var_intercept,
    coefficients = c(numeric(p^2), unlist(fit$var_coefficients))
  )
  residuals <- .Call(ffi_lingam_residuals, autoregression, runtime(nthreads = nthreads))
  list(x = residuals, p = p, lags = 0L, coefficients = fit$adjacency)
}
