# From the user's arguments to binned training data.

# Which form the call has: list(formula, data), list(x, y), or that of prepared_form().
read_form <- function(x, y, formula, data) {
  if (is_prepared(x) && is.null(formula) && is.null(data)) {
    return(prepared_form(x, y))
  }
  given <- Filter(Negate(is.null), list(x = x, y = y, formula = formula, data = data))
  is_formula <- vapply(given, inherits, NA, "formula")
  if (sum(is_formula) == 1 && length(given) <= 2) {
    return(list(formula = given[is_formula][[1]], data = c(given[!is_formula], list(NULL))[[1]]))
  }
  if (!identical(names(given), c("x", "y"))) {
    abort("Give either a formula and {.arg data}, or the predictors {.arg x} and outcome {.arg y}.")
  }
  given
}

# Either form as list(x, y, weights), checked as far as no loss is involved, with the names to use
# in messages and a formula's `calls`.
read_input <- function(form, weights) {
  if (!is.null(form$prepared)) {
    return(prepared_input(form$prepared, weights))
  }
  input <- if (is.null(form$formula)) {
    list(x = check_predictors(form$x, "x"), y = form$y, x_name = "x", y_name = "y")
  } else {
    c(read_formula(form$formula, form$data), x_name = "data")
  }
  check_extent(nrow(input$x), "rows", input$x_name)
  check_extent(ncol(input$x), "columns", input$x_name)
  if (nrow(input$x) == 0 || ncol(input$x) == 0) {
    abort("{.arg {input$x_name}} must have at least one row and one predictor.")
  }
  c(input, list(weights = check_weights(weights, nrow(input$x))))
}

# All that training needs of the predictors: their `schema`, `bins` and `codes`.
bin_predictors <- function(input, max_bin, nthreads) {
  if (!is.null(input$binned)) {
    return(prepared_bins(input, max_bin, nthreads))
  }
  schema <- learn_schema(input$x, input$weights, input$calls, input$x_name)
  table <- training_predictors(input$x, schema)
  host <- runtime(nthreads = nthreads)
  bins <- .Call(ffi_gbt_cut, list(
    table = table, categorical = schema$kinds == "factor", levels = lengths(schema$levels),
    weights = input$weights, max_bin = max_bin
  ), host)
  codes <- .Call(ffi_gbt_bin_rows, list(table = table, bins = bins), host)
  list(schema = schema, bins = bins, codes = codes)
}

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
