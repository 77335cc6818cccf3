#' Draw a causal graph
#'
#' Draws the graph in layers, with causes above their effects. Positive effects are blue and
#' negative ones orange. A fit's edges are labelled with their coefficients. A bootstrap's edges are
#' as wide as they are frequent, and labelled with their probabilities.
#'
#' @param x A fit of [lingam_fit()] or [lingam_var_fit()], or a result of [lingam_bootstrap()].
#' @param threshold Edges whose coefficients are no larger than this are left out.
#' @param min_probability Edges that are less frequent than this are left out.
#' @param group The name of the group to draw. The default is the first.
#' @param labels Whether to label the edges.
#' @param main A title.
#' @param cex The size of the text. It shrinks further if the graph would not fit.
#' @param ... Must be empty.
#' @return Invisibly, a data frame of each drawn node's `name`, its `layer`, and the `x`, `y`,
#'   `width` and `height` of its box in the plot's coordinates.
#' @examples
#' set.seed(1)
#' rain <- runif(500)
#' flow <- 3 * rain + runif(500)
#' level <- flow + 6 * rain + runif(500)
#' fit <- lingam_fit(data.frame(flow, level, rain))
#' plot(fit)
#' plot(lingam_bootstrap(fit, times = 100, seed = 1))
#' @export
plot.espalier_lingam <- function(x, threshold = 0, group = NULL, labels = TRUE, main = NULL,
                                 cex = 1, ...) {
  check_dots_empty(..., .known = names(formals()))
  edges <- as.data.frame(x)
  edges$label <- formatC(edges$effect, digits = 3, format = "g", width = 1)
  edges$width <- rep(1.4, nrow(edges))
  edges <- edges[abs(edges$effect) > check_number(threshold, "threshold", min = 0), ]
  plot_edges(edges, lingam_frame(x), x$order, group, labels, main, cex)
}

#' @rdname plot.espalier_lingam
#' @export
plot.espalier_lingam_bootstrap <- function(x, min_probability = 0.25, group = NULL, labels = TRUE,
                                           main = NULL, cex = 1, ...) {
  check_dots_empty(..., .known = names(formals()))
  edges <- check_bootstrap(x, "x")$edges
  edges$label <- sprintf("%.0f%%", 100 * edges$probability)
  edges$width <- 3.2 * edges$probability
  least <- check_number(min_probability, "min_probability", min = 0, max = 1)
  usual_order <- order(rowSums(apply(x$orders, 2, order)))
  plot_edges(edges[edges$probability >= least, ], x$frame, usual_order, group, labels, main, cex)
}

most_drawn_edges <- 500

plot_edges <- function(edges, frame, order, group, labels, main, cex) {
  if (!is.null(frame$groups)) {
    group <- check_choice(if (is.null(group)) frame$groups[1] else group, "group", frame$groups)
    edges <- edges[edges$group == group, ]
    main <- if (is.null(main)) group else main
  } else if (!is.null(group)) {
    abort("{.arg group} applies only to a fit with groups.")
  }
  if (nrow(edges) > most_drawn_edges) {
    abort("{nrow(edges)} edges are too many to draw. Leave some out, to reach {most_drawn_edges}.")
  }
  if (!check_flag(labels, "labels")) {
    edges$label <- NULL
  }
  # Nodes are numbered as in lagged_names(), and then again from the earliest to the last.
  p <- length(order)
  lags <- frame$extents[3] - 1
  from <- match(edges$from, frame$variables) + if (frame$timed) p * edges$lag else 0
  nodes <- intersect(outer(order, p * lags:0, "+"), c(seq_len(p), from))
  edges$from <- match(from, nodes)
  edges$to <- match(match(edges$to, frame$variables), nodes)
  names <- lagged_names(frame$variables, lags)[nodes]
  invisible(draw_graph(names, nodes > p, edges, main, check_number(cex, "cex", above = 0)))
}
