# Trials of arguments on held-out rows, and estimates of what they cost.

# The trials' estimated work, as a multiple of the final fit's. The help promises at most six, which
# leaves room for error in the estimate.
max_trial_cost <- 3.25
max_trials <- 8

# A search holds the `best` trial so far and the work `spent` on all, beginning with `params`.
# Those named in `fixed` stay as they are. `rate` is the final fit's learning rate, or NULL if that
# is free.
new_search <- function(dataset, params, backend, fixed, rate, groups, eval_metric, progress) {
  folds <- trial_folds(dataset, groups, most = if (is.null(rate)) 5 else 2)
  params$learning_rate <- max(rate, if (count_units(dataset) < 50000) 0.15 else 0.25)
  params$nrounds <- as.integer(ceiling(75 / params$learning_rate))
  search <- list(
    dataset = dataset, backend = backend, folds = folds,
    held_rows = sum(rows_with_weight(dataset) & !is.na(folds)),
    params = params, fixed = fixed, rate = rate, progress = progress, count = 0
  )
  if (is.null(dataset$outcome$loss)) {
    search$metrics <- read_metrics(NULL, dataset$outcome)
  } else if (is.null(eval_metric)) {
    # These metrics keep a state from round to round, which a worker would not send back.
    search$backend <- without_cluster(backend)
    search$metrics <- path_metrics(dataset, params, search$backend)
  } else {
    search$metrics <- read_metrics(eval_metric, dataset$outcome)[1]
  }
  first <- run_trial(search, list())
  replace(search, c("best", "spent", "count"), list(first, first$work, 1))
}

# Enough of five folds to hold out 2000 rows, and more while they are cheap.
trial_folds <- function(dataset, groups, most) {
  rows <- count_units(dataset)
  columns <- length(dataset$table$schema$names)
  cells <- as.double(rows) * (columns + 10) * dataset$outcome$objective$outputs
  folds <- draw_folds(min(5L, count_units(dataset, groups)), dataset, groups)
  replace(folds, folds > min(most, max(ceiling(2000 / rows), 5e5 %/% cells)), NA)
}

# Makes the changes in `steps` in turn, for as long as each lowers the loss by the share `margin`.
# A step is skipped, with those after it, if the user set its first argument. `improved` in the
# result says whether any step was kept.
try_changes <- function(search, steps, margin = 0) {
  search$improved <- FALSE
  for (step in steps) {
    if (names(step)[1] %in% search$fixed || !can_afford_trial(search)) break
    step <- step[!names(step) %in% search$fixed]
    trial <- run_trial(search, replace(search$best$changes, names(step), step))
    search$spent <- search$spent + trial$work
    search$count <- search$count + 1
    if (!isTRUE(trial$loss < search$best$loss - margin * abs(search$best$loss))) break
    search[c("best", "improved")] <- list(trial, TRUE)
  }
  search
}

run_trial <- function(search, changes) {
  params <- replace(search$params, names(changes), changes)
  trained <- suppressWarnings(
    train_folds(
      search$dataset, search$folds, params, search$backend, search$metrics,
      patience = ceiling(3 / params$learning_rate),
      progress = progress_within(search$progress, (search$count + 0:1) / max_trials)
    ),
    classes = "espalier_warning_precision"
  )
  work <- Reduce(`+`, lapply(trained$fits, estimate_work))
  # Each stage returns the folds' trees to R, and on a GPU waits for them.
  calls <- trained$stages * length(trained$fits)
  # The trials of an R loss also evaluate it in R, which the final fit does not.
  overhead <- if (is.null(search$dataset$outcome$loss)) 1 else 1.6
  list(
    changes = changes, loss = trained$loss,
    # If the metric is undefined on the held-out rows, 8 is near the constant defaults' 100 * 0.1.
    total_rate = if (is.finite(trained$loss)) trained$best * params$learning_rate else 8,
    work = work * overhead + calls * c(cpu = 5e5, gpu = 20, rounds = 2),
    round_work = work / work[["rounds"]]
  )
}

# Three measures, since any of them may be what takes the time: nanoseconds of one core, roughly;
# a GPU's launches; and the rounds, for a costly loss. The sums are of integers, and so exact.
estimate_work <- function(fit) {
  columns <- length(fit$schema$names)
  visits <- sum(as.double(fit$forest$rows))
  rounds <- rounds_held(fit)
  c(
    cpu = visits * (columns + 10) / 2 + sum(as.double(fit$forest$size)) * 250 * columns,
    gpu = rounds * (min(fit$params$max_depth, 12) + 2), rounds = rounds
  )
}

# The fewest rounds of a final fit like `trial` for which the work `spent` is within the budget.
rounds_to_justify <- function(spent, trial) {
  max(spent / trial$round_work) / max_trial_cost
}

# A free learning rate is lowered afterwards until the final fit is long enough for the budget. A
# given one fixes the final fit's length, so the trials must stop in time.
can_afford_trial <- function(search) {
  needed <- rounds_to_justify(search$spent + search$best$work, search$best)
  is.null(search$rate) || needed <= final_schedule(search)$nrounds
}
