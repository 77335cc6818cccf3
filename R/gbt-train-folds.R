# Training a booster for each fold, round for round. All share one table, in which a fold's rows are
# held out by a weight of zero.

# The dataset that trains without the rows `held`, and evaluates on them.
hold_out <- function(dataset, held) {
  weights <- if (is.null(dataset$weights)) 1 else dataset$weights
  dataset$weights <- weights * !held
  dataset$eval_set <- list(outcome = dataset$outcome, weights = weights * held)
  dataset
}

# Adds `params$nrounds` to each fold's fit, which may be NULL, each with its own `metrics`. A
# cluster takes whole folds, and must have the dataset from share_dataset().
extend_folds <- function(fits, folds, dataset, params, backend, metrics, patience, progress) {
  if (is.null(backend$cluster)) {
    return(lapply(seq_along(fits), function(k) {
      train_trees(hold_out(dataset, folds %in% k), params, backend, metrics[[k]], patience,
        init = fits[[k]], verbose = 0L,
        progress = progress_within(progress, (k - 1:0) / length(fits))
      )
    }))
  }
  tasks <- lapply(seq_along(fits), function(k) {
    list(which(folds == k), params, metrics[[k]], patience, init = fits[[k]])
  })
  spread(backend$cluster, "extend_worker_fold", tasks, progress)
}

# Each fold makes its own eval set, so that is not sent.
share_dataset <- function(dataset, cluster) {
  call_workers(cluster, "hold_for_tasks", dataset[names(dataset) != "eval_set"])
}

# On a worker.
extend_worker_fold <- function(rows, params, ...) {
  held <- replace(logical(worker$held$table$codes$rows), rows, TRUE)
  train_trees(hold_out(worker$held, held), params, worker_backend(), ..., verbose = 0L)
}

# Trains until `params$nrounds`, or until the folds' mean of the first metric has not improved for
# `patience` rounds. The models advance in stages, and may pass that point. Returns the `fits`, the
# `last` round that counts, the `best`, its `loss` (less is better) and the number of `stages`.
#
# `metrics` may be a function that makes them from a fold's held-out rows. `progress` is given the
# finished share, and `report` the fits and the last round after each stage.
train_folds <- function(dataset, folds, params, backend, metrics, patience = Inf, progress = NULL,
                        report = NULL) {
  count <- max(folds, na.rm = TRUE)
  limit <- params$nrounds
  # With one fold there is no mean to wait for, so the core can stop early by itself.
  own_patience <- if (count == 1 && is.finite(patience)) as.integer(patience)
  metrics <- lapply(seq_len(count), function(k) {
    if (is.function(metrics)) metrics(folds %in% k) else metrics
  })
  sign <- if (metrics[[1]][[1]]$maximise) -1 else 1
  fits <- vector("list", count)
  found <- list(best = 0L)
  done <- stages <- 0L
  repeat {
    wanted <- min(found$best + patience - done, if (!is.null(report)) max(10, limit %/% 10))
    # Each stage first predicts from the rounds so far, so stages must grow.
    rounds <- min(limit - done, if (is.null(own_patience)) max(wanted, done %/% 2))
    params$nrounds <- as.integer(rounds)
    advance <- progress_within(progress, (done + c(0, rounds)) / limit)
    fits <- extend_folds(fits, folds, dataset, params, backend, metrics, own_patience, advance)
    done <- done + params$nrounds
    stages <- stages + 1L
    found <- find_stop(sign * mean_over_folds(fits, 2), patience)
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
