#' Prior knowledge about causal paths
#'
#' Builds the `prior` of [lingam_fit()] and [lingam_var_fit()] from column names.
#'
#' The arguments apply in the order `no_paths`, `paths`, `sinks`, `exogenous`, and a later one
#' overwrites an earlier one. A path never forces an edge, while "no path" always bars the direct
#' edge.
#'
#' A hard prior also constrains the order: a path from `a` to `b` puts `a` first, and so does no
#' path from `b` to `a`. No path in either direction leaves the order free, so an indirect path
#' between the two may remain in the fit. A soft prior only narrows each step's candidates.
#'
#' @param names The names of the variables, or a data frame or matrix that has them as columns.
#' @param exogenous Variables that no other one causes.
#' @param sinks Variables that cause no other one.
#' @param paths,no_paths Pairs `c(from, to)` that have, or do not have, a directed path: one pair, a
#'   list of pairs, or a table of two columns.
#' @param ... Must be empty.
#' @return An integer matrix whose entry `[i, j]` is 1 if `j` has a directed path to `i`, 0 if it
#'   has none, and `NA` if that is unknown.
#' @examples
#' lingam_prior(c("rain", "flow", "level"), exogenous = "rain", paths = list(c("flow", "level")))
#' @export
lingam_prior <- function(names, exogenous = NULL, sinks = NULL, paths = NULL, no_paths = NULL,
                         ...) {
  check_dots_empty(..., .known = names(formals()))
  if (is.data.frame(names) || is.matrix(names)) {
    names <- lingam_variable_names(colnames(names), ncol(names), "names")
  }
  if (!is.character(names) || anyNA(names) || anyDuplicated(names)) {
    abort("{.arg names} must be distinct names, not {describe(names)}.")
  }
  prior <- matrix(NA_integer_, length(names), length(names), dimnames = list(names, names))
  prior[prior_entries(no_paths, names, "no_paths")] <- 0L
  prior[prior_entries(paths, names, "paths")] <- 1L
  prior[, match_variables(sinks, names, "sinks")] <- 0L
  prior[match_variables(exogenous, names, "exogenous"), ] <- 0L
  diag(prior) <- NA_integer_
  check_prior_paths(prior, names)
  prior
}

match_variables <- function(wanted, variables, arg) {
  if (length(wanted) && !is.character(wanted) && !is.factor(wanted)) {
    abort("{.arg {arg}} must hold names of variables, not {describe(wanted)}.")
  }
  found <- match(wanted, variables)
  if (anyNA(found)) {
    abort("{.arg {arg}} names {.var {wanted[is.na(found)][1]}}, which is not a variable.")
  }
  found
}

# The positions [to, from] of some pairs.
prior_entries <- function(pairs, variables, arg) {
  if (is.data.frame(pairs) || is.matrix(pairs)) {
    pairs <- asplit(as.matrix(pairs), 1)
  } else if (is.character(pairs)) {
    pairs <- list(pairs)
  }
  if (any(lengths(pairs) != 2)) {
    abort("{.arg {arg}} must hold pairs of names, {.code c(from, to)}.")
  }
  ends <- matrix(match_variables(unlist(pairs), variables, arg), ncol = 2, byrow = TRUE)
  if (any(ends[, 1] == ends[, 2])) {
    abort("{.arg {arg}} pairs {.var {variables[ends[ends[, 1] == ends[, 2], 1][1]]}} with itself.")
  }
  ends[, 2:1, drop = FALSE]
}
