#' How boosted trees read their data
#'
#' [gbt_fit()], [gbt_cv()], [gbt_tune()] and [gbt_data()] take a table as it is. You need not make
#' dummy columns, fill in missing predictors or scale numbers.
#'
#' @section Predictors:
#' Columns may be numbers, logicals, factors, text, dates, date-times or time differences.
#'
#' * `NA` and `NaN` are missing. Each split learns which side they go to. If a node had none in
#'   training, they go to its heavier child. Infinities are ordinary values.
#' * Factors and text are split by sets of levels. If there are more than `max_cat_to_onehot`, a
#'   node sorts them by gradient over hessian and tries splits along that order (Fisher, 1958).
#'   Levels that are absent from a node, or too rare in it, go with its missing values.
#' * Ordered factors are split along their order. Text gets its levels in the order of their UTF-8
#'   bytes.
#' * An empty label, `""`, is missing, unless the column also has `NA`.
#' * In a sparse matrix, an entry that is not stored is zero.
#' * Columns of other packages' classes, such as `integer64` and `haven_labelled`, are read by their
#'   values. Codes that an SPSS file declares missing are missing.
#' * In new rows, dates and times may be text in ISO 8601, such as `2024-12-31T23:59:00Z`. A time
#'   without a zone is read in the zone of the training column.
#'
#' A warning of class `espalier_warning_column` points out a column that looks misread: numbers,
#' dates or times stored as text, labels that differ only in case or spaces, or an identifier.
#'
#' @section Formulas:
#' Join predictors with `+`, remove them with `-`, and write `.` for all other columns.
#'
#' `predict()` computes terms such as `log(x)` again, and looks up their functions from where you
#' call it. A summary of all rows, such as the one in `x / sd(x)`, `scale(x)` or `cut(x, 3)`, keeps
#' its value from training. A term that depends on other rows in any other way, such as `rank(x)`,
#' is an error. To detect this, each term is also computed on parts of the data, and on a few
#' missing and extreme values. The same rules hold for offsets, and for the outcome of an
#' `eval_set`.
#'
#' `strata()` works with the Cox loss; see [gbt_survival]. Other packages' special terms, such as
#' `cluster()`, `s()` and `(1 | g)`, are errors.
#'
#' @section Outcomes and classes:
#' An outcome that is a factor, text or logical has classes. Numbers are fitted by squared error,
#' even zeros and ones, unless you give another `objective`.
#'
#' Of two classes, one is the *event*: the second level, unless `event_level` says otherwise. The
#' response is the event's probability. The link, `offset`, `base_score`, metrics, monotone
#' constraints and SHAP values all refer to it too. `fit$event` is its label, and `fit$classes` stay
#' in the order of the levels. If a class is itself called `"first"` or `"second"`, name it with
#' [I()], as in `event_level = I("first")`.
#'
#' The classes in an `eval_set`, or in rows that continue a fit, are matched by label, whatever the
#' column's type. `FALSE`, `"no"` and 0 match each other, and so do `TRUE`, `"yes"` and 1.
#'
#' A missing outcome, weight, offset or query is an error; only [several outcomes][gbt_outcomes] may
#' have gaps. Blanks, and codes that an SPSS file declares missing, count as missing. You get a
#' warning of class `espalier_warning_column` for labels that differ only in case or spaces, a class
#' or group such as `"N/A"`, and numbers stored as text.
#'
#' The same warning points out labels that narrowly miss a comparison, as `"Dead"` or a blank does
#' in `status == "dead"`. It also points out a code such as -999 or 9999 in an outcome, weight,
#' group or time, if that stands apart from the other values in up to 10,000 evenly spaced rows.
#' Among the predictors such a code is an ordinary number, so replace it with `NA`.
#'
#' You also get it if `time` may be sorted by its spelling: an ordered factor whose levels are in
#' alphabetical order, as `ordered()` leaves "Apr" and "Jan", or numbers such as 31122024.
#'
#' @section Offsets:
#' An offset is a known part of the link, such as `log(exposure)` for counts. Give it as `offset()`
#' in the formula, or as the argument `offset`. If it is computed from columns of `data`, `.` leaves
#' those out, and `predict()` computes it from the new rows. If you give plain numbers, you must
#' give `predict()` an `offset` too.
#'
#' The default loss for numbers is squared error. So counts with an offset and no `objective` get a
#' warning of class `espalier_warning_offset`.
#'
#' @section Weights:
#' `.` leaves out a column that is the weight as it is, or only scaled, as in `w`, `data$w` or
#' `1 / v`. It keeps other columns, such as the year in `0.9^(2024 - year)`.
#'
#' A row of weight zero has no influence. A whole-number weight acts as that many copies of the row,
#' with these exceptions:
#'
#' * The defaults of `reg_lambda`, `min_child_weight`, `cat_smooth` and `cat_l2` are multiplied by a
#'   typical row's hessian, which is usually the median positive weight (see [gbt_losses]). That way
#'   the unit of the weights does not change the model. Penalties that you give are not scaled.
#' * `min_data_in_leaf`, `min_data_per_group`, `cat_penalty` and sampling count rows, whatever their
#'   weights. So does the sample of about 65,000 rows that places a larger table's cut points.
#' * Under the Cox loss the steps differ a little, and under LambdaRank a query has one weight.
#'
#' `class_weights` multiply each row's weight, so the predicted probabilities shift towards the
#' heavier classes. With `"balanced"`, a class's weight is the total of `weights`, divided by the
#' class's own total and by the number of classes. The totals include held-out rows. `fit$params`
#' holds the resulting numbers.
#'
#' You get a warning if a few weights or outcomes are so extreme that the other rows lose precision.
#' You get one of class `espalier_warning_unweighted` if the training rows have unequal weights and
#' the `eval_set` has none.
#'
#' @references Fisher, W. D. (1958). On grouping for maximum homogeneity. *Journal of the American
#'   Statistical Association*, 53, 789-798.
#' @examples
#' # Ozone and Solar.R have missing values, and the month is text.
#' air <- transform(airquality, Month = month.name[Month], hot = ifelse(Temp > 80, "hot", "mild"))
#' fit <- gbt_fit(hot ~ . - Temp, data = air, nrounds = 20, event_level = "hot")
#' fit$event
#' predict(fit, air[c(5, 70), ])
#' @name gbt_input
NULL
