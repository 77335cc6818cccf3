# gbt_fit() on shards: each step of a local fit, from what the workers tell of their rows. The
# caller ends with a table of no rows that has the schema, bins and outcome of the whole.

fit_shards <- function(cluster, form, given, monitoring, init, nthreads, env) {
  check_shard_fit(cluster, given)
  loaded <- load_shards(cluster, form, every_value = !is.null(given$objective) && loss_of(given$objective)$outcome == "classes")
  outcome <- agree_outcome(cluster, loaded, given, init)
  watch <- new_shard_watch(monitoring, outcome)
  given$seed <- check_seed(given$seed)
  if (is_fraction(monitoring$eval_set)) hold_out_rows(cluster, monitoring$eval_set, given$seed)
  weighed <- from_nonempty_shards(cluster, call_workers(cluster, "summarise_shard_weights"))
  cluster$layout$weighted_rows <- sum(vapply(weighed, `[[`, 0L, "weighted_rows"))
  cluster$layout$heaviest <- max(vapply(weighed, `[[`, 0, "heaviest"))
  if (cluster$layout$weighted_rows == 0) {
    abort("{.arg weights} must not all be zero.")
  }
  params <- complete_params(given, outcome, if (loaded$weighted) typical_shard_weight(cluster))
  binned <- bin_shards(cluster, loaded, params$max_bin, init)
  if (!is.null(monitoring$eval_set) && !is_fraction(monitoring$eval_set)) {
    if (!is.null(form$formula)) form$formula <- stats::as.formula(form$formula, env)
    watch <- read_watch(monitoring, form, binned, outcome, NULL, env, nthreads)
  } else if (!is.null(init) && !is.null(watch)) {
    watch$before <- evaluate_shards(cluster, binned, outcome, params, watch, init)
  }
  fit <- train_trees(
    binned, outcome, NULL, params, "cpu", nthreads, watch, init, monitoring$verbose,
    cluster = cluster
  )
  fit$held_out <- if (is_fraction(monitoring$eval_set)) monitoring$eval_set
  warn_if_constant(close_fit(fit, cluster))
}

check_shard_fit <- function(cluster, given) {
  if (is.null(cluster)) {
    abort("{.fn gbt_shards} needs a {.arg cluster}, whose workers read the files.")
  }
  if (is.null(given$nrounds)) {
    abort(c(
      "With {.fn gbt_shards}, {.arg nrounds} must be given: choosing it takes trials on all rows.",
      "Give a large one with {.arg early_stopping_rounds}, or a sample's {.field params}."
    ))
  }
  if (!is.null(given$objective)) refuse_unshardable_loss(given$objective)
}

# The answers of the workers that have rows.
from_nonempty_shards <- function(cluster, answers) {
  answers[cluster$layout$rows > 0]
}

# Returns what describe_shard() tells of the whole table.
load_shards <- function(cluster, form, every_value) {
  files <- form$shards$files
  owners <- floor((seq_along(files) - 1) * cluster$size / length(files)) + 1
  replies <- call_each_worker(cluster, "load_shard", lapply(seq_len(cluster$size), function(k) {
    numbers <- which(owners == k)
    list(files[numbers], numbers, form$shards$read, form$formula, form$weights_call, every_value)
  }))
  rows <- vapply(replies, `[[`, 0, "rows")
  if (sum(rows) == 0) {
    abort("The shards must have at least one row between them.")
  }
  check_extent(sum(rows), "rows", "data")
  cluster$layout <- list(rows = as.integer(rows))
  replies <- from_nonempty_shards(cluster, replies)
  refuse_unlike_shards(lapply(replies, `[[`, "shape"), vapply(replies, `[[`, "", "label"))
  loaded <- replies[[1]]
  loaded$y <- bind_column(lapply(replies, `[[`, "y"), loaded$y_name)
  loaded
}

# The outcome of no rows.
agree_outcome <- function(cluster, loaded, given, init) {
  outcome <- if (is.null(init)) {
    read_outcome(loaded$y, loaded$y_name, NROW(loaded$y), given$objective, given)
  } else {
    init[c("objective", "classes", "ordered")]
  }
  refuse_unshardable_loss(outcome$objective)
  outcome$y <- double()
  outcome$offset_source <- init$offset
  replies <- call_workers(cluster, "read_shard_outcome", outcome, if (is_surv(loaded$y)) loaded$y)
  outcome$offset_source <- from_nonempty_shards(cluster, replies)[[1]]
  if (!is.null(outcome$offset_source)) outcome$offset <- double()
  outcome
}

# The watch of rows that lie in the shards, if that is what `monitoring` asks for.
new_shard_watch <- function(monitoring, outcome) {
  if (!monitoring$wanted) {
    return(NULL)
  }
  metrics <- read_metrics(monitoring$eval_metric, outcome)
  pooled <- names(Filter(Negate(is_additive), metrics))
  if (length(pooled) > 0 && (is.null(monitoring$eval_set) || is_fraction(monitoring$eval_set))) {
    abort(c(
      "{.arg eval_metric} {.val {pooled[1]}} needs its rows together, so it cannot measure shards.",
      "Give a table as {.arg eval_set}."
    ))
  }
  new_evaluation(outcome, NULL, metrics, monitoring$patience)
}

# Draws the rows that split_rows() would, from the strata of those that have weight.
hold_out_rows <- function(cluster, fraction, seed) {
  strata <- call_workers(cluster, "shard_strata")
  if (sum(lengths(strata)) == 0) {
    abort("{.arg weights} must not all be zero.")
  }
  # Any classes make held_out_strata() take the outcome as it is.
  rows <- split_rows(fraction, list(y = unlist(strata), classes = TRUE), NULL, seed)
  held <- packBits(c(rows$eval_weights > 0, logical(-length(rows$eval_weights) %% 8)))
  call_workers(cluster, "hold_out_shard", held, cumsum(c(0, lengths(strata))))
}

# As typical_weight(). Each pass narrows the median down to between two of the workers' own
# quantiles.
typical_shard_weight <- function(cluster) {
  middle <- (cluster$layout$weighted_rows + 1) %/% 2
  bounds <- c(0, cluster$layout$heaviest)
  repeat {
    candidates <- sort(unique(unlist(call_workers(cluster, "shard_weights_between", bounds))))
    if (length(candidates) == 0) {
      return(bounds[2])
    }
    reached <- Reduce(`+`, from_nonempty_shards(cluster, call_workers(cluster, "count_shard_weights", candidates)))
    bounds <- c(
      max(bounds[1], candidates[reached < middle]), min(bounds[2], candidates[reached >= middle])
    )
  }
}

# The metrics of `init` on the rows that are evaluated.
evaluate_shards <- function(cluster, binned, outcome, params, watch, init) {
  open_shards(cluster, list(
    params = params, bins = binned$bins, constraints = read_constraints(params, binned$schema),
    objective = outcome$objective, first_round = init$best_round,
    watch = evaluation_task(watch, NULL, NULL)
  ))
  task <- list(exchange = new_exchange(cluster), metrics = watch$metrics)
  values <- unless_lost(cluster, .Call(ffi_gbt_cluster_metrics, task, runtime()))
  if (!is.null(cluster$failure)) stop(cluster$failure)
  stats::setNames(values, names(watch$metrics))
}
