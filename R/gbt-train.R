# Training on binned data, and the fit that results.

gbt_format_version <- 1L

# `watch` is from new_watch(). `init` is a fit on the same bins, to which the rounds are added.
# `progress` stands in for the progress bar. A `team` shares out the rows.
train_trees <- function(binned, outcome, weights, params, device, nthreads, watch = NULL,
                        init = NULL, verbose = NULL, progress = NULL, team = NULL) {
  # From here on the links so far serve as offsets.
  start_of <- function(codes, offset) {
    if (is.null(init)) offset else binned_links(init, codes, offset, device, nthreads)
  }
  done <- if (is.null(init)) 0L else init$best_round
  reporter <- training_reporter(verbose, names(watch$metrics), done)
  task <- list(
    params = params, bins = binned$bins, codes = binned$codes,
    constraints = read_constraints(params, binned$schema), objective = outcome$objective,
    y = outcome$y, weights = weights, offset = start_of(binned$codes, outcome$offset),
    query = outcome$query,
    derive = if (!is.null(outcome$loss)) user_loss(outcome$loss, outcome, weights),
    first_round = done, report = reporter$report
  )
  history <- NULL
  if (!is.null(watch)) {
    start <- if (is.null(watch$codes)) task$offset else start_of(watch$codes, watch$outcome$offset)
    history <- if (!is.null(init)) earlier_history(init, watch, start, nthreads)
    task$watch <- watch_task(watch, start, history)
  }
  settings <- function(card) runtime(card, nthreads, c(progress, reporter$progress)[[1]])
  trained <- if (is.null(team)) {
    on_device(device, training_seconds_saved(task, nthreads), function(card) {
      .Call(ffi_gbt_train, task, settings(card))
    })
  } else {
    train_on_team(team, task, init, settings(cpu_device))
  }
  if (trained$value$imprecise) {
    warn(c(
      "A few rows outweigh the rest so far that the others' gradients lose precision.",
      "Look for extreme values in the outcome and in {.arg weights}."
    ), "espalier_warning_precision")
  }
  fit <- new_gbt_fit(trained$value, trained$device, binned, outcome, params)
  if (!is.null(init)) {
    fit <- join_fits(init, fit)
  }
  if (!is.null(watch)) {
    fit$history <- rbind(history, new_history(trained$value$history, names(watch$metrics), done))
  }
  fit$best_round <- if (is.null(watch$patience)) rounds_held(fit) else trained$value$best_round
  fit$params$nrounds <- fit$best_round
  fit
}

# The links of binned rows after a fit's best round, output by output.
binned_links <- function(fit, codes, offset, device, nthreads, rounds = fit$best_round,
                         response = FALSE) {
  task <- list(fit = fit, rounds = rounds, codes = codes, offset = offset, response = response)
  trees <- as.double(rounds) * fit$objective$outputs
  on_device(device, prediction_seconds_saved(codes$rows, trees, nthreads), function(card) {
    .Call(ffi_gbt_predict, task, runtime(card, nthreads))
  })$value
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
    offset = outcome$offset_source,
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

rounds_held <- function(fit) {
  length(fit$forest$size) %/% fit$objective$outputs
}
