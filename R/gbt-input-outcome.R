# The outcome, the loss that suits it, and the rows' queries and weights.

# Returns `y`, its `classes`, whether they are `ordered`, and the `objective` as the core takes it.
# `given` are the arguments that the user set.
read_outcome <- function(y, name, rows, objective, given = list()) {
  check_outcome(y, name, rows)
  if (is.character(y)) {
    y <- as_classes(enc2utf8(y), sorted_labels(y))
    warn_of_numeric_classes(levels(y), name)
  } else if (anyNA(levels(y))) {
    y <- factor(y, stats::na.omit(levels(y)))
  }
  loss <- loss_of(if (is.null(objective)) default_loss(outcome_kind(y)) else objective)
  censored <- c("right_censored", "censored")
  if (is_surv(y) && !loss$outcome %in% c(censored, "any")) {
    abort(paste0(
      "{.var {name}} holds censored times, so {.arg objective} must be ",
      paste0("\"", losses_for(censored), "\"", collapse = " or "), "."
    ))
  }
  read <- read_outcome_kind(y, name, loss)
  list(
    y = read$y, objective = new_objective(loss$name, read$outputs, given),
    classes = read$classes, ordered = is.ordered(y)
  )
}

check_outcome <- function(y, name, rows) {
  if (is.null(y) || !is.atomic(y) || (if (is_surv(y)) nrow(y) else length(y)) != rows) {
    abort("The outcome {.var {name}} must be a vector of {rows} value{?s}, not {describe(y)}.")
  }
  refuse_missing(y, name)
}

# Another outcome for the loss of `like`, which is an outcome or a fit. Classes match by label.
read_like_outcome <- function(y, name, rows, like) {
  if (!is.null(like$classes) && is.atomic(y) && (!is.numeric(y) || like$objective$outputs > 1)) {
    refuse_missing(y, name)
    codes <- match(y, like$classes)
    if (anyNA(codes) && !is.logical(y)) {
      abort_at_row(name, "hold the classes that training saw", y, is.na(codes))
    }
    if (!anyNA(codes)) y <- structure(codes, levels = like$classes, class = "factor")
  }
  outcome <- read_outcome(y, name, rows, like$objective$name)
  outcome[c("objective", "classes", "ordered")] <- like[c("objective", "classes", "ordered")]
  outcome
}

# The kind that an outcome is taken for when no loss is given.
outcome_kind <- function(y) {
  if (is_surv(y)) {
    return(if (isTRUE(attr(y, "type") %in% c("left", "interval"))) "censored" else "right_censored")
  }
  if (nlevels(y) > 2) "classes" else if (is.factor(y) || is.logical(y)) "binary" else "number"
}

as_classes <- function(y, values) {
  structure(match(y, values), levels = as.character(values), class = "factor")
}

abort_at_row <- function(name, rule, values, bad) {
  abort("{.var {name}} must {rule}, but row {which(bad)[1]} is {format(values[which(bad)[1]])}.")
}

refuse_missing <- function(values, name) {
  if (is_surv(values)) {
    values <- if (anyNA(unclass(values))) rowSums(unclass(values))
  }
  if (anyNA(unclass(values)) || anyNA(levels(values))) {
    missing <- is.na(if (is.factor(values)) as.character(values) else values)
    if (any(missing)) abort_at_row(name, "have no missing values", values, missing)
  }
}

# Finite doubles from `min` to `max`, which `rule` puts in words.
check_values <- function(values, name, rule = "be finite", min = -Inf, max = Inf) {
  if (!(is.numeric(values) || is.logical(values)) || inherits(values, "integer64")) {
    abort("{.var {name}} must hold numbers, not {describe(values)}.")
  }
  if (is.double(values) || is.object(values)) values <- as.double(values)
  read <- .Call(ffi_gbt_numbers, list(values = values, min = min, max = max), runtime(nthreads = 1))
  values <- read$values
  if (!read$in_range) {
    abort_at_row(name, rule, values, !is.finite(values) | values < min | values > max)
  }
  values
}

# The number of each row's query, from 1, or NULL for a loss that does not rank.
read_query <- function(query, outcome, arg) {
  loss <- loss_of(outcome$objective)
  ranks <- loss$outcome == "relevance"
  if (is.null(query) && ranks) {
    abort("The {loss$label} loss needs {.arg {arg}}, which says what query each row belongs to.")
  }
  if (is.null(query)) {
    return(NULL)
  }
  if (!ranks) {
    abort("{.arg {arg}} has no effect without {.code objective = \"{default_loss('relevance')}\"}.")
  }
  refuse_missing(check_row_labels(query, NROW(outcome$y), arg), arg)
  match(query, unique(query))
}

check_weights <- function(weights, rows, arg = "weights") {
  if (is.null(weights)) {
    return(NULL)
  }
  if (!is.atomic(weights) || length(weights) != rows) {
    abort("{.arg {arg}} must have one number for each of {rows} row{?s}, not {describe(weights)}.")
  }
  weights <- check_values(weights, arg, "be finite and not negative", min = 0)
  if (max(weights) == 0) {
    abort("{.arg {arg}} must not all be zero.")
  }
  weights
}
