# A user's R functions, wrapped as the core calls them: on the links of all rows, as one vector.
# The user sees only the rows of positive weight.

rows_in_play <- function(weights) {
  if (!is.null(weights) && min(weights) == 0) which(weights > 0)
}

# NULL `rows` are all.
take_rows <- function(x, rows) {
  if (is.null(rows) || is.null(x)) x else if (is.matrix(x)) x[rows, , drop = FALSE] else x[rows]
}

user_links <- function(links, outcome, rows) {
  outputs <- outcome$objective$outputs
  take_rows(if (outputs > 1) matrix(links, ncol = outputs) else links, rows)
}

# Two classes are 0 and 1, and more are a factor.
user_outcome <- function(outcome, rows) {
  y <- take_rows(outcome$y, rows)
  if (is.null(outcome$classes) || outcome$objective$outputs == 1) {
    return(y)
  }
  structure(as.integer(y) + 1L, levels = outcome$classes, class = "factor")
}

user_metric <- function(metric, outcome, weights) {
  rows <- rows_in_play(weights)
  y <- user_outcome(outcome, rows)
  weights <- if (is.null(weights)) rep(1, NROW(y)) else take_rows(weights, rows)
  weighs <- "weights" %in% names(formals(metric))
  function(links) {
    links <- user_links(links, outcome, rows)
    value <- if (weighs) metric(links, y, weights = weights) else metric(links, y)
    if (!is_number(value)) {
      abort("The function in {.arg eval_metric} must return one number, not {describe(value)}.")
    }
    list(value = as.double(value))
  }
}
