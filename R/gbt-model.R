# A saved fit may have been damaged or edited. The shapes of its fields are checked here, and its
# trees and bin edges by the core whenever it reads them.

# Returns the fit as a plain list.
check_gbt_fit <- function(fit, arg = "fit") {
  if (!inherits(fit, "espalier_gbt") || !is.list(fit)) {
    abort("{.arg {arg}} must be a result of {.fn gbt_fit}, not {describe(fit)}.")
  }
  fit <- unclass(fit)
  if (!identical(fit$format_version, gbt_format_version)) {
    abort(paste(
      "{.arg {arg}} has format {describe(fit$format_version)}, but this version of espalier reads",
      "format {gbt_format_version}. Update the package."
    ))
  }
  .Call(ffi_gbt_check_fields, fit, runtime())
  fit
}

# For R code that relies on the trees or the loss before the core has read them.
check_whole_fit <- function(fit, arg = "fit") {
  fit <- check_gbt_fit(fit, arg)
  .Call(ffi_gbt_check, list(fit = fit, rounds = .Machine$integer.max), runtime())
  fit
}
