# The user's own `folds`: labels, lists of row numbers, or the objects of the rsample package.

# `data` is the table that an rsample object must have been made from, if the call has one.
check_folds <- function(folds, dataset, data) {
  positive <- rows_with_weight(dataset)
  rows <- length(positive)
  if (inherits(folds, "rsplit") || setequal(names(folds), c("train", "test"))) folds <- list(folds)
  folds <- if (inherits(folds, "rset")) {
    lapply(folds$splits, read_fold, rows, data)
  } else if (!is.list(folds)) {
    labels <- unclass(read_row_labels(folds, rows, "folds"))
    as_folds(match(labels, sort(unique(labels), method = "radix")))
  } else if (length(folds) > 0 && is.list(folds[[1]])) {
    lapply(unname(folds), read_fold, rows, data)
  } else {
    folds_from_tests(unname(as.list(folds)), rows)
  }
  for (k in seq_len(max(1, length(folds)))) {
    refuse_unusable_fold(c(folds, list(NULL))[[k]], k, positive, dataset$outcome$query)
  }
  folds
}

row_numbers <- function(numbers, rows) {
  numbers <- if (is.numeric(numbers)) plain_numbers(numbers, "folds") else NA
  if (anyNA(numbers) || any(numbers < 1 | numbers > rows | numbers != trunc(numbers))) {
    abort("A list in {.arg folds} must hold row numbers from 1 to {rows}.")
  }
  as.integer(numbers)
}

folds_from_tests <- function(tests, rows) {
  tests <- lapply(tests, row_numbers, rows)
  held <- unlist(tests)
  if (anyDuplicated(held)) {
    abort(c(
      "{.arg folds} holds out row {held[anyDuplicated(held)]} more than once.",
      "List the rows that each fold tests on, or give {.code list(train =, test =)} for each."
    ))
  }
  lapply(tests, function(test) list(test = sort(test)))
}

read_fold <- function(fold, rows, data) {
  if (inherits(fold, "rsplit")) fold <- rsample_fold(fold, rows, data)
  if (!is.list(fold) || !identical(sort(names(fold)), c("test", "train"))) {
    abort("Each fold in {.arg folds} must be {.code list(train =, test =)}, or a split of rsample.")
  }
  list(test = sort(unique(row_numbers(fold$test, rows))), train = row_numbers(fold$train, rows))
}

rsample_fold <- function(split, rows, data) {
  if (!requireNamespace("rsample", quietly = TRUE)) {
    abort("{.arg folds} needs the rsample package, which made it.")
  }
  shared <- if (is.data.frame(data)) intersect(names(data), names(split$data))
  same <- vapply(shared, function(name) identical(data[[name]], split$data[[name]]), NA)
  # One column may have been recoded since, but rows in another order change them all.
  if (nrow(split$data) != rows || (length(same) > 0 && sum(same) <= length(same) / 2)) {
    abort("{.arg folds} was made from other rows than these, or from the same in another order.")
  }
  list(train = split$in_id, test = rsample::complement(split))
}

refuse_unusable_fold <- function(fold, k, positive, query) {
  train <- if (is.null(fold$train)) setdiff(seq_along(positive), fold$test) else fold$train
  lacking <- c(test = !any(positive[fold$test]), train = !any(positive[train]))
  if (any(lacking)) {
    abort(paste(
      "Fold {k} of {.arg folds} leaves no rows of positive weight",
      "to {names(which(lacking))[1]} on."
    ))
  }
  both <- intersect(fold$test, train)
  if (length(both) > 0) abort("Fold {k} of {.arg folds} both trains and tests on row {both[1]}.")
  rows <- length(positive)
  refuse_divided_queries(query, tabulate(train, rows) - tabulate(fold$test, rows))
}

# `parts` says for each row how it is used.
refuse_divided_queries <- function(query, parts) {
  if (!is.null(query) && !identical(parts, parts[match(query, query)])) {
    abort("{.arg folds} and {.arg fold_by} must keep the rows of each {.arg query} together.")
  }
}
