#' How gbt_fit() chooses its arguments
#'
#' With `nrounds` given, every other default is a constant, as [gbt_fit()] lists them. Without it,
#' the arguments that you leave unset are chosen from the data. `print()` shows them, `fit$chosen`
#' names them, and `fit$params` holds them with all the others, so a refit with those is the same
#' model. The choice depends on the data and `seed` alone.
#'
#' @section Rules:
#' The choice starts from `max_depth = 6`, `subsample = 0.8`, `max_thresholds = 8`,
#' `min_child_weight = 0.1` and `colsample_bynode = 0.6`, or 0.4 with more than ten predictors. With
#' factors, `cat_smooth` is 2, and `cat_penalty` is 0.7, which keeps a factor of noise from winning
#' splits. If one has more than 30 levels, `cat_l2` is 2 and `min_data_per_group` 3. Otherwise they
#' are 10 and a thirtieth of the rows, up to 15. The penalties scale with the hessians, as the
#' constant defaults do.
#'
#' @section Trials:
#' Short fits at a high learning rate run side by side, and stop early on held-out rows: five folds
#' of a small table, and one fifth of a large one. Each trial makes one change:
#'
#' * All thresholds and more columns, which suit sharp steps.
#' * Only two thresholds, which suit smooth effects.
#' * A depth of 1, 3 or 9.
#' * Looser limits on the splits of factors, or a higher `cat_penalty`.
#'
#' A change is kept if it lowers the loss's default metric (see [gbt_metrics]) by more than 1.5
#' standard errors. A last trial adds [derived columns][gbt_derived] to the changes that were kept,
#' unless there are more than 200,000 rows.
#'
#' The final fit uses all rows, with a lower learning rate and more rounds: their product is a
#' little above that of the best trial. An `eval_set` plays no part in the choice.
#'
#' Rows are held out at random, and queries whole. If rows come in groups or in order of time, that
#' overrates a flexible model, so give `fold_by` or `time`.
#'
#' For an R loss the metric is the first `eval_metric`, or else the integral of its gradient.
#' The trials call it on parts of the rows, so it must get all it needs from its two arguments.
#'
#' @section Cost:
#' The trials cost at most six times the final fit, by a count of their work, and usually two to
#' four times. If you give `learning_rate`, they run one at a time and are cut short to stay within
#' that, but for up to 60 rounds in which the first waits for an improvement. These matter only if
#' the final fit is very short. The same holds with `early_stopping_rounds`, which then decides the
#' rounds, up to 10,000, at a learning rate of 0.05.
#'
#' Later releases may choose differently. `fit$params` pins a choice.
#'
#' @section Refitting with `fit$params`:
#' They hold the arguments of the model, and none that give rows. A refit is therefore the same
#' model only on the same rows, weights and offset. If a fraction was the `eval_set`, give that
#' again, as `fit$held_out`. After `init_model`, `nrounds` counts all rounds, and the other values
#' are those of the last call, so the refit is the same only if the calls agreed in their rows and
#' arguments.
#'
#' @examples
#' fit <- gbt_fit(mpg ~ ., data = mtcars, seed = 1)
#' fit
#' again <- do.call(gbt_fit, c(list(mpg ~ ., data = mtcars), fit$params))
#' identical(gbt_trees(again), gbt_trees(fit))
#' @name gbt_defaults
NULL
