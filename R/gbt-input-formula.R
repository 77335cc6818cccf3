# Formulas. stats::terms() needs memory quadratic in the number of columns and ties the result to
# an environment, and trees have no use for its algebra, so the formula is read here.

# The predictors `x`, the outcome `y` and its name, and the `calls` that compute the predictors
# which are not plain columns.
read_formula <- function(formula, data) {
  check_formula(formula)
  data <- formula_data(data, "data")
  env <- environment(formula)
  y <- evaluate_term(formula[[2]], data, env, "data")
  rows <- if (is.null(data)) NROW(y) else nrow(data)
  excluded <- c(all.vars(formula[[2]]), unlist(lapply(offset_terms(formula), variables_in)))
  terms <- Filter(Negate(is_offset_term), select_terms(formula[[3]], names(data), excluded))
  if (term_label(formula[[2]]) %in% names(terms)) {
    abort("The outcome {.var {term_label(formula[[2]])}} cannot also be a predictor.")
  }

  plain <- vapply(terms, is.null, NA)
  picks <- match(names(terms), names(data))
  refuse_repeats(names(data), c(names(terms), variables_in(formula[[2]])), "data")
  x <- stats::setNames(as.list(data)[picks], names(terms))
  for (j in which(!plain | is.na(picks))) {
    term <- if (plain[j]) as.name(names(terms)[j]) else terms[[j]]
    x[j] <- list(evaluate_term(term, data, env, "data"))
    if (!plain[j]) {
      terms[[j]] <- stats::makepredictcall(x[[j]], inline_constants(term, data, rows, env))
    }
  }
  calls <- if (!all(plain)) terms[!plain]
  list(x = new_frame(x, rows), y = y, y_name = term_label(formula[[2]]), calls = calls)
}

check_formula <- function(formula) {
  if (length(formula) != 3) {
    abort("The formula must have an outcome on its left, as in {.code y ~ .}.")
  }
}

formula_data <- function(data, arg) {
  if (is.null(data)) {
    return(NULL)
  }
  if (!is.data.frame(data) && !is.matrix(data)) {
    abort("{.arg {arg}} must be a data frame to go with a formula, not {describe(data)}.")
  }
  new_frame(stats::setNames(as.list(as.data.frame(data)), column_names(data)), nrow(data))
}

new_frame <- function(columns, rows) {
  structure(columns, class = "data.frame", row.names = .set_row_names(rows))
}

is_call_to <- function(expression, names) {
  is.call(expression) && is.name(expression[[1]]) && as.character(expression[[1]]) %in% names
}

term_label <- function(term) {
  if (is.name(term)) as.character(term) else deparse1(term)
}

# A list named by term: NULL for a plain column, and otherwise its call. A dot stands for the
# `columns` that are not `outcomes`; with NULL for both, the data is not looked at.
select_terms <- function(expression, columns, outcomes) {
  # A long sum nests to the left, deeper than R can recurse.
  steps <- list()
  while (is_call_to(expression, c("+", "-")) && length(expression) == 3) {
    steps[[length(steps) + 1]] <- list(expression[[3]], drops = is_call_to(expression, "-"))
    expression <- expression[[2]]
  }
  terms <- single_term(expression, columns, outcomes)
  for (step in rev(steps)) {
    named <- single_term(step[[1]], columns, outcomes)
    unknown <- if (step$drops && !is.null(outcomes)) setdiff(names(named), c(names(terms), columns))
    if (length(unknown) > 0) {
      abort("The formula removes {.var {unknown[1]}}, which is not a column of {.arg data}.")
    }
    terms <- if (step$drops) terms[!names(terms) %in% names(named)] else c(terms, named)
  }
  terms[!duplicated(names(terms))]
}

single_term <- function(term, columns, outcomes) {
  if (identical(term, quote(.))) {
    names <- columns[!columns %in% outcomes]
    return(stats::setNames(vector("list", length(names)), names))
  }
  if (is_call_to(term, c("(", "+"))) {
    return(select_terms(if (length(term) == 2) term[[2]] else term, columns, outcomes))
  }
  if (is.numeric(term) || identical(term, quote(-1))) {
    return(list())
  }
  if (is_call_to(term, c("-", "*", ":", "^", "/", "|", "%in%"))) {
    abort(c(
      "The formula's term {.code {term_label(term)}} is not supported.",
      "Trees find interactions by themselves: join predictors with +, and put arithmetic in I()."
    ))
  }
  stats::setNames(list(if (!is.name(term)) term), term_label(term))
}

# Like all.vars(), but without the field in `table$field`.
variables_in <- function(expression) {
  if (is.name(expression)) {
    return(setdiff(as.character(expression), ""))
  }
  if (!is.call(expression) || is_call_to(expression, c("::", ":::", "function"))) {
    return(character())
  }
  parts <- if (is_call_to(expression, c("$", "@"))) expression[2] else expression[-1]
  unique(as.character(unlist(lapply(as.list(parts), variables_in))))
}

# Replaces `limit` in I(x > limit) by its value, since the fit keeps no environment to find it in,
# and mean(x) in I(x - mean(x)), since new rows have another.
inline_constants <- function(expression, data, rows, env) {
  used <- variables_in(expression) %in% names(data)
  summarises <- is_call_to(expression, c("mean", "median", "sd", "var", "min", "max", "quantile"))
  if (length(used) > 0 && (summarises || !any(used))) {
    value <- tryCatch(eval(expression, data, env), error = identity)
    if (is.atomic(value) && NROW(value) != rows) {
      return(value)
    }
  }
  if (length(used) > 0 && !is_call_to(expression, c("$", "@"))) {
    for (k in seq_along(expression)[-1]) {
      expression[k] <- list(inline_constants(expression[[k]], data, rows, env))
    }
  }
  expression
}

evaluate_term <- function(term, data, env, arg) {
  tryCatch(eval(term, data, env), error = function(error) {
    abort(c(
      "Cannot find or compute {.var {term_label(term)}} from {.arg {arg}}.",
      "{conditionMessage(error)}"
    ))
  })
}

names_columns <- function(expression, data) {
  is.data.frame(data) && any(variables_in(expression) %in% names(data))
}

# Adds a fit's computed predictors to new rows. Their variables must all be columns there.
add_computed_columns <- function(data, calls, env, arg) {
  data <- formula_data(data, arg)
  columns <- as.list(data)
  match_columns(unique(unlist(lapply(calls, variables_in))), names(data), arg)
  computed <- lapply(calls, evaluate_term, columns, env, arg)
  new_frame(c(computed, columns[!names(columns) %in% names(calls)]), nrow(data))
}
