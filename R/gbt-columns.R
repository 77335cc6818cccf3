# One column of a data frame, as the core reads it: doubles, integers or logicals, whatever their
# attributes. A column that is already so is never copied.

kind_descriptions <- c(
  number = "numbers", factor = "a factor or text", ordered = "a factor or text", date = "dates",
  time = "date-times", duration = "time differences"
)

column_kind <- function(column, name, rows) {
  if (inherits(column, "integer64")) {
    abort("Column {.var {name}} holds 64-bit integers. Convert it with {.code as.double()}.")
  }
  readable <- typeof(column) %in% c("double", "integer", "logical", "character")
  if (!readable && !inherits(column, "POSIXlt")) {
    abort("Column {.var {name}} has type {typeof(column)}, which cannot be a predictor.")
  }
  if (length(column) != rows) {
    abort("Column {.var {name}} must have one value a row: it has {length(column)} for {rows}.")
  }
  classes <- c(
    ordered = "ordered", factor = "factor", date = "Date", time = "POSIXt", duration = "difftime"
  )
  known <- names(classes)[inherits(column, classes, which = TRUE) > 0]
  c(known, if (is.character(column)) "factor" else "number")[1]
}

# In the order of their UTF-8 bytes, which no locale changes.
sorted_labels <- function(text) {
  sort(enc2utf8(unique(as.vector(unclass(text)))), method = "radix")
}

# The labels that training uses. An unordered column keeps only those of the rows `in_play` (NULL
# for all). A level that is NA stands for a missing value.
column_levels <- function(column, kind, in_play) {
  if (!kind %in% c("factor", "ordered")) {
    return(NULL)
  }
  if (kind == "factor" && !is.null(in_play)) {
    column <- column[in_play]
  }
  if (is.character(column)) {
    return(sorted_labels(column))
  }
  labels <- enc2utf8(as.character(levels(column)))
  used <- if (kind == "factor") used_levels(column) else TRUE
  unique(labels[used & !is.na(labels)])
}

# The start of a long column usually shows that all are.
used_levels <- function(column) {
  start <- 2^18
  if (length(column) > start && all(tabulate(.subset(column, 1:start), nlevels(column)) > 0)) {
    return(TRUE)
  }
  tabulate(column, nlevels(column)) > 0
}

# A label that is not among `levels` becomes missing.
column_values <- function(column, kind, levels) {
  switch(kind,
    factor = ,
    ordered = level_codes(column, levels),
    time = as.POSIXct(column),
    duration = as.double(column, units = "secs"),
    column
  )
}

level_codes <- function(column, levels) {
  if (is.character(column)) {
    return(match(enc2utf8(unclass(column)), levels))
  }
  labels <- enc2utf8(as.character(levels(column)))
  if (identical(labels, levels)) column else match(labels, levels)[column]
}

# The same for a column of new rows, which must be of the kind that training saw.
new_column_values <- function(column, name, rows, kind, levels) {
  found <- column_kind(column, name, rows)
  if (kind_descriptions[[found]] != kind_descriptions[[kind]]) {
    # read.csv() makes an empty column logical.
    if (all(is.na(column))) {
      return(rep(NA, rows))
    }
    abort(paste(
      "Column {.var {name}} must hold {kind_descriptions[[kind]]}, as it did in training,",
      "not {kind_descriptions[[found]]}."
    ))
  }
  values <- column_values(column, kind, levels)
  if (!is.null(levels) && anyNA(unclass(values))) {
    warn_of_unseen(as.character(column[is.na(values)]), name)
  }
  values
}

warn_of_unseen <- function(labels, name) {
  labels <- unique(labels[!is.na(labels)])
  if (length(labels) > 0) {
    warn(paste(
      "Column {.var {name}} has labels that training did not see, taken as missing:",
      "{quote_all(labels, width = 80)}."
    ), "espalier_warning_unseen_level")
  }
}
