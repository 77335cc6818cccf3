# Training one booster.

# `evaluation` is from new_evaluation(). `init` is a fit on the same bins, to which the rounds are added.
# `progress` stands in for the progress bar. A `cluster` shares out the rows.
train_trees <- function(binned, outcome, weights, params, device, nthreads, evaluation = NULL,
                        init = NULL, verbose = NULL, progress = NULL, cluster = NULL) {
  # From here on the links so far serve as offsets.
  start_of <- function(codes, offset) {
    if (is.null(init)) offset else binned_links(init, codes, offset, device, nthreads)
  }
  done <- if (is.null(init)) 0L else init$best_round
  reporter <- training_reporter(verbose, names(evaluation$metrics), done)
  task <- list(
    params = params, bins = binned$bins, codes = binned$codes,
    constraints = read_constraints(params, binned$schema), objective = outcome$objective,
    y = outcome$y, weights = weights, offset = start_of(binned$codes, outcome$offset),
    query = outcome$query,
    derive = if (!is.null(outcome$loss)) user_loss(outcome$loss, outcome, weights),
    first_round = done, report = reporter$report
  )
  history <- NULL
  if (!is.null(evaluation)) {
    start <- if (is.null(evaluation$codes)) task$offset else start_of(evaluation$codes, evaluation$outcome$offset)
    history <- if (!is.null(init)) earlier_history(init, evaluation, start, nthreads)
    task$watch <- evaluation_task(evaluation, start, history)
  }
  settings <- function(card) runtime(card, nthreads, c(progress, reporter$progress)[[1]])
  trained <- if (is.null(cluster)) {
    on_device(device, training_seconds_saved(task, nthreads), function(card) {
      .Call(ffi_gbt_train, task, settings(card))
    })
  } else {
    train_on_cluster(cluster, task, init, settings(cpu_device))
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
  if (!is.null(evaluation)) {
    fit$history <- rbind(history, new_history(trained$value$history, names(evaluation$metrics), done))
  }
  fit$best_round <- if (is.null(evaluation$patience)) rounds_held(fit) else trained$value$best_round
  fit$params$nrounds <- fit$best_round
  fit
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

# An estimate of the seconds that a running GPU saves, for device = "auto".
training_seconds_saved <- function(task, nthreads) {
  params <- task$params
  rows <- task$codes$rows
  depth <- min(if (params$max_depth == 0) Inf else params$max_depth, log2(rows) + 1)
  # A tree with a limit on its leaves splits one node at a time.
  steps <- if (params$max_leaves > 0) min(params$max_leaves, 2^depth) else depth
  nodes <- min(if (params$max_leaves > 0) 2 * steps else Inf, 2^depth, rows / 8)
  cells <- length(task$codes$dense) + length(task$codes$entries)
  adding <- depth * (params$colsample_bytree * params$subsample * cells / 2 + 4 * rows)
  searching <- 4 * nodes * params$colsample_bytree * sum(task$bins$counts)
  nanoseconds <- task$objective$outputs * (adding + searching)
  # On tables small enough for the choice to be close, threads gain about their square root. The
  # card does the work of about 300 cores.
  on_cpu <- nanoseconds / (1e9 * sqrt(thread_count(nthreads)))
  params$nrounds * (on_cpu - nanoseconds / 3e11 - steps * 4e-5)
}
