# The rows that gbt_fit() holds out: a fraction of the data, or a table of their own.

is_fraction <- function(eval_set) {
  is.numeric(eval_set) && is.null(dim(eval_set))
}

# The weights of the data's rows in training and in evaluation.
split_rows <- function(eval_set, outcome, weights, seed) {
  if (!is_fraction(eval_set)) {
    return(list(trained = weights, eval_weights = weights))
  }
  fraction <- check_number(eval_set, "eval_set", above = 0, below = 1)
  if (is.null(weights)) {
    weights <- rep(1, NROW(outcome$y))
  }
  positive <- which(weights > 0)
  held <- logical(length(weights))
  held[positive] <- if (is.null(outcome$query)) {
    draw_held_out(held_out_strata(outcome)[positive], fraction, seed)
  } else {
    queries <- match(outcome$query[positive], unique(outcome$query[positive]))
    draw_held_out(integer(max(queries)), fraction, seed)[queries]
  }
  if (!any(held) || all(held[positive])) {
    abort("{.arg eval_set} = {fraction} leaves no rows to {if (any(held)) 'train' else 'test'} on.")
  }
  list(trained = weights * !held, eval_weights = weights * held)
}

# The strata of a held-out fraction: the classes, or whether a time is right-censored.
held_out_strata <- function(outcome) {
  y <- unclass(outcome$y)
  if (is.matrix(y)) y[, 2] == Inf else if (is.null(outcome$classes)) integer(length(y)) else y
}

# Shuffles the rows within their strata and takes evenly spaced ones, so that each stratum gives the
# same fraction.
draw_held_out <- function(strata, fraction, seed) {
  count <- length(strata)
  draws <- .Call(ffi_gbt_uniforms, list(seed = seed, count = count), runtime())
  held <- logical(count)
  held[order(strata, draws)] <- diff(floor(0:count * fraction + 0.5)) > 0
  held
}

# The `outcome`, `weights` and `codes` of a separate table.
read_eval_set <- function(eval_set, form, binned, outcome, env, nthreads) {
  given <- eval_set_fields(eval_set)
  table <- new_predictors(given$x, binned$schema, env, "eval_set")
  if (table$rows == 0) {
    abort("{.arg eval_set} must have at least one row.")
  }
  given <- add_named_columns(given, form, env)
  task <- list(table = table, bins = binned$bins, storage = binned$codes$storage)
  eval_weights <- read_like_outcome(given$y, "eval_set$y", table$rows, outcome)
  eval_weights$offset <- new_offset(
    given$offset, outcome$offset_source, given$x, outcome$objective$outputs, env,
    "eval_set", "eval_set$offset"
  )
  eval_weights$query <- read_query(given$query, eval_weights, "eval_set$query")
  list(
    outcome = eval_weights,
    weights = check_weights(given$weights, table$rows, "eval_set$weights"),
    codes = .Call(ffi_gbt_bin_rows, task, runtime(nthreads = nthreads))
  )
}

# Takes the outcome, weights and query that an eval set does not give from the columns that had them
# in training.
add_named_columns <- function(given, form, env) {
  if (is.null(given$y)) {
    given$y <- outcome_column(form$formula, given$x)
  }
  calls <- Filter(Negate(is.null), list(weights = form$weights_call, query = form$query_call))
  for (field in names(calls)) {
    if (is.null(given[[field]]) && names_columns(calls[[field]], given$x)) {
      given[[field]] <- evaluate_term(calls[[field]], given$x, env, "eval_set")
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
outcome_column <- function(formula, data) {
  if (is.null(formula)) {
    abort("Without a formula, {.arg eval_set} must be {.code list(x =, y =)} or a fraction.")
  }
  data <- formula_data(data)
  variables <- variables_in(formula[[2]])
  if (!any(variables %in% names(data))) {
    match_columns(variables, names(data), "eval_set")
  }
  evaluate_term(formula[[2]], data, environment(formula), "eval_set")
}
