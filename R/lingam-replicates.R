# Summaries of bootstrap replicates.

# `coefficients` and `orders` have a column for each replicate.
summarise_replicates <- function(frame, coefficients, orders, params, nthreads = NULL) {
  totals <- path_effects(frame, coefficients, orders, frame$extents[3] - 1L, nthreads)
  dim(totals) <- dim(coefficients)
  edges <- by_frequency(coefficients, params$threshold)
  effects <- by_frequency(totals, params$threshold)
  shares <- rowSums(abs(coefficients) > params$threshold) / ncol(coefficients)
  list(
    probabilities = lingam_as_coef(frame, shares),
    edges = cbind(lingam_entries(frame, edges), describe_draws(coefficients, edges, params)),
    effects = cbind(lingam_entries(frame, effects), describe_draws(totals, effects, params)),
    graphs = count_graphs(coefficients[edges, , drop = FALSE], params),
    replicates = array(coefficients, c(frame$extents, ncol(coefficients)), list(
      to = frame$variables, from = frame$variables, lag = seq_len(frame$extents[3]) - 1,
      group = frame$groups, replicate = NULL
    )),
    orders = orders
  )
}

# The rows of `draws` that are ever present, the most frequent first.
by_frequency <- function(draws, threshold) {
  counts <- rowSums(abs(draws) > threshold)
  order(-counts)[seq_len(sum(counts > 0))]
}

describe_draws <- function(draws, rows, params) {
  tail <- (1 - params$level) / 2
  columns <- c(probability = 0, positive = 0, negative = 0, effect = 0, lower = 0, upper = 0)
  described <- vapply(rows, function(row) {
    values <- sort.int(draws[row, ], method = "quick")
    signs <- c(sum(values > params$threshold), sum(values < -params$threshold))
    c(
      c(signs[1] + signs[2], signs) / length(values),
      sorted_quantiles(values[values != 0], 0.5), sorted_quantiles(values, c(tail, 1 - tail))
    )
  }, columns)
  as.data.frame(t(described))
}

# As quantile() gives them, without its sorting and checking, which would take most of the time.
sorted_quantiles <- function(sorted, probabilities) {
  position <- 1 + (length(sorted) - 1) * probabilities
  below <- sorted[floor(position)]
  below + (position - floor(position)) * (sorted[ceiling(position)] - below)
}

count_graphs <- function(draws, params) {
  edges <- lapply(seq_len(ncol(draws)), function(k) which(abs(draws[, k]) > params$threshold))
  keys <- vapply(seq_along(edges), function(k) {
    paste(c(edges[[k]], if (params$signed) draws[edges[[k]], k] > 0), collapse = " ")
  }, "")
  counts <- tabulate(match(keys, keys), length(keys))
  distinct <- order(-counts)[seq_len(sum(counts > 0))]
  list2DF(list(
    count = counts[distinct], probability = counts[distinct] / length(keys), edges = edges[distinct]
  ))
}
