# An R loss gives only its derivatives. Its value, less that at the start, is the integral of the
# gradient along the path that the links take. Boosting's steps are short enough for trapezoids.

# A function of a fold's held-out rows that gives its metrics, to be called on each round in turn.
path_metrics <- function(job, params) {
  outcome <- job$outcome
  first <- train_trees(
    job$binned, outcome, job$weights, replace(params, "nrounds", 1L), job$device, job$nthreads,
    verbose = 0L
  )
  start <- binned_links(first, job$binned$codes, outcome$offset, job$device, job$nthreads, 0L)
  function(held) {
    links <- user_links(start, outcome, rows_in_play(fold_weights(job, held)))
    read_metrics(path_loss(outcome$loss, links), outcome)
  }
}

path_loss <- function(loss, links) {
  gradient_at <- function(at, y) check_derivatives(loss(at, y), length(at))[seq_along(at)]
  gradient <- NULL
  losses <- 0
  function(link, y, weights) {
    before <- if (is.null(gradient)) gradient_at(links, y) else gradient
    gradient <<- gradient_at(link, y)
    losses <<- losses + (before + gradient) / 2 * as.vector(link - links)
    links <<- link
    exact_mean(losses, rep_len(weights, length(losses)))
  }
}

# By way of the core's mean absolute error, whose sums are the same on every platform.
exact_mean <- function(values, weights) {
  zeros <- list(y = numeric(length(values)), objective = new_objective("squared", 1L, list()))
  mae <- list(kind = "mae", cutoff = 0L, maximise = FALSE)
  mean_size <- function(part) metric_value(mae, part, zeros, weights, nthreads = 1)
  mean_size(pmax(values, 0)) - mean_size(pmin(values, 0))
}
