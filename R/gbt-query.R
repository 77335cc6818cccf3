# Ranking: rows are ranked within their query.

# Gives the form its `query`. One that names columns of the data keeps its `query_call`, for an
# `eval_set`, and a dot leaves those columns out.
add_query <- function(form, query, expression, env) {
  form$query <- evaluate_in_data(query, expression, form$data, env)
  columns <- if (is.data.frame(form$data)) intersect(variables_in(expression), names(form$data))
  if (length(columns) > 0 && length(form$formula) == 3) {
    form$query_call <- expression
    for (column in setdiff(columns, all.vars(form$formula[[3]]))) {
      form$formula[[3]] <- call("-", form$formula[[3]], as.name(column))
    }
  }
  form
}

# The number of each row's query, from 1, or NULL for a loss that does not rank.
read_query <- function(query, outcome, arg) {
  ranks <- loss_of(outcome$objective)$together == "query"
  if (is.null(query) && ranks) {
    abort("The lambdarank loss needs {.arg {arg}}, which says what query each row belongs to.")
  }
  if (is.null(query)) {
    return(NULL)
  }
  if (!ranks) {
    abort("{.arg {arg}} has no effect without {.code objective = \"lambdarank\"}.")
  }
  refuse_missing(check_row_labels(query, NROW(outcome$y), arg), arg)
  match(query, unique(query))
}

read_relevance <- function(y, name) {
  rule <- "hold whole numbers from 0 to 31 for the lambdarank loss"
  y <- check_values(if (is.ordered(y)) as.integer(y) - 1L else y, name, rule, min = 0, max = 31)
  if (any(y != trunc(y))) {
    abort_at_row(name, rule, y, y != trunc(y))
  }
  list(y = y, outputs = 1L)
}

refuse_divided_queries <- function(query, folds) {
  if (!is.null(query) && !identical(folds, folds[match(query, query)])) {
    abort("{.arg folds} and {.arg fold_by} must keep the rows of each {.arg query} together.")
  }
}
