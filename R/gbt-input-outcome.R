# The outcome, its weights, and the loss that suits it.

# A loss's reader returns `y` as doubles, with classes counted from 0, the number of `outputs`, and
# the labels of any `classes`.

# Adds the `objective` as the core takes it, and whether the classes are `ordered`. `given` are the
# arguments that the user set.
read_outcome <- function(y, name, rows, objective, given = list()) {
  if (is.null(y) || !is.atomic(y) || (if (is_surv(y)) nrow(y) else length(y)) != rows) {
    abort("The outcome {.var {name}} must be a vector of {rows} value{?s}, not {describe(y)}.")
  }
  refuse_missing(y, name)
  if (is.character(y)) {
    y <- as_classes(enc2utf8(y), sorted_labels(y))
    warn_of_numeric_classes(levels(y), name)
  } else if (anyNA(levels(y))) {
    y <- factor(y, stats::na.omit(levels(y)))
  }
  if (is.null(objective)) {
    objective <- default_objective(y)
  }
  if (is.function(objective)) {
    objective <- "user"
  }
  if (is_surv(y) && !objective %in% c("cox", "aft", "user")) {
    abort("{.var {name}} holds censored times, so {.arg objective} must be \"cox\" or \"aft\".")
  }
  read <- loss_table()[[objective]]$read(y, name)
  list(
    y = read$y, objective = new_objective(objective, read$outputs, given),
    classes = read$classes, ordered = is.ordered(y)
  )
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

default_objective <- function(y) {
  if (is_surv(y)) {
    return(default_survival_loss(y))
  }
  if (nlevels(y) > 2) "softmax" else if (is.factor(y) || is.logical(y)) "logistic" else "squared"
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

read_numbers <- function(y, name) {
  list(y = check_values(y, name), outputs = 1L)
}

read_amounts <- function(y, name) {
  list(y = check_values(y, name, "be finite and not negative for this loss", min = 0), outputs = 1L)
}

read_positive_amounts <- function(y, name) {
  y <- check_values(y, name, "be finite and positive for this loss", min = .Machine$double.xmin)
  list(y = y, outputs = 1L)
}

read_two_classes <- function(y, name) {
  if (!is.factor(y)) {
    classes <- if (is.logical(y)) c("FALSE", "TRUE") else c("0", "1")
    y <- check_values(y, name, "lie between 0 and 1 for the logistic loss", min = 0, max = 1)
    return(list(y = y, outputs = 1L, classes = classes))
  }
  if (nlevels(y) != 2) {
    abort("{.var {name}} must have two classes for the logistic loss, not {nlevels(y)}.")
  }
  list(y = as.double(unclass(y) - 1), outputs = 1L, classes = enc2utf8(levels(y)))
}

read_classes <- function(y, name) {
  if (is.logical(y)) {
    y <- as_classes(y, c(FALSE, TRUE))
  } else if (!is.factor(y)) {
    y <- check_values(y, name)
    values <- sort(unique(y))
    if (any(values != trunc(values))) {
      abort_at_row(name, "hold classes for the softmax loss", y, y != trunc(y))
    }
    y <- as_classes(y, values)
  }
  check_extent(nlevels(y), "classes", name)
  if (nlevels(y) < 2) {
    abort("{.var {name}} must have at least two classes, not {nlevels(y)}.")
  }
  list(y = as.double(unclass(y) - 1), outputs = nlevels(y), classes = enc2utf8(levels(y)))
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

# The lower median of the positive weights: one of the weights, so no arithmetic touches it.
typical_weight <- function(weights) {
  if (is.null(weights)) {
    return(1)
  }
  if (min(weights) == 0) {
    weights <- weights[weights > 0]
  }
  middle <- (length(weights) + 1) %/% 2
  sort(weights, partial = middle)[middle]
}
