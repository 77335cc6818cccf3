# The random cases of helper-gbt-random.R, on a cluster.

divisible_seeds <- function(count) {
  Filter(function(seed) {
    case <- monitored_case(seed)
    !is.function(case$objective) && !isTRUE(case$objective %in% c("cox", "lambdarank")) &&
      is.null(case$query) && (!inherits(case$y, "Surv") || identical(case$objective, "aft"))
  }, random_seeds(count))
}

# The case's rows in shards of any sizes, some of them empty.
shard_case <- function(case, seed) {
  withr::local_seed(seed)
  rows <- nrow(case$x)
  ends <- sort(c(0, sample(0:rows, one_of(1, 2, 6), replace = TRUE), rows))
  fields <- intersect(c("x", "y", "weights", "offset"), names(case))
  parts <- Map(function(before, last) {
    own <- before + seq_len(last - before)
    lapply(case[fields], function(values) {
      if (is.atomic(values) && is.object(values)) {
        pick_values(values, own)
      } else if (is.null(dim(values))) {
        values[own]
      } else {
        values[own, , drop = FALSE]
      }
    })
  }, ends[-length(ends)], ends[-1])
  c(list(x = gbt_shards(parts, identity)), case[!names(case) %in% fields])
}

expect_local_models <- function(cluster, devices, seeds, sharded) {
  for (seed in seeds) {
    case <- monitored_case(seed)
    given <- c(if (sharded) shard_case(case, seed) else case, list(cluster = cluster))
    fit <- fit_case(given, devices, nthreads = 1 + seed %% 2)
    expect_identical(fit$device, "cluster")
    workers <- fit$cluster$workers
    expect_true(all((workers$device == devices)[workers$rows > 0]))
    expect_same_model(case_model(fit, case), fit_model(case), paste("Case", seed))
  }
}
