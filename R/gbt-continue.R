# Adding rounds to a fit.

# The `forest` of a fit's first rounds.
first_rounds <- function(fit, rounds) {
  forest <- fit$forest
  if (rounds == rounds_held(fit)) {
    return(forest)
  }
  size <- forest$size[seq_len(rounds * fit$objective$outputs)]
  kept <- lapply(forest[!names(forest) %in% c("size", "levels")], `[`, seq_len(sum(size)))
  of_factors <- c(FALSE, fit$bins$categorical)[kept$feature + 1L]
  c(list(size = size, levels = forest$levels[seq_len(sum(kept$bin[of_factors]))]), kept)
}

# `later` holds the rounds that follow the best of `init`.
join_fits <- function(init, later) {
  later$forest <- Map(c, first_rounds(init, init$best_round), later$forest)
  later$base_link <- init$base_link
  later
}

# The history of `init` if its last line is what `watch` makes of the `links` so far, and else that
# line alone: it was measured on other rows.
earlier_history <- function(init, watch, links, nthreads) {
  values <- vapply(watch$metrics, metric_value, 0, links, watch$outcome, watch$weights, nthreads)
  last <- new_history(unname(values), names(values), init$best_round - 1L)
  kept <- lapply(init$history, `[`, init$history$round <= init$best_round)
  same <- identical(lapply(kept, utils::tail, 1), as.list(last))
  if (same) new_frame(kept, length(kept$round)) else last
}
