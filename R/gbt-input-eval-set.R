# The rows that gbt_fit() holds out: a fraction of the data, or a table of their own.

is_fraction <- function(eval_set) {
  is.numeric(eval_set) && is.null(dim(eval_set))
}

# The rows' weights in training and in evaluation, and how many of the first are
# positive. Without a `fraction` to hold out, the training rows are evaluated.
split_weights <- function(dataset, fraction, seed) {
  weights <- dataset$weights
  result <- function(train, eval) {
    nobs <- if (is.null(train)) NROW(dataset$outcome$y) else sum(train > 0)
    list(train = train, eval = eval, nobs = nobs)
  }
  if (is.null(fraction)) {
    return(result(weights, weights))
  }
  positive <- rows_with_weight(dataset)
  if (is.null(weights)) weights <- as.double(positive)
  if (!is.null(dataset$time)) {
    parts <- lapply(time_folds(dataset, 1, fraction)[[1]], tabulate, length(weights))
    return(result(weights * parts$train, weights * parts$test))
  }
  held <- logical(length(weights))
  held[positive] <- if (is.null(dataset$groups)) {
    draw_held_out(held_out_strata(dataset$outcome)[positive], fraction, seed)
  } else {
    groups <- by_appearance(dataset$groups[positive])
    draw_held_out(integer(max(groups)), fraction, seed)[groups]
  }
  result(weights * !held, weights * held)
}

# The strata of a held-out fraction: the classes, or whether a time is right-censored.
held_out_strata <- function(outcome) {
  y <- unclass(outcome$y)
  if (is.matrix(y)) y[, 2] == Inf else if (is.null(outcome$classes)) integer(length(y)) else y
}

# Numbers classes as they appear, so that the order of the levels does not decide which rows are
# drawn. Shares of a class keep their order.
unordered_classes <- function(y) {
  if (all(y == trunc(y))) by_appearance(y) else y
}

# Shuffles the rows within their strata and takes evenly spaced ones, so that each stratum gives the
# same fraction.
draw_held_out <- function(strata, fraction, seed) {
  count <- length(strata)
  held <- logical(count)
  if (is.double(strata)) strata <- unordered_classes(strata)
  held[order(strata, uniforms(count, seed))] <- diff(floor(0:count * fraction + 0.5)) > 0
  if (!any(held) || all(held)) {
    abort("{.arg eval_set} = {fraction} leaves no rows to {if (any(held)) 'train' else 'test'} on.")
  }
  held
}

# The `outcome`, `weights` and `codes` of separate rows, read like the training `table` and outcome.
read_eval_set <- function(eval_set, form, table, like, nthreads) {
  given <- eval_set_fields(eval_set)
  predictors <- new_predictors(given$x, table$schema, form$env, "eval_set")
  if (predictors$rows == 0) {
    abort("{.arg eval_set} must have at least one row.")
  }
  given <- add_named_columns(given, form)
  outcome <- read_like_outcome(given$y, "eval_set$y", predictors$rows, like)
  outcome$offset <- new_offset(
    given$offset, like$offset_source, given$x, like$objective$outputs, form$env,
    "eval_set", "eval_set$offset"
  )
  outcome$query <- read_query(given$query, outcome, "eval_set$query")
  list(
    outcome = outcome,
    weights = check_weights(given$weights, predictors$rows, "eval_set$weights"),
    codes = bin_codes(predictors, table$bins, nthreads, table$codes$storage)
  )
}

# Metrics on unweighted rows measure another loss than the one trained, and stop at another round.
# `weights` are those of training, or just their range.
warn_if_unweighted <- function(eval_set, weights) {
  if (is.null(eval_set$weights) && length(unique(weight_range(weights))) > 1) {
    warn(c(
      "The training rows have {.arg weights}, but the rows of {.arg eval_set} are unweighted.",
      paste(
        "Give {.arg weights} as an expression in columns that both tables have, or",
        "{.code eval_set = list(x =, y =, weights =)}, with weights of 1 if the rows count alike."
      )
    ), "espalier_warning_unweighted")
  }
  eval_set
}

# Takes the outcome, weights and query that an eval set does not give from the columns that had them
# in training.
add_named_columns <- function(given, form) {
  if (is.null(given$y)) {
    given$y <- outcome_column(form, given$x)
  }
  calls <- form$column_calls
  for (field in names(calls)) {
    if (is.null(given[[field]]) && names_columns(calls[[field]], given$x)) {
      given[[field]] <- evaluate_term(calls[[field]], given$x, form$env, "eval_set")
    }
  }
  given
}

eval_set_fields <- function(eval_set) {
  if (is.data.frame(eval_set) || is.matrix(eval_set)) {
    return(list(x = eval_set))
  }
  fields <- c("x", "y", "weights", "offset", "query")
  if (!is.list(eval_set) || !"x" %in% names(eval_set) || !all(names(eval_set) %in% fields)) {
    abort(c(
      "{.arg eval_set} must be a data frame, a fraction of the rows or {.code list(x =, y =)}.",
      "A list may also have {.field weights}, {.field offset} and {.field query}."
    ))
  }
  eval_set
}

# The outcome must use a column of `data`. Otherwise R could find the training rows' outcome in the
# formula's environment.
outcome_column <- function(form, data) {
  formula <- form$formula
  if (is.null(formula)) {
    abort("Without a formula, {.arg eval_set} must be {.code list(x =, y =)} or a fraction.")
  }
  data <- formula_data(data, "eval_set")
  variables <- variables_in(formula[[2]])
  if (!any(variables %in% names(data))) {
    match_columns(variables, names(data), "eval_set")
  }
  # The formula of gbt_data() is a bare call, without an environment.
  env <- if (inherits(formula, "formula")) environment(formula) else form$env
  evaluate_term(eval_outcome_call(form), data, env, "eval_set")
}
