# Training on binned data, and the fit that results.

gbt_format_version <- 1L

train_trees <- function(binned, outcome, weights, params, device, nthreads) {
  task <- list(
    params = params, bins = binned$bins, codes = binned$codes,
    constraints = read_constraints(params, binned$schema), objective = outcome$objective,
    y = outcome$y, weights = weights
  )
  progress <- progress_bar("Growing trees")
  trained <- on_device(device, training_seconds_saved(task, nthreads), function(card) {
    .Call(ffi_gbt_train, task, runtime(card, nthreads, progress))
  })
  if (trained$value$imprecise) {
    warn(c(
      "A few rows outweigh the rest so far that the others' gradients lose precision.",
      "Look for extreme values in the outcome and in {.arg weights}."
    ), "espalier_warning_precision")
  }
  new_gbt_fit(trained$value, trained$device, binned, outcome, params)
}

warn_if_constant <- function(fit) {
  if (all(fit$forest$size == 1)) {
    warn(c(
      "No tree found a split, so the model is a constant.",
      "If the outcome varies, lower {.arg min_child_weight} or {.arg min_data_per_group}."
    ), "espalier_warning_no_splits")
  }
  fit
}

new_gbt_fit <- function(trained, device, binned, outcome, params) {
  fit <- list(
    format_version = gbt_format_version,
    objective = outcome$objective,
    classes = outcome$classes,
    ordered = outcome$ordered,
    schema = binned$schema,
    bins = binned$bins,
    base_link = trained$base_link,
    forest = trained$forest,
    rows = binned$codes$rows,
    params = params,
    seed = params$seed,
    device = device,
    best_round = params$nrounds,
    history = NULL
  )
  structure(fit, class = "espalier_gbt")
}

# The core checks the trees themselves whenever it reads them.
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
  schema <- if (is.list(fit$schema)) fit$schema
  sizes <- c(length(schema$names), length(schema$kinds), length(schema$levels))
  if (!is.list(fit$bins) || any(sizes != length(fit$bins$counts))) {
    abort("{.arg {arg}} is damaged: its {.field schema} does not match its {.field bins}.")
  }
  fit
}

rounds_held <- function(fit) {
  length(fit$forest$size) %/% fit$objective$outputs
}
