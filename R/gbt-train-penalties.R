# The scale of the default penalties. They are compared with sums of hessians, so they are multiples
# of a typical row's hessian, and then no unit of weight, exposure or outcome changes the model.
# ?gbt_losses states the rules.

typical_hessian <- function(dataset, given, backend) {
  scaled <- Filter(function(entry) entry$per_hessian && entry$default > 0, model_arguments)
  if (!has_unbinned(dataset$table)) scaled$linear_lambda <- NULL
  if (all(names(scaled) %in% names(given))) {
    return(1)
  }
  if (has_several_outcomes(dataset$outcome$objective)) dataset <- stack_outcomes(dataset)
  outcome <- dataset$outcome
  summarise <- function(kind) {
    if (dataset$sharded) {
      return(summarise_shard_amounts(backend$cluster, kind, outcome$objective))
    }
    summarise_positive(row_amounts(kind, outcome$objective, outcome$y, dataset$weights))
  }
  own <- if (loss_of(outcome$objective)$has_own_hessian) summarise("hessian")
  if (!is.null(own)) {
    return(unit_count_or_median(own))
  }
  weighted <- may_be_weighted(dataset)
  weight <- if (weighted) summarise("weight")$median else 1
  if (!is.null(outcome$loss)) {
    return(probe_user_loss(dataset, given, backend, weight))
  }
  class_weight(dataset, weight, weighted, summarise)
}

may_be_weighted <- function(dataset) {
  dataset$sharded || !all_zero_or_one(dataset$weights)
}

# The hessians of all rows add up to about the weight of the lightest class. So its median replaces
# the `weight` of all rows, if it is far less.
class_weight <- function(dataset, weight, weighted, summarise) {
  if (!weighted && !isTRUE(dataset$outcome$proportions)) {
    return(weight)
  }
  classes <- lapply(class_numbers(dataset, weight / 2), summarise)
  common <- Filter(function(class) isTRUE(class$count >= min(20, dataset$nobs / 100)), classes)
  lightest <- min(weight, vapply(common, `[[`, 0, "median"))
  if (lightest < weight / 2) lightest else weight
}

# Counts keep the classical penalties, whether they come as counts or as rates weighted by exposure.
unit_count_or_median <- function(own) {
  count <- own$median / own$least
  if (count < 32.5 && abs(count - round(count)) < 1e-9) own$least else own$median
}

# The classes whose median weight may be below `light`. Under Cox's loss the events are class 1.
class_numbers <- function(dataset, light) {
  outcome <- dataset$outcome
  numbers <- switch(loss_of(outcome$objective)$outcome,
    binary = 0:1, classes = seq_along(outcome$classes) - 1L, right_censored = 1L
  )
  if (length(numbers) < 2 || dataset$sharded || isTRUE(outcome$proportions)) {
    return(numbers)
  }
  # One count spares a pass over the rows for each class.
  weights <- dataset$weights
  bins <- 3 * outcome$y + 1 + (weights > 0) + (weights >= light)
  counts <- matrix(tabulate(bins, 3 * length(numbers)), 3)
  numbers[counts[2, ] >= counts[3, ]]
}

# For each row: its "weight", its weighted own "hessian" (see src/gbt/loss/loss.h), or the weight
# that it gives to the class numbered `kind`.
row_amounts <- function(kind, objective, y, weights) {
  if (kind == "hessian") {
    task <- list(objective = objective, y = y, weights = weights)
    return(.Call(ffi_gbt_own_hessians, task, runtime()))
  }
  if (kind == "weight") {
    return(weights)
  }
  share <- switch(loss_of(objective)$outcome,
    binary = if (kind == 1) y else 1 - y, classes = y == kind, right_censored = y[, 1] == y[, 2]
  )
  if (is.null(weights)) as.double(share) else weights * share
}

# The `count`, `least` and lower `median` of the positive amounts, or NULL if there are none. The
# median is one of the amounts, so no arithmetic touches it.
summarise_positive <- function(amounts) {
  if (min(amounts) <= 0) amounts <- amounts[amounts > 0]
  middle <- (length(amounts) + 1) %/% 2
  if (middle > 0) {
    median <- sort(amounts, partial = middle)[middle]
    list(count = length(amounts), least = min(amounts), median = median)
  }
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

# summarise_positive() over all shards. Each pass narrows the median down to between two of the
# workers' own quantiles.
summarise_shard_amounts <- function(cluster, kind, objective) {
  parts <- call_shards(cluster, "sort_shard_amounts", kind, objective)
  count <- sum(unlist(lapply(parts, `[[`, "count")))
  middle <- (count + 1) %/% 2
  bounds <- c(0, Inf)
  while (count > 0) {
    candidates <- sort(unique(unlist(call_shards(cluster, "shard_amounts_between", bounds))))
    if (length(candidates) == 0) {
      least <- min(unlist(lapply(parts, `[[`, "least")))
      return(list(count = count, least = least, median = bounds[2]))
    }
    counts <- call_shards(cluster, "count_shard_amounts", candidates)
    reached <- Reduce(`+`, from_nonempty_shards(cluster, counts))
    bounds <- c(
      max(bounds[1], candidates[reached < middle]), min(bounds[2], candidates[reached >= middle])
    )
  }
}

# On a worker -------------------------------------------------------------------------------------

sort_shard_amounts <- function(kind, objective) {
  amounts <- row_amounts(kind, objective, worker$shard$y, shard_weights())
  worker$amounts <- sort(amounts[amounts > 0])
  list(count = length(worker$amounts), least = min(worker$amounts, Inf))
}

# Evenly spaced among those that lie strictly between the `bounds`.
shard_amounts_between <- function(bounds) {
  first <- findInterval(bounds[1], worker$amounts) + 1
  last <- findInterval(bounds[2], worker$amounts, left.open = TRUE)
  if (first <= last) worker$amounts[seq(first, last, length.out = min(last - first + 1, 256))]
}

count_shard_amounts <- function(limits) {
  findInterval(limits, worker$amounts)
}
