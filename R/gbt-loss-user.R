# A user's R functions, wrapped as the core calls them: on the links of all rows, as one vector.
# The user sees only the rows of positive weight.

positive_rows <- function(weights) {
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

# Of two classes the event is 1 and the other 0, and more are a factor.
user_outcome <- function(outcome, rows) {
  y <- take_rows(outcome$y, rows)
  if (is.null(outcome$classes) || outcome$objective$outputs == 1) {
    return(y)
  }
  structure(as.integer(y) + 1L, levels = outcome$classes, class = "factor")
}

user_metric <- function(metric, outcome, weights) {
  rows <- positive_rows(weights)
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

# The result's `value` has all gradients and then all hessians, unweighted.
user_loss <- function(loss, outcome, weights) {
  rows <- positive_rows(weights)
  y <- user_outcome(outcome, rows)
  count <- NROW(y) * as.double(outcome$objective$outputs)
  function(links) {
    parts <- check_derivatives(loss(user_links(links, outcome, rows), y), count)
    if (is.null(rows)) {
      return(list(value = parts))
    }
    value <- matrix(0, length(weights), 2 * outcome$objective$outputs)
    value[rows, ] <- parts
    list(value = value)
  }
}

check_derivatives <- function(result, count) {
  if (!is.list(result) || length(result) != 2) {
    abort("{.arg objective} must return {.code list(gradient, hessian)}, not {describe(result)}.")
  }
  if (isTRUE(startsWith(c(names(result), "")[1], "hess"))) {
    result <- result[2:1]
  }
  if (length(result[[1]]) != count || !length(result[[2]]) %in% c(1, count)) {
    abort(paste(
      "{.arg objective} must return a gradient and a hessian for each of {count} link{?s},",
      "not {length(result[[1]])} and {length(result[[2]])}."
    ))
  }
  gradient <- check_values(result[[1]], "objective", "return a finite gradient")
  rule <- "return a finite hessian that is not negative"
  c(gradient, rep_len(check_values(result[[2]], "objective", rule, min = 0), count))
}

# A copy for a fit to keep. Of the frames in which the function was made, which may hold the
# training rows, it keeps only the variables that it names.
detach_function <- function(f, seen = list()) {
  home <- environment(f)
  if (is.null(home) || identical(home, topenv(home)) || any(vapply(seen, identical, NA, f))) {
    return(f)
  }
  wanted <- unlist(lapply(c(as.list(formals(f)), body(f)), all.names))
  kept <- frame_with_dots(inherited_dots(f, wanted, seen), topenv(home))
  wanted <- setdiff(wanted, c(names(formals(f)), "..."))
  while (!identical(home, parent.env(kept)) && !identical(home, emptyenv())) {
    for (name in intersect(setdiff(wanted, names(kept)), names(home))) {
      # An argument may be missing, and named only by a branch that never runs.
      value <- tryCatch(get(name, home), error = function(error) NULL)
      assign(name, detach_value(value, c(seen, f)), kept)
    }
    home <- parent.env(home)
  }
  detached <- utils::removeSource(f)
  environment(detached) <- kept
  detached
}

# The `...` of the frame in which `f` was made, if they are among the names that it has `wanted`.
inherited_dots <- function(f, wanted, seen) {
  takes_dots <- any(grepl("^[.][.]([.]|[0-9])", wanted)) && !"..." %in% names(formals(f))
  if (takes_dots && exists("...", environment(f))) {
    lapply(eval(quote(list(...)), environment(f)), detach_value, c(seen, f))
  }
}

detach_value <- function(value, seen) {
  if (is.function(value)) detach_function(value, seen) else value
}

# Only a call can bind `...`. Evaluating them there makes them let go of the caller's frame.
frame_with_dots <- function(dots, parent) {
  if (is.null(dots)) {
    return(new.env(parent = parent))
  }
  frame <- do.call(function(...) list(environment(), ...)[[1]], dots, quote = TRUE)
  parent.env(frame) <- parent
  frame
}

# The metric by which arguments are chosen: the first in `eval_metric`, or the loss's default.
deciding_metric <- function(eval_metric, dataset, params, backend) {
  outcome <- dataset$outcome
  if (is.null(eval_metric) && !is.null(outcome$loss)) {
    params$nrounds <- 1L
    first <- train_trees(dataset, params, without_cluster(backend), verbose = 0L)
    eval_metric <- list(loss = integrated_loss(outcome$loss, first$base_link))
  }
  read_metrics(eval_metric, outcome)[1]
}

# An R loss gives only its derivatives. Its value, less that at the constant links `start`, is the
# integral of the gradient along the line from there. Returns a metric that takes it by Gauss's rule
# of three points, on three pieces. These shorten towards the link, where a loss may have a kink.
integrated_loss <- function(loss, start) {
  lengths <- rep(c(0.04, 0.16, 0.8), each = 3)
  points <- rep(c(0, 0.04, 0.2), each = 3) + lengths * (0.5 + -1:1 * sqrt(0.15))
  shares <- lengths * c(5, 8, 5) / 18
  function(link, y, weights) {
    step <- link - rep(start, each = NROW(link))
    slopes <- Map(function(point, share) {
      share * check_derivatives(loss(link - point * step, y), length(link))[seq_along(link)]
    }, points, shares)
    exact_mean(Reduce(`+`, slopes) * as.vector(step), rep_len(weights, length(link)))
  }
}

# By way of the core's mean absolute error, whose sums are the same on every platform.
exact_mean <- function(values, weights) {
  zeros <- list(y = numeric(length(values)), objective = new_objective("squared", 1L, list()))
  mae <- list(kind = "mae", cutoff = 0L)
  mean_size <- function(part) metric_value(mae, part, list(outcome = zeros, weights = weights), 1)
  mean_size(pmax(values, 0)) - mean_size(pmin(values, 0))
}
