#' How much a fit uses each predictor
#'
#' These measures describe the splits made in training. They favour predictors with many distinct
#' values, and predictors that carry the same information share its credit. For each predictor's
#' effect on particular rows, see [gbt_explanation].
#'
#' @param fit A result of [gbt_fit()] or [gbt_tune()].
#' @param nrounds Use only this many rounds. By default `fit$best_round`.
#' @return A data frame with a row for each predictor, in falling order of `gain`:
#'
#'   * `feature`: its name.
#'   * `gain`, `cover`: its splits' share of the gain, and of the cover, of all splits. See
#'     [gbt_trees()].
#'   * `frequency`: its share of the number of splits.
#'
#'   Each of the three adds up to 1, or is all zero if there are no splits. The trees of all classes
#'   count together, and a [derived column][gbt_derived] counts for its sources in equal shares.
#' @examples
#' gbt_importance(gbt_fit(Species ~ ., data = iris, nrounds = 20))
#' @export
gbt_importance <- function(fit, nrounds = NULL) {
  fit <- check_whole_fit(fit)
  rounds <- check_model_rounds(nrounds, fit)
  splits <- which(fit$forest$feature[seq_len(nodes_in_rounds(fit, rounds))] > 0L)
  names <- fit$schema$names
  feature <- fit$forest$feature[splits]
  shares <- function(amounts) {
    totals <- numeric(length(fit$bins$counts))
    if (any(amounts > 0)) {
      # Scaling first keeps the sums finite.
      totals[unique(feature)] <- rowsum(amounts / max(amounts), feature, reorder = FALSE)
      totals <- totals / sum(totals)
    }
    as.vector(to_predictors(t(totals), fit))
  }
  columns <- list(
    feature = names,
    gain = shares(split_amounts(fit$forest, "gain", splits)),
    cover = shares(split_amounts(fit$forest, "cover", splits)),
    frequency = shares(rep(1, length(splits)))
  )
  new_frame(lapply(columns, `[`, order(-columns$gain)), length(names))
}

split_amounts <- function(forest, field, splits) {
  amounts <- forest[[field]][splits]
  if (!is.double(amounts) || !all(is.finite(amounts) & amounts >= 0)) {
    abort("{.arg fit} is damaged: {.field {field}} of its trees is invalid.")
  }
  amounts
}
