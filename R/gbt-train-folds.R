# Training a booster for each fold, round for round. All share one table, in which a fold's rows are
# held out by a weight of zero.

# The dataset that trains without the rows `held`, and evaluates on them.
hold_out <- function(dataset, held) {
  weights <- if (is.null(dataset$weights)) 1 else dataset$weights
  dataset$weights <- weights * !held
  dataset$eval_set <- list(outcome = dataset$outcome, weights = weights * held)
  dataset
}

# A booster for each of the folds numbered `which`, with its own `metrics`. Returns a function that
# adds rounds to all of them, and returns their fits so far.
fold_boosters <- function(dataset, folds, which, params, backend, metrics, patience) {
  tasks <- lapply(which, function(k) {
    booster_task(hold_out(dataset, folds %in% k), params, metrics[[k]], patience)
  })
  # The metrics of an R loss's trials keep a state, so their rounds cannot be repeated.
  start <- if (is.null(dataset$outcome$loss)) boosters_within_memory else new_boosters
  add_rounds <- start(backend, tasks)
  function(rounds, progress = NULL) {
    trained <- add_rounds(rounds, progress)
    Map(booster_fit, trained$value, list(trained$device), list(dataset), tasks)
  }
}

# The same on a cluster, which has the dataset from share_dataset(). Each worker keeps whole folds.
worker_fold_boosters <- function(dataset, folds, which, params, backend, metrics, patience) {
  cluster <- backend$cluster
  owners <- factor(rep_len(seq_len(cluster$size), length(which)), seq_len(cluster$size))
  parts <- lapply(split(which, owners), function(own) list(folds, own, params, metrics, patience))
  call_each_worker(cluster, "start_worker_folds", unname(parts))
  function(rounds, progress = NULL) {
    fits <- do.call(c, call_workers(cluster, "boost_worker_folds", rounds))
    if (!is.null(progress)) progress(1)
    fits[order(order(owners))]
  }
}

# Each fold makes its own eval set, so that is not sent.
share_dataset <- function(dataset, cluster) {
  call_workers(cluster, "hold_for_tasks", dataset[names(dataset) != "eval_set"])
}

start_worker_folds <- function(folds, which, params, ...) {
  worker$add_rounds <- if (length(which) > 0) {
    fold_boosters(worker$held, folds, which, params, worker_backend(), ...)
  }
  NULL
}

boost_worker_folds <- function(rounds) {
  if (!is.null(worker$add_rounds)) worker$add_rounds(rounds)
}

# Trains until `params$nrounds`, or until the folds' mean of the first metric has not improved for
# `patience` rounds. Returns the `fits`, the `last` round that counts, the `best`, its `loss` (less
# is better) and the number of `stages`.
#
# `metrics` may be a function that makes them from a fold's held-out rows. `progress` is given the
# finished share, and `report` the fits and the last round after each stage.
train_folds <- function(dataset, folds, params, backend, metrics, patience = Inf, progress = NULL,
                        report = NULL) {
  all <- seq_len(max(folds, na.rm = TRUE))
  metrics <- lapply(all, function(k) if (is.function(metrics)) metrics(folds %in% k) else metrics)
  sign <- if (metrics[[1]][[1]]$maximise) -1 else 1
  stop_of <- function(fits) find_stop(sign * mean_over_folds(fits, 2), patience)
  new_set <- if (is.null(backend$cluster)) fold_boosters else worker_fold_boosters
  start <- function(which, patience = NULL) {
    new_set(dataset, folds, which, params, backend, metrics, patience)
  }
  # One fold has no mean to wait for, so the core can stop it.
  stops_itself <- length(all) == 1 && is.finite(patience)
  if (!stops_itself && (is.finite(patience) || !is.null(report))) {
    return(train_in_stages(start(all), params$nrounds, patience, stop_of, progress, report))
  }
  # Folds that need not keep in step take turns, so that a process holds one at a time.
  sets <- unname(split(all, (all - 1) %/% max(1, backend$cluster$size)))
  fits <- do.call(c, lapply(sets, function(set) {
    add_rounds <- start(set, if (stops_itself) as.integer(patience))
    add_rounds(params$nrounds, progress_within(progress, (range(set) - 1:0) / length(all)))
  }))
  found <- stop_of(fits)
  if (!is.null(report)) report(fits, found$last)
  c(found, list(fits = fits, stages = 1L))
}

# After each stage the boosters pause, and R looks at their mean. A stage adds at least half of the
# rounds so far, so that a long fit has few of them; it may therefore pass the round that stops.
train_in_stages <- function(add_rounds, limit, patience, stop_of, progress, report) {
  found <- list(best = 0L)
  done <- stages <- 0L
  repeat {
    wanted <- min(found$best + patience - done, if (!is.null(report)) max(10, limit %/% 10))
    rounds <- min(limit - done, max(wanted, done %/% 2))
    fits <- add_rounds(rounds, progress_within(progress, (done + c(0, rounds)) / limit))
    done <- done + rounds
    stages <- stages + 1L
    found <- stop_of(fits)
    if (!is.null(report)) report(fits, found$last)
    if (done == limit || found$last - found$best >= patience) {
      return(c(found, list(fits = fits, stages = stages)))
    }
  }
}

# The progress of a step that covers the shares between `ends`.
progress_within <- function(progress, ends) {
  if (!is.null(progress)) function(share) progress(ends[1] + share * (ends[2] - ends[1]))
}

# The mean of one column of the histories. rowMeans() sums in long doubles, which differ between
# platforms.
mean_over_folds <- function(fits, column) {
  Reduce(`+`, lapply(fits, function(fit) fit$history[[column]])) / length(fits)
}

# The `last` round that early stopping would run, and the `best` up to there with its `loss`.
find_stop <- function(losses, patience) {
  losses[is.na(losses)] <- Inf
  rounds <- seq_along(losses)
  best <- cummax(rounds * (rounds == 1 | losses < c(Inf, cummin(losses))[rounds]))
  last <- c(which(rounds - best >= patience), length(losses))[1]
  list(best = best[last], last = last, loss = losses[best[last]])
}
