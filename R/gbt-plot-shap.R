#' Draw a summary of SHAP values
#'
#' Draws a point for each row's [SHAP value][gbt_explanation] of each predictor, with the predictors
#' in falling order of their mean size. Points pile up where they are dense. Their colour is the
#' rank of the row's own value; it is grey if that is missing, or the predictor has no order.
#'
#' @inheritParams gbt_plot_importance
#' @param data The rows to explain.
#' @param output The name or number of the class or quantile, if there are several.
#' @param max_rows The most rows to use. They are taken from all over `data`, always the same.
#' @param ... Passed to [predict()][predict.espalier_gbt].
#' @return Invisibly, the matrix of SHAP values that were drawn.
#' @family pictures of boosted trees
#' @examples
#' air <- airquality[!is.na(airquality$Ozone), ]
#' gbt_plot_shap(gbt_fit(Ozone ~ ., data = air, nrounds = 50), air)
#' @export
gbt_plot_shap <- function(fit, data, top = 12, output = 1, max_rows = 1000, main = NULL, ...) {
  fit <- fit_of(fit)
  output <- check_output(output, check_gbt_fit(fit))
  data <- some_rows(data, max_rows)
  shap <- slice_output(predict_in(parent.frame(), fit, data, "contrib", ...), output, fit)
  sizes <- colMeans(abs(shap))[-ncol(shap)]
  shap <- shap[, utils::head(order(-sizes), check_count(top, "top")), drop = FALSE]
  values <- predictor_frame(fit, data, parent.frame(), "data", colnames(shap))
  kinds <- fit$schema$kinds[match(colnames(shap), fit$schema$names)]

  xlab <- paste(c("SHAP value", several_names(fit)[output], event_class(fit)), collapse = " for ")
  start_rows(colnames(shap), range(shap), xlab, check_title(main), right = 3.6)
  graphics::abline(v = 0, col = "grey50")
  palette <- grDevices::colorRampPalette(c(plot_blue, "#9B6A9E", "#F0781E"))(32)
  mixed <- order(scattered(nrow(shap)))
  for (j in seq_len(ncol(shap))) {
    colours <- palette[if (kinds[j] == "factor") NA_integer_ else rank_steps(values[[j]], 32)]
    heights <- 0.4 * swarm(shap[mixed, j], diff(range(shap)) / 100) - j
    colours <- replace(colours[mixed], is.na(colours[mixed]), "grey60")
    graphics::points(shap[mixed, j], heights, pch = 16, cex = 0.5, col = colours)
  }
  draw_colour_key(palette)
  invisible(shap)
}

# From 1 for the least value to `steps` for the greatest.
rank_steps <- function(values, steps) {
  ranks <- rank(xtfrm(values), na.last = "keep")
  ranks <- ranks - min(ranks, Inf, na.rm = TRUE)
  1 + round((steps - 1) * ranks / max(ranks, 1, na.rm = TRUE))
}

# Heights from -1 to 1, which set points within `width` of each other side by side.
swarm <- function(positions, width) {
  slot <- if (width > 0) round(positions / width) else positions
  place <- stats::ave(slot, slot, FUN = function(pile) seq_along(pile) - (length(pile) + 1) / 2)
  sign(place) * sqrt(abs(place) / max(place, 8))
}

draw_colour_key <- function(palette) {
  right <- graphics::grconvertX(1, "npc", "inches")
  x <- graphics::grconvertX(right + c(0.25, 0.35, 0.5), "inches")
  y <- graphics::grconvertY(seq(0.2, 0.8, length.out = length(palette) + 1), "npc")
  graphics::rect(x[1], y[-length(y)], x[2], y[-1], col = palette, border = palette, xpd = NA)
  graphics::text(mean(x[1:2]), range(y), c("low", "high"), pos = c(1, 3), cex = 0.8, xpd = NA)
  graphics::text(x[3], mean(y), "Predictor's value", srt = 90, cex = 0.8, xpd = NA)
}
