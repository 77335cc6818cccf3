# Censored times. The core takes a matrix of the `lower` and `upper` bounds on each: equal for an
# event, and 0 or Inf on a side that is open.

is_surv <- function(y) {
  inherits(y, "Surv")
}

# Plain numbers are times that were all observed.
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

default_survival_loss <- function(y) {
  if (isTRUE(attr(y, "type") %in% c("left", "interval"))) "aft" else "cox"
}
