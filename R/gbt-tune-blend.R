# The blend as one fit. Its members' links are averaged, so it is their trees one after another, each
# with its values multiplied by its member's weight. Prediction, SHAP values and importance then need
# nothing of their own.

# What the fold models of a blend may have between them, for it to stay small and quick to predict.
most_blend_nodes <- 2.5e6
most_blend_trees <- 3e4

# Trains the `configs` again, now keeping their trees, and joins them with the `weights`. Boosting is
# exact, so these are the models that were judged.
train_blend <- function(tuning, configs, weights, progress) {
  dataset <- tuning$dataset
  refits <- knob("refit", needs_refit(tuning, configs))
  linked <- link_folds(configs, function(config) {
    if (refits) folds_for(tuning, config, list(list(test = integer()))) else variant_folds(tuning, config, seq_along(tuning$folds))
  })
  jobs <- do.call(c, lapply(linked$configs, function(config) {
    # With more rows, a model overfits later.
    if (refits && !config$fixed) config$params$nrounds <- as.integer(ceiling(1.15 * config$params$nrounds))
    config_jobs(config)
  }))
  trained <- run_jobs(dataset, linked$folds, jobs, tuning$backend, progress)
  fits <- Map(
    weigh_nodes, job_fits(trained, dataset, linked$folds, jobs),
    job_datasets(dataset, linked$folds, jobs), list(without_cluster(tuning$backend))
  )
  each <- length(jobs) / length(configs)
  blend <- join_members(fits, rep(weights / each, each = each))
  blend$nobs <- dataset$nobs
  blend$members <- length(fits)
  blend$refitted <- refits
  blend
}

# Fold models serve only if they have between them trained on the latest rows, and are not too large.
needs_refit <- function(tuning, configs) {
  trained <- lapply(tuning$folds, function(fold) hold_out(tuning$dataset, fold)$weights > 0)
  sizes <- vapply(configs, function(config) {
    params <- config$params
    leaves <- min(if (params$max_depth > 0) 2^params$max_depth, if (params$max_leaves > 0) params$max_leaves, tuning$dataset$nobs / 10)
    params$nrounds * c(1, 2 * leaves)
  }, numeric(2))
  sizes <- Reduce(`+`, asplit(sizes, 2)) * length(tuning$folds) * trees_per_round(tuning$dataset$outcome$objective)
  sum(Reduce(`|`, trained)) < tuning$dataset$nobs || any(sizes > c(most_blend_trees, most_blend_nodes))
}

join_members <- function(fits, weights) {
  shared <- union_of_bins(unique(lapply(fits, function(fit) predictor_bins(fit$bins))))
  blend <- fits[[1]]
  blend$bins <- shared
  tables <- unique(lapply(fits, `[[`, "bins"))
  owners <- vapply(fits, function(fit) Position(function(bins) identical(bins, fit$bins), tables), 0L)
  derived_before <- integer(length(tables))
  for (k in seq_along(tables)) {
    derived_before[k] <- length(blend$bins$derived)
    blend$bins <- with_columns_of(blend$bins, tables[[k]], shared)
  }
  forests <- Map(member_forest, fits, weights, derived_before[owners], list(shared))
  blend$forest <- do.call(Map, c(list(c), forests))
  blend$base_link <- Reduce(`+`, Map(`*`, lapply(fits, `[[`, "base_link"), weights))
  blend$best_round <- rounds_held(blend)
  blend
}

# Bins whose cuts include those of all the others.
union_of_bins <- function(all) {
  if (length(all) == 1) {
    return(all[[1]])
  }
  bins <- all[[1]]
  cuts <- lapply(seq_along(bins$counts), function(j) sort(unique(unlist(lapply(all, cuts_of, j)))))
  bins$counts <- ifelse(bins$categorical, bins$counts, lengths(cuts) + 1L)
  replace(bins, "edges", list(as.double(unlist(cuts))))
}

# For each code of predictor `j` in the `shared` bins, its code in the coarser `own`, counting from 1.
own_codes <- function(j, own, shared) {
  if (own$counts[j] == shared$counts[j]) {
    return(seq_len(own$counts[j] + 1))
  }
  c(1L, findInterval(cuts_of(shared, j), cuts_of(own, j), left.open = TRUE) + 2L, own$counts[j] + 1L)
}

# Appends the derived columns of `own` to `bins`, with their operands for the `shared` codes.
with_columns_of <- function(bins, own, shared) {
  if (is.null(own$derived)) {
    return(bins)
  }
  columns <- lapply(own$derived, function(column) {
    sides <- c("first", "second")[seq_along(column$sources)]
    column[sides] <- Map(`[`, column[sides], lapply(column$sources, own_codes, own, shared))
    column
  })
  predictors <- seq_along(shared$counts)
  list(
    counts = c(bins$counts, own$counts[-predictors]),
    categorical = c(bins$categorical, own$categorical[-predictors]),
    edges = c(bins$edges, own$edges[seq_along(own$edges) > length(predictor_bins(own)$edges)]),
    derived = c(bins$derived, columns)
  )
}

# A member's forest in the terms of the blend, in which its derived columns follow so many others.
member_forest <- function(fit, weight, derived_before, shared) {
  forest <- fit$forest
  predictors <- length(shared$counts)
  for (j in which(fit$bins$counts[seq_len(predictors)] != shared$counts)) {
    splits <- which(forest$feature == j)
    # The last shared bin that lies in each of its own.
    forest$bin[splits] <- findInterval(forest$bin[splits], own_codes(j, fit$bins, shared)[-1] - 1L)
  }
  forest$feature <- forest$feature + derived_before * (forest$feature > predictors)
  forest$value <- weight * forest$value
  forest
}
