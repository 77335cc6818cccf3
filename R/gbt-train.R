# Training one booster.

# Where a call runs: the `device` and `nthreads` of this process, and the connection to any
# `cluster`, which closes when the frame `env` ends.
new_backend <- function(cluster, device, nthreads, env = parent.frame()) {
  cluster <- connect_cluster(cluster, device, nthreads, env)
  if (is.null(cluster)) {
    # An unusable GPU is reported now, before any time goes into the data.
    choose_device(device, seconds_saved = 0)
  } else {
    # `device` names the workers' cards, which this machine may not have.
    device <- if (all(device == "cpu")) "cpu" else "auto"
  }
  list(device = device, nthreads = nthreads, cluster = cluster)
}

without_cluster <- function(backend) {
  replace(backend, "cluster", list(NULL))
}

# Returns a fit. Each round evaluates any `metrics` on the dataset's eval set, and training stops
# `patience` rounds after the best of the first. `init` is a fit on the same bins, to which the
# rounds are added. `progress` stands in for the progress bar. A cluster shares out the rows.
train_trees <- function(dataset, params, backend, metrics = NULL, patience = NULL, init = NULL,
                        verbose = NULL, progress = NULL) {
  outcome <- dataset$outcome
  # The links of `init` serve as the offsets of the new rounds.
  start_of <- function(codes, offset) {
    if (is.null(init)) offset else binned_links(init, codes, offset, backend)
  }
  done <- if (is.null(init)) 0L else init$best_round
  reporter <- training_reporter(verbose, names(metrics), done)
  task <- list(
    params = params, bins = dataset$table$bins, codes = dataset$table$codes,
    constraints = read_constraints(params, dataset$table$schema), objective = outcome$objective,
    y = outcome$y, weights = dataset$weights,
    offset = start_of(dataset$table$codes, outcome$offset), query = outcome$query,
    derive = if (!is.null(outcome$loss)) user_loss(outcome$loss, outcome, dataset$weights),
    first_round = done, report = reporter$report
  )
  history <- NULL
  if (!is.null(metrics)) {
    evaluation <- c(dataset$eval_set, list(metrics = metrics, patience = patience))
    start <- task$offset
    if (!is.null(evaluation$codes)) start <- start_of(evaluation$codes, evaluation$outcome$offset)
    if (!is.null(init)) {
      values <- if (evaluates_shards(dataset)) {
        evaluate_shards(backend$cluster, task, evaluation)
      } else {
        evaluate_links(start, evaluation, backend$nthreads)
      }
      history <- earlier_history(init, values)
    }
    task$watch <- evaluation_task(evaluation, start, history)
  }
  trained <- run_training(task, backend, init, c(progress, reporter$progress)[[1]])
  fit <- new_gbt_fit(trained$value, trained$device, dataset, params)
  if (!is.null(init)) {
    fit <- join_fits(init, fit)
  }
  if (!is.null(metrics)) {
    fit$history <- rbind(history, new_history(trained$value$history, names(metrics), done))
  }
  fit$best_round <- if (is.null(patience)) rounds_held(fit) else trained$value$best_round
  fit$params$nrounds <- fit$best_round
  fit
}

# The core's result as `value`, and the name of the `device` that it ran on.
run_training <- function(task, backend, init, progress) {
  settings <- function(card) runtime(card, backend$nthreads, progress)
  trained <- if (is.null(backend$cluster)) {
    on_device(backend$device, training_seconds_saved(task, backend$nthreads), function(card) {
      .Call(ffi_gbt_train, task, settings(card))
    })
  } else {
    train_on_cluster(backend$cluster, task, init, settings(cpu_device))
  }
  if (trained$value$imprecise) {
    warn(c(
      "A few rows outweigh the rest so far that the others' gradients lose precision.",
      "Look for extreme values in the outcome and in {.arg weights}."
    ), "espalier_warning_precision")
  }
  trained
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
