#' Bin a table once for many fits
#'
#' [gbt_fit()] and [gbt_cv()] first cut each predictor into bins. `gbt_data()` does that step alone,
#' and either takes its result as `x`. The model is the same as from the table itself. The result
#' takes about a byte for each value, and does not need the table any more.
#'
#' An outcome, weights, offset or query given to a later fit replace those given here. The bins stay
#' as they are, so they reflect the weights given here, and any rows that the fit holds out. An
#' `init_model` must have the same bins, as it does if it was fitted on this result.
#'
#' The result holds no pointer, so it can be saved or sent to another process. It is refused, with
#' an error of class `espalier_error_stale_data`, by another version of espalier or if its bins have
#' been changed.
#'
#' @inheritParams gbt_fit
#' @param x A formula, or the predictors: a data frame, a matrix or a sparse matrix.
#' @param y The outcome, which may be left to each fit. After a formula, the data.
#' @return A list of class `espalier_gbt_data`, whose fields are private. It has [dim()] and
#'   [dimnames()].
#' @examples
#' cars <- gbt_data(mpg ~ ., data = mtcars)
#' cars
#' fits <- lapply(1:3, function(depth) gbt_fit(cars, nrounds = 20, max_depth = depth))
#' predict(fits[[2]], mtcars[1:3, ])
#' @export
gbt_data <- function(x = NULL, y = NULL, ..., formula = NULL, data = NULL, weights = NULL,
                     offset = NULL, query = NULL, max_bin = NULL, nthreads = NULL) {
  check_dots_empty(..., .known = with_synonyms(names(formals(gbt_data))))
  if (is_prepared(x)) {
    abort("{.arg x} is already a result of {.fn gbt_data}.")
  }
  if (is.null(max_bin)) max_bin <- model_arguments$max_bin$default
  max_bin <- check_argument(max_bin, "max_bin")
  alone <- is.null(y) && is.null(formula) && is.null(data) && !inherits(x, "formula")
  form <- if (alone) list(x = x) else read_form(x, y, formula, data)
  form <- add_offset(form, offset, substitute(offset), parent.frame())
  form <- add_query(form, query, substitute(query), parent.frame())
  if (names_columns(substitute(weights), form$data)) form$weights_call <- substitute(weights)
  weights <- evaluate_in_data(weights, substitute(weights), form$data, parent.frame())
  input <- read_input(form, weights)
  binned <- bin_predictors(input, max_bin, nthreads)
  input$x <- new_frame(list(), nrow(input$x))
  input$offset <- find_offset(form, nrow(input$x))
  input$query <- form[["query"]]
  prepared <- list(
    version = espalier_version(), input = c(input, list(binned = binned, max_bin = max_bin)),
    # For finding the outcome and the like in an `eval_set`. A bare call drags no environment along.
    formula = if (!is.null(form$formula)) call("~", form$formula[[2]], quote(.)),
    weights_call = form$weights_call, query_call = form$query_call,
    checksum = binned_checksum(binned, nthreads)
  )
  structure(prepared, class = "espalier_gbt_data")
}

espalier_version <- function() {
  unname(getNamespaceVersion("espalier"))
}

binned_checksum <- function(binned, nthreads) {
  vectors <- c(binned$bins, binned$codes, list(lengths(binned$schema$levels)))
  .Call(ffi_gbt_checksum, list(vectors = as.list(vectors)), runtime(nthreads = nthreads))
}

is_prepared <- function(x) {
  inherits(x, "espalier_gbt_data")
}

refuse_stale <- function(reason) {
  abort(
    c("{.arg x} is a result of {.fn gbt_data} that {reason}.", "Call {.fn gbt_data} again."),
    "espalier_error_stale_data"
  )
}

# The form of a call whose `x` is from gbt_data(). The layout of the codes is private to a release.
prepared_form <- function(x, y) {
  if (!is.list(x) || !identical(x$version, espalier_version())) {
    refuse_stale("another version of espalier made")
  }
  input <- x$input
  if (!is.null(y)) {
    input[c("y", "y_name")] <- list(y, "y")
  }
  if (is.null(input$y)) {
    abort("Give the outcome {.arg y}, either here or to {.fn gbt_data}.")
  }
  formula <- if (is.null(y) && !is.null(x$formula)) stats::as.formula(x$formula, globalenv())
  list(
    prepared = c(input, list(checksum = x$checksum)), formula = formula,
    weights_call = x$weights_call, query_call = x$query_call
  )
}

# What read_input() would give, with the `binned` predictors in place of the columns of `x`.
prepared_input <- function(input, weights) {
  if (!is.null(weights)) {
    input$weights <- weights
  }
  input["weights"] <- list(check_weights(input$weights, nrow(input$x)))
  input
}

prepared_bins <- function(input, max_bin, nthreads) {
  if (!identical(binned_checksum(input$binned, nthreads), input$checksum)) {
    refuse_stale("has been changed since")
  }
  if (!identical(max_bin, input$max_bin)) {
    abort("{.arg max_bin} is {max_bin}, but {.fn gbt_data} cut {.arg x} with {input$max_bin}.")
  }
  input$binned
}

prepared_like <- function(input, init, nthreads) {
  binned <- prepared_bins(input, input$max_bin, nthreads)
  if (!identical(binned[c("schema", "bins")], init[c("schema", "bins")])) {
    abort("{.arg x} is not binned as {.arg init_model} is. Give the table itself.")
  }
  binned
}

#' @export
dim.espalier_gbt_data <- function(x) {
  c(nrow(x$input$x), length(x$input$binned$schema$names))
}

#' @export
dimnames.espalier_gbt_data <- function(x) {
  list(NULL, x$input$binned$schema$names)
}

#' @export
print.espalier_gbt_data <- function(x, ...) {
  input <- x$input
  print_facts("Binned data for gradient-boosted trees", c(
    Data = describe_data(list(rows = nrow(x), schema = input$binned$schema)),
    Bins = sprintf("at most %d for a column of numbers", input$max_bin),
    Outcome = paste0(
      if (is.null(input$y)) "none" else encodeString(input$y_name),
      if (!is.null(input$weights)) ", with weights"
    )
  ))
  invisible(x)
}
