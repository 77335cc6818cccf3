#' Draw partial dependence
#'
#' Sets a column to each of a range of values in all rows, and draws the mean prediction. Numbers
#' take 50 quantiles, and ticks mark their deciles. A factor takes its 20 commonest levels.
#'
#' Where predictors are correlated, this makes rows that could not occur, about which the model
#' knows nothing. [gbt_plot_shap()] uses the rows as they are.
#'
#' @inheritParams gbt_plot_shap
#' @param data The rows to average over.
#' @param features Names of columns of `data`, for a panel each. For a term such as `log(x)`, name
#'   `x`. By default those of the four predictors with the most gain.
#' @param type `"response"` or `"link"`.
#' @return Invisibly, a list with a data frame for each feature: its `value`, and the mean
#'   `prediction`, which is a matrix if there are several classes or quantiles.
#' @family pictures of boosted trees
#' @examples
#' air <- airquality[!is.na(airquality$Ozone), ]
#' gbt_plot_partial(gbt_fit(Ozone ~ ., data = air, nrounds = 50), air, c("Temp", "Wind"))
#' @export
gbt_plot_partial <- function(fit, data, features = NULL, type = "response", max_rows = 1000,
                             main = NULL, ...) {
  fit <- fit_of(fit)
  type <- check_choice(type, "type", c("response", "link"))
  main <- check_title(main)
  features <- check_partial_features(features, fit)
  data <- some_rows(data, max_rows)
  picks <- match_columns(features, column_names(data), "data")
  env <- parent.frame()
  predict_rows <- function(rows) as.matrix(predict_in(env, fit, rows, type, ...))
  # Whatever is wrong with the rows is reported once, here.
  predict_rows(data)
  curves <- lapply(stats::setNames(picks, features), partial_curve, data, predict_rows)
  columns <- lapply(picks, column_of, data = data)
  draw_partials(curves, columns, describe_prediction(fit, type), several_names(fit), main)
  invisible(curves)
}

check_partial_features <- function(features, fit) {
  terms <- gbt_importance(fit)$feature
  call <- match(terms, names(fit$schema$calls))
  columns <- as.list(terms)
  columns[!is.na(call)] <- lapply(fit$schema$calls[call[!is.na(call)]], variables_in)
  columns <- unique(unlist(columns))
  if (is.null(features)) {
    return(utils::head(columns, 4))
  }
  if (!is.character(features) || anyNA(features) || !length(features) %in% 1:12) {
    abort("{.arg features} must be from 1 to 12 names, not {describe(features)}.")
  }
  unknown <- setdiff(features, columns)
  if (length(unknown) > 0) {
    meant <- nearest_name(unknown[1], columns)
    abort(c(
      "{.arg features} has {.var {unknown[1]}}, which is not a predictor of the fit.",
      if (length(meant) > 0) "Did you mean {.var {meant}}?"
    ))
  }
  features
}

describe_prediction <- function(fit, type) {
  if (type == "link" || loss_of(fit$objective)$link == "unknown") {
    "Mean link"
  } else if (is.null(fit$classes)) {
    "Mean prediction"
  } else {
    paste(c("Probability", event_class(fit)), collapse = " of ")
  }
}

is_discrete <- function(column) {
  is.factor(column) || is.character(column) || is.logical(column)
}

# The grid is picked from the column's own values, so that it keeps the column's class.
partial_grid <- function(column) {
  known <- column[if (is_discrete(column)) !is.na(column) else is.finite(xtfrm(column))]
  values <- unique(known)
  if (is_discrete(column)) {
    return(sort(utils::head(values[order(-tabulate(match(known, values)))], 20)))
  }
  if (length(values) > 50) {
    values <- unique(sort(known)[seq(1, length(known), length.out = 50)])
  }
  sort(values)
}

partial_curve <- function(pick, data, predict_rows) {
  grid <- partial_grid(column_of(data, pick))
  if (length(grid) == 0) {
    abort("Column {.var {column_names(data)[pick]}} of {.arg data} has no value to draw.")
  }
  means <- do.call(rbind, lapply(seq_along(grid), function(k) {
    if (is.data.frame(data)) data[[pick]] <- rep(grid[k], nrow(data)) else data[, pick] <- grid[k]
    colMeans(suppressWarnings(predict_rows(data), classes = "espalier_warning_unseen_level"))
  }))
  prediction <- if (ncol(means) > 1) means else means[, 1]
  new_frame(list(value = grid, prediction = prediction), length(grid))
}

# All panels have one scale, so that the effects can be compared.
draw_partials <- function(curves, columns, label, outputs, main) {
  limits <- range(lapply(curves, `[[`, "prediction"), finite = TRUE)
  if (is.null(outputs) && length(curves) == 1) {
    return(draw_partial(curves[[1]], columns[[1]], names(curves), label, limits, plot_blue, main))
  }
  across <- ceiling(sqrt(length(curves)))
  local_par(mfrow = c(ceiling(length(curves) / across), across))
  key <- shorten_apart(as.character(outputs), graphics::par("din")[1] / 5, 0.85)
  key_width <- max(0, text_width(key, 0.85) + 0.4)
  local_par(omi = c(0, 0, if (is.null(main)) 0 else 0.35, key_width))
  colours <- output_colours(length(outputs))
  for (k in seq_along(curves)) {
    draw_partial(curves[[k]], columns[[k]], names(curves)[k], label, limits, colours, NULL)
  }
  graphics::title(main, outer = TRUE)
  if (!is.null(outputs)) {
    graphics::legend(graphics::grconvertX(1, "nic"), graphics::grconvertY(0.5, "nic"), key,
      col = colours, pch = 16, cex = 0.85, bty = "n", yjust = 0.5, xpd = NA
    )
  }
}

output_colours <- function(count) {
  distinct <- c(plot_blue, plot_orange, "#009E73", "#CC79A7", "#E6B800", "#56B4E9", "grey30")
  if (count > 7) grDevices::hcl.colors(count, "Dark 3") else distinct[seq_len(max(1, count))]
}

draw_partial <- function(curve, column, name, label, limits, colours, main) {
  means <- as.matrix(curve$prediction)
  if (is_discrete(column)) {
    rows <- if (is.ordered(column)) seq_len(nrow(means)) else order(-means[, 1])
    levels <- sum(!is.na(unique(column)))
    part <- if (levels > length(rows)) sprintf("(%d of %d)", length(rows), levels)
    xlab <- paste(c(label, "by", name, part), collapse = " ")
    start_rows(as.character(curve$value[rows]), limits, xlab, main)
    graphics::abline(h = -seq_along(rows), col = "grey85", lty = 3)
    graphics::matpoints(means[rows, , drop = FALSE], -seq_along(rows), pch = 16, col = colours)
    return()
  }
  x <- as.double(curve$value)
  start_curves(range(x), limits, name, label, main)
  if (inherits(column, c("Date", "POSIXt"))) {
    graphics::Axis(curve$value, side = 1, col = "grey50", cex.axis = 0.85, tcl = -0.3)
  } else {
    draw_number_axis(1)
  }
  known <- as.double(column)
  graphics::rug(stats::quantile(known[is.finite(known)], 0:10 / 10), col = "grey40", quiet = TRUE)
  graphics::matlines(x, means, if (length(x) > 1) "l" else "p", 1, 2, pch = 16, col = colours)
}
