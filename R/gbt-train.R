# From a dataset to a booster, and from a booster to a fit.

# A booster as the core takes it. Each round evaluates any `metrics` on the dataset's eval set, and
# training stops `patience` rounds after the best of the first. A `column_mask` in the dataset keeps
# the booster to some of the table's columns.
booster_task <- function(dataset, params, metrics = NULL, patience = NULL) {
  c(outcome_task(dataset), list(
    bins = dataset$table$bins, codes = dataset$table$codes, column_mask = dataset$column_mask,
    params = params, constraints = read_constraints(params, dataset$table), first_round = 0L,
    evaluation = if (!is.null(metrics)) evaluation_task(dataset$eval_set, metrics, patience)
  ))
}

outcome_task <- function(dataset) {
  outcome <- dataset$outcome
  list(
    objective = outcome$objective, y = outcome$y, weights = dataset$weights,
    offset = outcome$offset, query = outcome$query,
    callback = if (!is.null(outcome$loss)) user_loss(outcome$loss, outcome, dataset$weights)
  )
}

# The fit from one result of new_boosters(). `init` is a fit that the booster has continued, and
# `history` is what is kept of that fit's.
booster_fit <- function(trained, dataset, task, init = NULL, history = NULL) {
  fit <- new_gbt_fit(trained, dataset, task$params)
  fit$forest$weight <- as.double(fit$forest$rows)
  fit$tie_width <- trained$tie_width
  if (!is.null(init)) {
    fit <- join_fits(init, fit)
  }
  metrics <- names(task$evaluation$metrics)
  if (!is.null(metrics)) {
    fit$history <- rbind(history, new_history(trained$history, metrics, task$first_round))
  }
  stops_early <- isTRUE(task$evaluation$patience > 0)
  fit$best_round <- fit$params$nrounds <- if (stops_early) trained$best_round else rounds_held(fit)
  fit
}

# Trains one booster to the end. `init` is a fit on the same bins, to which the rounds are added. A
# cluster shares out the rows.
train_trees <- function(dataset, params, backend, metrics = NULL, patience = NULL, init = NULL,
                        verbose = NULL) {
  task <- booster_task(dataset, params, metrics, patience)
  if (!is.null(init)) task <- continue_task(task, init, dataset, backend)
  reporter <- training_reporter(verbose, names(metrics), task$first_round)
  task$report <- reporter$report
  trained <- if (is.null(backend$cluster)) {
    new_boosters(backend, list(task))(params$nrounds, reporter$progress)
  } else {
    train_on_cluster(backend, task, init, reporter$progress)
  }
  booster_fit(trained[[1]], dataset, task, init, task$history)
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
