# A reader for each kind of outcome. It returns `y` as doubles, with classes counted from 0, the
# number of `outputs`, and the labels of any `classes`.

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

read_relevance <- function(y, name) {
  rule <- "hold whole numbers from 0 to 31 for the lambdarank loss"
  y <- check_values(if (is.ordered(y)) as.integer(y) - 1L else y, name, rule, min = 0, max = 31)
  if (any(y != trunc(y))) {
    abort_at_row(name, rule, y, y != trunc(y))
  }
  list(y = y, outputs = 1L)
}

is_surv <- function(y) {
  inherits(y, "Surv")
}

# Censored times as the core takes them: a matrix of the `lower` and `upper` bounds on each, equal
# for an event, and 0 or Inf on a side that is open. Plain numbers are times that were all observed.
time_bounds <- function(y, name, types, loss) {
  if (!is_surv(y)) {
    times <- check_values(y, name)
    return(cbind(lower = times, upper = times))
  }
  type <- attr(y, "type")
  if (!isTRUE(type %in% types)) {
    abort("{.var {name}} has censoring of type {describe(type)}, which {loss} does not take.")
  }
  columns <- unclass(y)
  status <- columns[, ncol(columns)]
  lower <- upper <- check_values(columns[, 1], name)
  if (!any(status != 0)) {
    abort("{.var {name}} must have at least one event.")
  }
  lower[if (type == "left") status == 0 else status == 2] <- 0
  upper[type != "left" & status == 0] <- Inf
  upper[status == 3] <- columns[status == 3, 2]
  cbind(lower = lower, upper = upper)
}

read_right_censored <- function(y, name) {
  list(y = time_bounds(y, name, "right", "the Cox loss"), outputs = 1L)
}

read_censored <- function(y, name) {
  bounds <- time_bounds(y, name, c("right", "left", "interval"), "the AFT loss")
  bad <- bounds[, "lower"] < 0 | bounds[, "upper"] <= 0
  if (any(bad)) {
    times <- pmin(bounds[, "lower"], bounds[, "upper"])
    abort_at_row(name, "hold positive times for the AFT loss", times, bad)
  }
  list(y = bounds, outputs = 1L)
}

# For an R loss: numbers, two classes, an output for each of more classes, or censored times.
read_any_outcome <- function(y, name) {
  if (is_surv(y)) {
    return(list(y = y, outputs = 1L))
  }
  loss_table()[[default_objective(y)]]$read(y, name)
}
