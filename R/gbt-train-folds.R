# Training a model for each fold, in step. All share one binned table, in which a fold's rows are
# held out by a weight of zero.

# The `binned` table, `outcome` and `weights` of a job, and where it runs.
new_job <- function(binned, outcome, weights, device, nthreads) {
  list(binned = binned, outcome = outcome, weights = weights, device = device, nthreads = nthreads)
}

fold_weights <- function(job, chosen) {
  if (is.null(job$weights)) as.double(chosen) else job$weights * chosen
}

# Adds `params$nrounds` to `fit`, which may be NULL, without the rows `held`. It reads nothing but
# its arguments, so it can run in any process.
extend_fold <- function(fit, held, job, params, metrics, patience = NULL, progress = NULL) {
  train_trees(
    job$binned, job$outcome, fold_weights(job, !held), params, job$device, job$nthreads,
    evaluation = new_evaluation(job$outcome, fold_weights(job, held), metrics, patience),
    init = fit, verbose = 0L, progress = progress
  )
}

# The same for every fold, each with its own `metrics`, on the job's cluster if it has one.
extend_folds <- function(fits, folds, job, params, metrics, patience, progress) {
  if (is.null(job$cluster)) {
    return(lapply(seq_along(fits), function(k) {
      advance <- progress_within(progress, (k - 1:0) / length(fits))
      extend_fold(fits[[k]], folds %in% k, job, params, metrics[[k]], patience, advance)
    }))
  }
  tasks <- lapply(seq_along(fits), function(k) {
    list(fits[[k]], which(folds == k), params, metrics[[k]], patience)
  })
  spread(job$cluster, "extend_held_fold", tasks, progress)
}

# Sends the job to the workers of a `cluster`, which may be NULL.
share_job <- function(job, cluster) {
  if (!is.null(cluster)) {
    call_workers(cluster, "hold_for_tasks", job)
    job$cluster <- cluster
  }
  job
}

# On a worker.
extend_held_fold <- function(fit, rows, ...) {
  job <- worker$held
  job[c("device", "nthreads")] <- list(worker$device, worker$nthreads)
  extend_fold(fit, replace(logical(job$binned$codes$rows), rows, TRUE), job, ...)
}

# Trains until `params$nrounds`, or until the folds' mean of the first metric has not improved for
# `patience` rounds. The models advance in stages, and may pass that point. Returns the `fits`, the
# `last` round that counts, the `best`, its `loss` (less is better) and the number of `stages`.
#
# `metrics` may be a function that makes them from a fold's held-out rows. `progress` is given the
# finished share, and `report` the fits and the last round after each stage.
train_folds <- function(job, folds, params, metrics, patience = Inf, progress = NULL,
                        report = NULL) {
  count <- max(folds, na.rm = TRUE)
  limit <- params$nrounds
  # A single model stops by itself.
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
    fits <- extend_folds(fits, folds, job, params, metrics, own_patience, advance)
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

# Of one column of the histories. The sum is in plain doubles, in the order of the folds.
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
