# Boosts to convergence on one factor, which leaves the model that a linear fit on it gives.
fit_levels <- function(formula, data, ..., nrounds = 25) {
  gbt_fit(
    formula, data, ...,
    nrounds = nrounds, learning_rate = 1, max_depth = 2, reg_lambda = 0, min_child_weight = 0
  )
}

# An R loss from central differences of `value(link)`, which gives each row's loss.
numerical_loss <- function(value, step = 1e-3) {
  function(link, y) {
    at <- lapply(-2:2, function(k) value(link + k * step))
    list(
      gradient = (at[[1]] - 8 * at[[2]] + 8 * at[[4]] - at[[5]]) / (12 * step),
      hessian = pmax(0, (16 * (at[[2]] + at[[4]]) - at[[1]] - 30 * at[[3]] - at[[5]]) / 12 / step^2)
    )
  }
}

# The first two trees of a built-in loss, given by `settings`, are those of the R function `loss`.
expect_derivatives <- function(x, y, settings, loss, ..., tolerance = 1e-6) {
  shared <- list(x, y, nrounds = 2, max_depth = 2, learning_rate = 0.5, max_delta_step = 0, ...)
  own <- do.call(gbt_fit, c(shared, settings))
  shared <- utils::modifyList(
    shared, own$params[c("reg_lambda", "min_child_weight", "cat_smooth", "cat_l2")]
  )
  user <- do.call(gbt_fit, c(shared, objective = loss, base_score = own$base_link))
  testthat::expect_gt(count_splits(gbt_trees(own)), 2)
  testthat::expect_equal(gbt_trees(own), gbt_trees(user), tolerance = tolerance)
}

# An outcome that rises with `signal`, and the arguments of gbt_fit() for it, under every loss.
loss_cases <- function(signal) {
  rows <- length(signal)
  times <- ceiling(10 * exp(signal)) / 10
  seen <- replace(runif(rows) < 0.7, 1, TRUE)
  surv <- function(columns, type) structure(columns, type = type, class = "Surv")
  right <- surv(cbind(time = times, status = seen), "right")
  interval <- cbind(times, 2 * times, replace(sample(0:3, rows, TRUE), 1, 1))
  list(
    squared = list(y = signal),
    absolute = list(y = round(signal, 1), objective = "absolute"),
    huber = list(y = signal, objective = "huber", huber_slope = 0.3),
    quantile = list(y = signal, objective = "quantile", quantile_alpha = c(0.2, 0.5, 0.55)),
    logistic = list(y = signal > 0),
    softmax = list(y = cut(signal, c(-Inf, -1, 1, Inf))),
    poisson = list(y = rpois(rows, exp(signal)), objective = "poisson"),
    gamma = list(y = exp(signal), objective = "gamma"),
    tweedie = list(y = times * seen, objective = "tweedie", tweedie_variance_power = 1.3),
    cox = list(y = right),
    aft = list(
      y = surv(interval, "interval"), aft_loss_distribution_scale = 0.7,
      aft_loss_distribution = sample(c("normal", "logistic", "extreme"), 1)
    ),
    lambdarank = list(
      y = pmin(4, pmax(0, round(signal + 1))), query = sample.int(2 + rows %/% 40, rows, TRUE),
      lambdarank_truncation_level = sample(c(3, 30), 1)
    ),
    user = list(y = signal, objective = function(link, y) list(tanh(link - y), 1))
  )
}
