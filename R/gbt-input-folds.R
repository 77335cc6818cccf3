# Which fold holds each row out: an integer for each row, NA for one that is always trained on.
# `groups` is NULL, or numbers from 1 the sets of rows that must be held out together.

# Without groups, assigns rows to the folds in turn. They are shuffled within strata of the outcome,
# and those without weight come last, so that each fold gets an equal share of the others.
draw_folds <- function(nfold, dataset, groups, stratified = TRUE) {
  positive <- rows_with_weight(dataset)
  strata <- if (stratified) outcome_strata(dataset$outcome, nfold) else integer(length(positive))
  if (!is.null(dataset$outcome$classes)) strata[positive] <- unordered_classes(strata[positive])
  if (is.null(groups)) {
    shuffled <- order(!positive, strata, uniforms(length(positive), dataset$seed))
    return(replace(shuffled, shuffled, rep_len(seq_len(nfold), length(shuffled))))
  }
  if (!stratified || !is.null(dataset$outcome$query)) {
    return(deal_groups(nfold, groups, strata, positive, dataset$seed)[groups])
  }
  strata <- with_least_apart(strata, dataset$outcome$y)
  stratify_groups(nfold, groups, strata, positive, dataset$seed)[groups]
}

# Where nearly all outcomes are zero, as claims are, one range would hold the others too.
with_least_apart <- function(strata, y) {
  least <- if (!is.matrix(y)) which(y == min(y))
  if (length(least) > 1) replace(strata, least, -1) else strata
}

# From the core's generator, so that R's is left as it is.
uniforms <- function(count, seed) {
  .Call(ffi_gbt_uniforms, list(seed = seed, count = count), runtime())
}

rows_with_weight <- function(dataset) {
  if (is.null(dataset$weights)) rep(TRUE, NROW(dataset$outcome$y)) else dataset$weights > 0
}

# The classes, or up to ten ranges of the outcome. Equal outcomes share a range.
outcome_strata <- function(outcome, nfold) {
  y <- unclass(outcome$y)
  # Of censored times, this column tells the events from the rest.
  if (is.matrix(y)) y <- y[, ncol(y)]
  if (!is.null(outcome$classes)) {
    return(round(y))
  }
  sorted <- sort(y)
  findInterval(y, sorted[seq(1, length(y), by = max(2 * nfold, ceiling(length(y) / 10)))])
}

# The number of rows, or of groups, that have positive weight.
count_units <- function(dataset, groups = NULL) {
  positive <- rows_with_weight(dataset)
  if (is.null(groups)) sum(positive) else length(unique(groups[positive]))
}

# The folds that the arguments of gbt_cv() ask for.
read_folds <- function(dataset, nfold, folds, groups, stratified) {
  if (!is.null(folds)) {
    if (!is.null(nfold) || !is.null(groups)) {
      abort("Give either {.arg folds}, or {.arg nfold} and {.arg fold_by}.")
    }
    return(check_folds(folds, dataset))
  }
  units <- count_units(dataset, groups)
  if (units < 2) {
    abort(paste(
      "Cross-validation needs at least two",
      "{if (is.null(groups)) 'rows' else 'groups in `fold_by` or `query`'} of positive weight."
    ))
  }
  nfold <- if (is.null(nfold)) min(5L, units) else check_count(nfold, "nfold", 2L, units)
  draw_folds(nfold, dataset, groups, check_flag(stratified, "stratified"))
}

check_folds <- function(folds, dataset) {
  positive <- rows_with_weight(dataset)
  if (is.list(folds)) {
    count <- length(folds)
    folds <- folds_from_list(folds, length(positive))
  } else {
    folds <- unclass(read_row_labels(folds, length(positive), "folds"))
    labels <- sort(unique(folds), method = "radix")
    count <- length(labels)
    folds <- match(folds, labels)
  }
  sizes <- tabulate(folds[positive], max(count, 1))
  unusable <- which(sizes == 0 | sizes == sum(positive))[1]
  if (!is.na(unusable)) {
    abort(paste(
      "Fold {unusable} of {.arg folds} leaves no rows of positive weight to",
      "{if (sizes[unusable] == 0) 'test' else 'train'} on."
    ))
  }
  folds
}

folds_from_list <- function(folds, rows) {
  numeric <- all(vapply(folds, is.numeric, NA))
  held <- if (numeric) unlist(lapply(folds, plain_numbers, "folds"), use.names = FALSE)
  if (!numeric || !all(held %in% seq_len(rows))) {
    abort("A list in {.arg folds} must hold row numbers from 1 to {rows}.")
  }
  if (anyDuplicated(held)) {
    abort(c(
      "{.arg folds} holds out row {held[anyDuplicated(held)]} more than once.",
      "List the rows that each fold tests on, not those that it trains on."
    ))
  }
  replace(rep(NA_integer_, rows), held, rep(seq_along(folds), lengths(folds)))
}

refuse_divided_queries <- function(query, folds) {
  if (!is.null(query) && !identical(folds, folds[match(query, query)])) {
    abort("{.arg folds} and {.arg fold_by} must keep the rows of each {.arg query} together.")
  }
}
