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
#' factors, `cat_smooth` and `cat_l2` are 2, `cat_penalty` is 0.7, which keeps a factor of noise
#' from winning splits, and `min_data_per_group` is 1, or 3 if a factor has more than 30 levels. The
#' penalties scale with the hessians, as the constant defaults do.
#'
#' @section Trials:
#' Up to eight short fits, at a high learning rate, are stopped early on held-out rows: five folds
#' of a small table, and one fifth of a large one. Queries are held out whole. Each trial makes one
#' change, which is kept if it lowers the loss's default metric (see [gbt_metrics]):
#'
#' 1. All thresholds and more columns, which suit sharp steps.
#' 2. A depth of 3, 2 and 1, or of 9.
#' 3. With more than 30 levels, a lower `cat_penalty` with wider splits, or else a higher one.
#' 4. Only two thresholds, which suit smooth effects.
#'
#' The final fit uses all rows, with a lower learning rate and more rounds: their product is a
#' little above that of the best trial. An `eval_set` plays no part in the choice.
#'
#' For an R loss the metric is the first `eval_metric`, or else the integral of its gradient.
#' The trials call it on parts of the rows, so it must get all it needs from its two arguments.
#'
#' @section Cost:
#' The trials cost at most six times the final fit, by a count of their work, and usually two to
#' four times. If you give `learning_rate`, they are cut short to stay within that, but for up to 60
#' rounds in which the first trial waits for an improvement. These matter only if the final fit is
#' very short. The same holds with `early_stopping_rounds`, which then decides the rounds, up to
#' 10,000, at a learning rate of 0.05.
#'
#' The trials hold out rows at random. If rows come in groups or in order of time, they overrate a
#' flexible model; use [gbt_cv()] with `fold_by`, or an `eval_set` with early stopping.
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
