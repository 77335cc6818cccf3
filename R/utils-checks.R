# Checks of arguments. Each returns the value in the type that the core expects.

describe <- function(x) {
  if (is.null(x)) {
    "NULL"
  } else if (is.atomic(x) && length(x) == 1 && !is.object(x)) {
    if (is.character(x)) encodeString(x, quote = "\"") else format(x, digits = 15)
  } else {
    sprintf("an object of class <%s> and length %.0f", class(x)[1], length(x))
  }
}

describe_bounds <- function(min, max, above, below) {
  bounds <- c("at least" = min, "above" = above, "at most" = max, "below" = below)
  bounds <- bounds[is.finite(bounds)]
  paste(names(bounds), bounds, collapse = " and ")
}

quote_all <- function(text, ...) {
  toString(encodeString(text, quote = "\""), ...)
}

is_number <- function(x) {
  is.numeric(x) && length(x) == 1 && !is.na(x)
}

# `above` and `below` are open bounds; `min` and `max` are closed.
check_number <- function(x, arg, min = -Inf, max = Inf, above = -Inf, below = Inf) {
  if (!is_number(x) || !all(x >= min, x <= max, x > above, x < below)) {
    wanted <- trimws(paste("a finite number", describe_bounds(min, max, above, below)))
    abort(paste0("{.arg {arg}} must be ", wanted, ", not {describe(x)}."))
  }
  as.double(x)
}

check_count <- function(x, arg, min = 1L, max = .Machine$integer.max) {
  if (!is_number(x) || x < min || x > max || x != trunc(x)) {
    abort("{.arg {arg}} must be a whole number from {min} to {max}, not {describe(x)}.")
  }
  as.integer(x)
}

check_flag <- function(x, arg) {
  if (!isTRUE(x) && !isFALSE(x)) {
    abort("{.arg {arg}} must be TRUE or FALSE, not {describe(x)}.")
  }
  isTRUE(x)
}

check_choice <- function(x, arg, choices) {
  if (!is.character(x) || length(x) != 1 || !x %in% choices) {
    abort("{.arg {arg}} must be one of {quote_all(choices)}, not {describe(x)}.")
  }
  as.vector(x)
}

# The default is one draw from R's generator, so that set.seed() governs it.
check_seed <- function(seed) {
  if (is.null(seed)) {
    return(sample.int(.Machine$integer.max, 1))
  }
  check_count(seed, "seed", min = -.Machine$integer.max)
}

# As lapply(), but one error tells of all the elements that `check` refuses.
check_each <- function(x, check, ...) {
  errors <- list()
  keep <- function(error) errors <<- c(errors, list(error))
  checked <- lapply(x, function(element) tryCatch(check(element, ...), espalier_error = keep))
  if (length(errors) > 0) {
    error <- errors[[1]]
    error$message <- paste(unique(vapply(errors, conditionMessage, "")), collapse = "\n")
    stop(error)
  }
  checked
}

# As list(), for checks that do not depend on each other.
check_all <- function(...) {
  check_each(stats::setNames(seq_len(...length()), ...names()), function(k) ...elt(k))
}
