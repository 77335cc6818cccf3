# Adding rounds to a fit.

# `later` holds the rounds that follow the best of `init`.
join_fits <- function(init, later) {
  later$forest <- Map(c, first_rounds(init, init$best_round), later$forest)
  later$base_link <- init$base_link
  later
}

# The history to continue, given the metrics' `values` for `init` on today's eval set. If they are
# the last line of its history, all of that is kept. Otherwise it came from other rows or metrics,
# and the history starts with the new line.
earlier_history <- function(init, values) {
  last <- new_history(unname(values), names(values), init$best_round - 1L)
  kept <- lapply(init$history, `[`, init$history$round <= init$best_round)
  same <- identical(lapply(kept, utils::tail, 1), as.list(last))
  if (same) new_frame(kept, length(kept$round)) else last
}

# One number equals a vector that repeats it, as `base_score` does for each class. Two functions
# cannot be compared, and count as the same.
is_same_setting <- function(new, old) {
  if (is.numeric(new) && is.numeric(old)) {
    return(length(new) %in% c(1, length(old)) && isTRUE(all(new == old)))
  }
  identical(new, old) || (is.function(new) && is.function(old))
}

# The arguments that were `given`, and for the rest those of `init`.
inherit_params <- function(given, init) {
  if (is.null(init)) {
    return(given)
  }
  inherited <- check_params(init$params[names(init$params) %in% names(model_arguments)])
  fixed <- c("objective", "base_score", "max_bin", names(loss_owners()))
  for (arg in intersect(names(given), fixed)) {
    if (!is_same_setting(given[[arg]], inherited[[arg]])) {
      abort("{.arg {arg}} cannot differ from that of {.arg init_model}. Leave it out.")
    }
  }
  inherited[names(given)] <- given
  inherited
}
