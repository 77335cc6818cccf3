#' How gbt_fit() chooses its arguments
#'
#' With `nrounds` given, every other default is a constant, as [gbt_fit()] lists them. Without it,
#' the arguments that you leave unset are chosen from the data. `print()` shows them, `fit$chosen`
#' names them, and `fit$params` holds them with all the others, so a refit with those is the same
#' model. The choice depends on the data and `seed` alone.
#'
#' @examples
#' fit <- gbt_fit(mpg ~ ., data = mtcars, seed = 1)
#' fit
#' again <- do.call(gbt_fit, c(list(mpg ~ ., data = mtcars), fit$params))
#' identical(gbt_trees(again), gbt_trees(fit))
#' @name gbt_defaults
NULL
