# The scale of the default penalties. They are compared with sums of hessians, so they are multiples
# of one row's hessian, and then no unit of weight, exposure or outcome changes the model.

# The 0.001 quantile of the rows' own hessians (see `own_hessian` in src/gbt/loss/loss.h). For
# counts that is usually the classical 1, whether they come as counts or as rates weighted by
# exposure. Where there are none, as for two classes, it is the median weight.
typical_hessian <- function(dataset, given, backend) {
  scaled <- Filter(function(entry) entry$per_hessian && entry$default > 0, model_arguments)
  if (all(names(scaled) %in% names(given))) {
    return(1)
  }
  outcome <- dataset$outcome
  typical <- function(objective, parts) {
    if (dataset$sharded) {
      return(shard_quantile(backend$cluster, objective, parts))
    }
    positive_quantile(row_hessians(objective, outcome$y, dataset$weights), parts)
  }
  hessian <- typical(outcome$objective, parts = 1000)
  if (is.null(hessian)) hessian <- c(typical(NULL, parts = 2), 1)[1]
  if (is.null(outcome$loss)) hessian else probe_user_loss(dataset, given, backend, hessian)
}

# Without an `objective`, the weights.
row_hessians <- function(objective, y, weights) {
  if (is.null(objective)) {
    return(weights)
  }
  .Call(ffi_gbt_own_hessians, list(objective = objective, y = y, weights = weights), runtime())
}

# The last of the lowest of `parts` equal parts of the positive values, or NULL if there are none.
# It is one of the values, so no arithmetic touches it.
positive_quantile <- function(values, parts) {
  values <- values[values > 0]
  rank <- ceiling(length(values) / parts)
  if (rank > 0) sort(values, partial = rank)[rank]
}

# An R loss has no known link, so one round measures its hessians. They replace the `weight` only if
# they are far smaller, so that an R copy of a built-in loss usually gives the same model.
probe_user_loss <- function(dataset, given, backend, weight) {
  probe <- list(nrounds = 1L, max_depth = 1L, subsample = 1, min_child_weight = 0)
  dataset$typical_hessian <- weight
  params <- complete_params(replace(given, names(probe), probe), dataset)
  # The fit itself will repeat any warnings.
  fit <- suppressWarnings(train_trees(dataset, params, without_cluster(backend), verbose = 0L))
  mean <- fit$forest$cover[1] / fit$forest$rows[1]
  if (isTRUE(mean > 0 && mean < weight / 128)) mean else weight
}

# positive_quantile() of row_hessians() over all shards. Each pass narrows it down to between two of
# the workers' own quantiles.
shard_quantile <- function(cluster, objective, parts) {
  rank <- ceiling(sum(unlist(call_shards(cluster, "sort_shard_hessians", objective))) / parts)
  bounds <- c(0, Inf)
  while (rank > 0) {
    candidates <- sort(unique(unlist(call_shards(cluster, "shard_hessians_between", bounds))))
    if (length(candidates) == 0) {
      return(bounds[2])
    }
    counts <- call_shards(cluster, "count_shard_hessians", candidates)
    reached <- Reduce(`+`, from_nonempty_shards(cluster, counts))
    bounds <- c(
      max(bounds[1], candidates[reached < rank]), min(bounds[2], candidates[reached >= rank])
    )
  }
}

# On a worker -------------------------------------------------------------------------------------

# Returns how many are positive.
sort_shard_hessians <- function(objective) {
  hessians <- row_hessians(objective, worker$shard$y, shard_weights())
  worker$hessians <- sort(as.double(hessians[hessians > 0]))
  length(worker$hessians)
}

# Evenly spaced among those that lie strictly between the `bounds`.
shard_hessians_between <- function(bounds) {
  first <- findInterval(bounds[1], worker$hessians) + 1
  last <- findInterval(bounds[2], worker$hessians, left.open = TRUE)
  if (first <= last) worker$hessians[seq(first, last, length.out = min(last - first + 1, 256))]
}

count_shard_hessians <- function(limits) {
  findInterval(limits, worker$hessians)
}
