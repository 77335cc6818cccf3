# Offsets: known parts of the link. A fit's `offset` is NULL, or says where new rows get theirs:
# from the formula's `terms`, unless the training rows' came as plain `numbers`.

is_offset_term <- function(term) {
  is_call_to(term, "offset") || (is.call(term) && identical(term[[1]], quote(stats::offset)))
}

# What is inside each offset() of a formula.
offset_terms <- function(formula) {
  terms <- Filter(is_offset_term, select_terms(formula[[3]], NULL, NULL))
  if (any(lengths(terms) != 2)) {
    abort("{.fn offset} in a formula takes one argument.")
  }
  unname(lapply(terms, `[[`, 2))
}

# Gives the outcome its `offset`, and the `offset_source` that the fit keeps. `found` is from
# find_offset(), and `earlier` is the source of a fit that is being continued.
read_offset <- function(outcome, found, earlier) {
  if (!is.null(found)) {
    outcome$offset <- sum_offsets(found$parts, NROW(outcome$y), outcome$objective$outputs, "offset")
    outcome$offset_source <- found$source
  } else if (!is.null(earlier)) {
    abort("{.arg init_model} was fitted with an offset, so {.arg offset} is needed again.")
  }
  outcome
}

# The `parts` of a form's offset and their `source`, or NULL.
find_offset <- function(form, rows) {
  terms <- if (!is.null(form$formula)) offset_terms(form$formula)
  if (length(terms) == 0 && is.null(form$offset)) {
    return(NULL)
  }
  data <- if (length(terms) > 0) formula_data(form$data, "data")
  env <- if (length(terms) > 0) environment(form$formula)
  parts <- lapply(terms, evaluate_term, data, env, "data")
  list(
    parts = c(parts, if (!is.null(form$offset)) list(form$offset)),
    source = list(
      terms = lapply(terms, inline_constants, data, rows, env), numbers = !is.null(form$offset)
    )
  )
}

# A number for each row and output.
sum_offsets <- function(parts, rows, outputs, arg) {
  checked <- lapply(parts, function(part) {
    fits <- length(part) == 1 || (NROW(part) == rows && length(part) %in% (c(1, outputs) * rows))
    if (!is.atomic(part) || !fits) {
      abort("{.arg {arg}} must have one number for each of {rows} row{?s}, not {describe(part)}.")
    }
    if (rows > 0) rep_len(check_values(part, arg), as.double(rows) * outputs) else double()
  })
  Reduce(`+`, checked)
}

# The offset of other rows: the one `given`, and else what `source` makes of their `data`.
new_offset <- function(given, source, data, outputs, env, data_arg, arg) {
  if (!is.null(given)) {
    return(sum_offsets(list(given), nrow(data), outputs, arg))
  }
  if (is.null(source)) {
    return(NULL)
  }
  if (!isFALSE(source$numbers)) {
    abort("The model is fitted with an offset, so {.arg {arg}} is needed. Give 0 for none.")
  }
  data <- formula_data(data, data_arg)
  match_columns(unique(unlist(lapply(source$terms, variables_in))), names(data), data_arg)
  sum_offsets(lapply(source$terms, evaluate_term, data, env, data_arg), nrow(data), outputs, arg)
}
