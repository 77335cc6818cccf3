# Training a booster for each fold, round for round, as gbt_cv() does.

# Trains until `params$nrounds`, or until the folds' mean of the first metric has not improved for
# `patience` rounds. Returns the `fits`, the `last` round that counts, and the `best`.
#
# `progress` is given the finished share, and `report` the folds' mean metrics of new rounds.
train_folds <- function(dataset, folds, params, backend, metrics, patience = Inf, progress = NULL,
                        report = NULL) {
  # One fold has no mean to wait for, so the core can stop it.
  stops_itself <- length(folds) == 1 && is.finite(patience)
  jobs <- lapply(seq_along(folds), function(k) {
    list(fold = k, params = params, metrics = metrics, patience = if (stops_itself) patience)
  })
  reported <- 0L
  look <- function(trained) {
    means <- matrix(mean_of(lapply(trained, `[[`, "history")), length(metrics))
    found <- find_stop(if (metrics[[1]]$maximise) -means[1, ] else means[1, ], patience)
    if (!is.null(report) && found$last > reported) report(means[, (reported + 1):found$last])
    reported <<- found$last
    found
  }
  trained <- if (!stops_itself && (is.finite(patience) || !is.null(report))) {
    longest <- if (is.null(report)) Inf else max(10, params$nrounds %/% 10)
    add_rounds <- start_jobs(dataset, folds, jobs, backend)
    train_in_stages(add_rounds, params$nrounds, patience, longest, look, progress)
  } else {
    run_jobs(dataset, folds, jobs, backend, progress)
  }
  c(look(trained), list(fits = job_fits(trained, dataset, folds, jobs)))
}

# After each stage the boosters pause, and R looks at their mean. A stage adds at least an eighth of
# the rounds so far, so that a long fit has few of them; it may therefore pass the round that stops.
train_in_stages <- function(add_rounds, limit, patience, longest, look, progress) {
  found <- list(best = 0L, last = 0L)
  done <- 0L
  while (done < limit && found$last - found$best < patience) {
    rounds <- min(limit - done, max(min(found$best + patience - done, longest), done %/% 8))
    share <- progress_within(progress, (done + c(0, rounds)) / limit)
    found <- look(add_rounds(rounds, share, with_forest = FALSE))
    done <- done + rounds
  }
  add_rounds(0L)
}

# Of a list of vectors. rowMeans() sums in long doubles, which differ between platforms.
mean_of <- function(vectors) {
  Reduce(`+`, vectors) / length(vectors)
}

# The `last` round that early stopping would run, and the `best` up to there.
find_stop <- function(losses, patience) {
  losses[is.na(losses)] <- Inf
  rounds <- seq_along(losses)
  best <- cummax(rounds * (rounds == 1 | losses < c(Inf, cummin(losses))[rounds]))
  last <- c(which(rounds - best >= patience), length(losses))[1]
  list(best = best[last], last = last)
}
