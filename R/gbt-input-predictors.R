# The predictors before binning, and the schema by which a fit reads those of new rows.
#
# The core takes predictors as list(rows, sparse, values, picks), where `picks` says which column of
# `values` each one is. A schema has the predictors' `names`, `kinds`, `levels` and `units`, which
# of them were `empty`, whether the user `named` them, and the `calls` of those that a formula
# computes. It may also have the `outcome_term` of read_formula(), and the `zones` of times.

# A data frame, a matrix of numbers or a dgCMatrix.
check_predictors <- function(x, arg) {
  if (is.data.frame(x)) {
    return(x)
  }
  if (is.matrix(x) && typeof(x) %in% c("double", "integer", "logical", "character")) {
    return(if (is.character(x)) as.data.frame(x) else x)
  }
  if (isS4(x) && methods::is(x, "sparseMatrix")) {
    return(methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix"))
  }
  abort("{.arg {arg}} must be a data frame, a matrix or a sparse matrix, not {describe(x)}.")
}

gbt_limits <- c(rows = 2e9, columns = 2^24, classes = 65535)

check_extent <- function(count, what, arg) {
  if (count > gbt_limits[[what]]) {
    sizes <- format(c(count, gbt_limits[[what]]), big.mark = ",", scientific = FALSE, trim = TRUE)
    abort(sprintf("{.arg {arg}} has %s {what}, and the limit is %s.", sizes[1], sizes[2]))
  }
}

given_names <- function(x) {
  if (is.list(x)) attr(x, "names") else colnames(x)
}

# A column without a name is called V and its number.
column_names <- function(x) {
  names <- given_names(x)
  if (is.null(names)) {
    names <- character(ncol(x))
  }
  blank <- is.na(names) | !nzchar(names)
  if (any(blank)) {
    names[blank] <- sprintf("V%d", which(blank))
  }
  enc2utf8(as.character(names))
}

refuse_repeats <- function(names, wanted, arg) {
  repeated <- if (anyDuplicated(names)) intersect(names[duplicated(names)], wanted)
  if (length(repeated) > 0) {
    abort("{.arg {arg}} has more than one column named {.var {repeated[1]}}.")
  }
}

match_columns <- function(wanted, names, arg) {
  picks <- match(wanted, names)
  if (anyNA(picks)) {
    lacking <- wanted[is.na(picks)][1]
    # Names that differ only in punctuation come first, since read.csv() turns that into dots.
    others <- c(setdiff(names, wanted), intersect(names, wanted))
    letters_of <- function(name) gsub("[^A-Za-z0-9]", "", name, useBytes = TRUE)
    others <- others[order(letters_of(others) != letters_of(lacking))]
    abort(c(
      "{.arg {arg}} has no column named {.var {lacking}}.",
      if (length(names) > 0) "It has {quote_all(utils::head(others, 40), width = 160)}."
    ))
  }
  refuse_repeats(names, wanted, arg)
  picks
}

matrix_predictors <- function(x, picks) {
  values <- if (isS4(x)) list(p = x@p, i = x@i, x = x@x) else x
  list(rows = nrow(x), sparse = isS4(x), values = values, picks = picks)
}

frame_predictors <- function(columns, rows) {
  list(rows = rows, sparse = FALSE, values = columns, picks = seq_along(columns))
}

# A level that occurs only in rows of weight zero is left out.
learn_schema <- function(x, weights, calls, arg) {
  names <- column_names(x)
  refuse_repeats(names, names, arg)
  count <- length(names)
  schema <- list(
    names = names, kinds = rep("number", count), levels = vector("list", count),
    units = rep(NA_character_, count), empty = logical(count), named = !is.null(given_names(x)),
    calls = calls
  )
  if (is.data.frame(x)) {
    columns <- plain_columns(x, names)
    schema$kinds <- vapply(columns, column_kind, "")
    # Only levels depend on which rows have weight.
    positive <- if (any(schema$kinds == "factor") && min(weights, 1) == 0) weights > 0
    schema$levels <- Map(column_levels, columns, schema$kinds, list(positive))
    schema$units <- vapply(x, column_unit, "", USE.NAMES = FALSE)
    schema$empty <- vapply(columns, is_empty_column, NA)
    if ("time" %in% schema$kinds) schema$zones <- vapply(x, column_zone, "", USE.NAMES = FALSE)
    warn_of_odd_columns(columns, schema, nrow(x) - sum(weights == 0))
  }
  schema
}

plain_columns <- function(x, names) {
  Map(plain_column, unname(as.list(x)), names, nrow(x))
}

# The predictors of the rows from which `schema` was learnt.
training_predictors <- function(x, schema) {
  if (!is.data.frame(x)) {
    return(matrix_predictors(x, seq_along(schema$names)))
  }
  columns <- Map(column_values, plain_columns(x, schema$names), schema$kinds, schema$levels)
  frame_predictors(columns, nrow(x))
}

# The predictors of any other rows. `env` is where the functions in a formula's terms are found.
new_predictors <- function(x, schema, env, arg) {
  x <- check_predictors(x, arg)
  check_extent(if (is.data.frame(x)) .row_names_info(x, 2L) else nrow(x), "rows", arg)
  if (length(schema$calls) > 0) {
    x <- add_computed_columns(x, schema$calls, env, arg)
  }
  picks <- pick_predictors(x, schema, arg)
  if (!is.data.frame(x)) {
    other <- schema$names[schema$kinds != "number"]
    if (length(other) > 0) {
      abort("{.arg {arg}} must be a data frame, since {.var {other[1]}} does not hold numbers.")
    }
    return(matrix_predictors(x, picks))
  }
  rows <- .row_names_info(x, 2L)
  task <- list(columns = .subset(x, picks), rows = rows, schema = schema)
  ready <- .Call(ffi_gbt_ready_columns, task, runtime())
  columns <- ready$columns
  for (j in which(ready$pending)) {
    columns[[j]] <- new_column_values(.subset2(x, picks[j]), rows, schema, j)
  }
  frame_predictors(columns, rows)
}

# By name where both sides have names, and otherwise by position.
pick_predictors <- function(x, schema, arg) {
  names <- given_names(x)
  if (identical(names, schema$names)) {
    return(seq_along(names))
  }
  if (schema$named && !is.null(names)) {
    return(match_columns(schema$names, column_names(x), arg))
  }
  if (ncol(x) != length(schema$names)) {
    abort(paste(
      "{.arg {arg}} must have {length(schema$names)} column{?s}, not {ncol(x)}.",
      "Without names on both sides, columns are matched by position."
    ))
  }
  seq_along(schema$names)
}

# The predictors of an `input` whose rows continue the fit that has this `schema`.
predictors_like <- function(input, schema, env) {
  extra <- setdiff(given_names(input$x), c(schema$names, unlist(lapply(schema$calls, all.vars))))
  if (schema$named && length(extra) > 0) {
    abort("{.var {extra[1]}} is not a predictor of {.arg init_model}.")
  }
  shared <- intersect(names(input$calls), names(schema$calls))
  changed <- shared[!as.logical(Map(identical, input$calls[shared], schema$calls[shared]))]
  if (length(changed) > 0) {
    abort("{.var {changed[1]}} has other constants than it had in {.arg init_model}.")
  }
  schema$calls <- schema$calls[!names(schema$calls) %in% given_names(input$x)]
  new_predictors(input$x, schema, env, input$x_name)
}
