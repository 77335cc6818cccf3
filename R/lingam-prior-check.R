# Checks the shape of a prior, and that some graph satisfies it.

# Returns the prior in the columns' order. R's integer NA is negative, as the core wants unknowns.
check_prior <- function(prior, variables, soft) {
  if (is.null(prior)) {
    return(NULL)
  }
  p <- length(variables)
  if (!is.matrix(prior) || !identical(dim(prior), c(p, p))) {
    abort("{.arg prior} must be a {p} by {p} matrix, with a row and a column for each variable.")
  }
  if (is.character(prior) || !all(prior %in% c(1, 0, -1, NA))) {
    abort("{.arg prior} must hold only 1 (a path), 0 (no path), and NA or -1 (unknown).")
  }
  sides <- lapply(list(rownames(prior), colnames(prior)), prior_side, variables, dimnames(prior))
  prior <- matrix(as.integer(prior[sides[[1]], sides[[2]]]), p, p)
  prior[prior %in% -1L] <- NA
  dimnames(prior) <- list(variables, variables)
  check_prior_paths(prior, variables)
  if (!soft) {
    check_prior_order(prior, variables)
  }
  prior
}

# A side without names follows the other side, or else the data.
prior_side <- function(names, variables, both) {
  names <- c(names, unlist(both), variables)[seq_along(variables)]
  found <- match(variables, names)
  if (anyNA(found)) {
    abort("{.arg prior} has names, but not that of column {.var {variables[is.na(found)][1]}}.")
  }
  found
}

check_prior_paths <- function(prior, variables) {
  paths <- !is.na(prior) & prior == 1
  cycle <- find_cycle(paths, variables)
  if (!is.null(cycle)) {
    abort("The prior is contradictory: its paths form the cycle {cycle}.")
  }
  for (to in topological_order(paths)) {
    for (through in which(paths[to, ])) paths[to, ] <- paths[to, ] | paths[through, ]
  }
  denied <- which(paths & prior %in% 0, arr.ind = TRUE)
  if (nrow(denied)) {
    abort(paste(
      "The prior is contradictory: its paths lead from {.var {variables[denied[1, 2]]}} to",
      "{.var {variables[denied[1, 1]]}}, where it allows no path."
    ))
  }
}

check_prior_order <- function(prior, variables) {
  none <- !is.na(prior) & prior == 0
  cycle <- find_cycle(prior %in% 1 | t(none) & !none, variables)
  if (!is.null(cycle)) {
    abort(c(
      "No order satisfies the hard prior, which asks for {cycle}.",
      paste(
        "No path from one variable to another puts the other first. Bar both directions, or use",
        "{.code soft_prior = TRUE}."
      )
    ))
  }
}

# `before[i, j]` says that j precedes i. Leaves out whatever lies on a cycle or after one.
topological_order <- function(before) {
  order <- integer()
  waiting <- rowSums(before)
  while (length(ready <- which(waiting == 0))) {
    order <- c(order, ready)
    waiting <- waiting - rowSums(before[, ready, drop = FALSE])
    waiting[ready] <- NA
  }
  order
}

# Such as "a -> b -> a", or NULL if there is no cycle.
find_cycle <- function(before, variables) {
  stuck <- setdiff(seq_along(variables), topological_order(before))
  if (!length(stuck)) {
    return(NULL)
  }
  walk <- stuck[1]
  while (!anyDuplicated(walk)) walk <- c(stuck[before[walk[1], stuck]][1], walk)
  paste(variables[walk[seq_len(anyDuplicated(walk))]], collapse = " -> ")
}
