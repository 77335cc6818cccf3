# Outcomes on which boosting is known to stop learning: tiny hessians, and ties.

test_on_devices("rates weighted by exposure give the fit of counts, in any unit", function(device) {
  withr::local_seed(1)
  x <- data.frame(risky = runif(20000) < 0.5, noise = runif(20000))
  exposure <- runif(20000, 5e3, 2e4)
  claims <- rpois(20000, exposure * 1e-5 * ifelse(x$risky, 3, 1))
  fit_with <- function(y, ...) {
    gbt_fit(x, y, objective = "poisson", nrounds = 40, max_depth = 2, device = device, ...)
  }
  # The rows' weights place the cut points, so the comparison keeps to a column with few values.
  x$noise <- round(x$noise, 1)
  expected <- predict(fit_with(claims, offset = log(exposure)), x, offset = numeric(20000))
  expect_equal(mean(expected[x$risky]) / mean(expected[!x$risky]), 3, tolerance = 0.1)
  for (unit in c(1, 1e-4, 1e6)) {
    rates <- fit_with(claims / (exposure * unit), weights = exposure * unit)
    expect_equal(predict(rates, x) * unit / expected, rep(1, 20000), tolerance = 1e-8)
  }
})

test_that("the outcome's unit does not matter under a log link, with or without nrounds", {
  withr::local_seed(2)
  x <- data.frame(a = runif(300), f = factor(sample(9, 300, TRUE)))
  amount <- rpois(300, 2 * x$a) * rgamma(300, 2)
  for (objective in c("poisson", "tweedie")) {
    for (nrounds in list(20, NULL)) {
      fitted <- function(unit) {
        fit <- gbt_fit(x, amount * unit, objective = objective, nrounds = nrounds, seed = 1)
        predict(fit, x) / unit
      }
      for (unit in c(1e-8, 1e5)) expect_equal(fitted(unit), fitted(1), tolerance = 1e-6)
    }
  }
})

test_that("tiny proportions, and an R loss with tiny hessians, are fitted", {
  x <- data.frame(risky = rep(c(FALSE, TRUE), 100))
  rate <- ifelse(x$risky, 3e-6, 1e-6)
  poisson <- function(link, y) list(exp(link) - y, exp(link))
  for (objective in list("logistic", poisson)) {
    links <- predict(gbt_fit(x, rate, objective = objective, nrounds = 100), x, "link")
    expect_equal(links, log(rate), tolerance = 1e-4)
  }
})

test_on_devices("each group of tied counts reaches its own quantile", function(device) {
  x <- data.frame(g = factor(rep(1:6, each = 1000)))
  y <- qpois(rep(ppoints(1000), 6), as.integer(x$g) / 2)
  error_of <- function(alpha, ...) {
    fit <- gbt_fit(x, y, nrounds = 500, device = device, ...)
    max(abs(predict(fit, x) - qpois(alpha, as.integer(x$g) / 2)))
  }
  for (alpha in c(0.9, 0.7, 0.5)) {
    expect_lt(error_of(alpha, objective = "quantile", quantile_alpha = alpha), 1e-3)
  }
  expect_lt(error_of(0.5, objective = "absolute"), 1e-3)
})

test_that("a light class among heavy rows is fitted", {
  cells <- data.frame(g = c(0, 0, 1, 1), y = c(FALSE, TRUE), w = c(900, 100, 700, 300))
  fit <- gbt_fit(y ~ g, cells, weights = w, nrounds = 300)
  expect_lt(max(abs(predict(fit, cells) - c(0.1, 0.1, 0.3, 0.3))), 0.015)

  y <- factor(rep(c("a", "b", "rare"), each = 400))
  x <- data.frame(g = c(rep(0:1, 400), rep(0:1, c(100, 300))))
  weights <- ifelse(y == "rare", 1, 5000)
  rare <- function(y) {
    p <- predict(gbt_fit(x, y, weights = weights, nrounds = 200), data.frame(g = 0:1))
    if (is.matrix(p)) p[, "rare"] else p
  }
  for (p in list(rare(y), rare(y == "rare"))) expect_equal(p[2] / p[1], 3, tolerance = 0.01)
  times <- structure(cbind(time = 2 - (y == "rare"), status = y == "rare"), type = "right")
  hazards <- rare(structure(times, class = "Surv"))
  expect_equal(hazards[2] / hazards[1], 3, tolerance = 0.01)
})

test_that("one odd outcome does not move the default penalties", {
  withr::local_seed(3)
  x <- data.frame(a = rnorm(500))
  penalty <- function(y, loss) gbt_fit(x, y, objective = loss, nrounds = 1)$params$reg_lambda
  counts <- rpois(500, 0.5)
  for (odd in c(1, 1e-17, 0.001, 0.999)) {
    expect_identical(penalty(replace(counts, 1, odd), "poisson"), 1)
    expect_identical(penalty(replace(pmin(counts, 1), 1, odd), "logistic"), 1)
  }
  expect_identical(penalty(counts + rpois(500, 3), "poisson"), 1)
})
