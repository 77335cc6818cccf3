x <- as.matrix(read_case_table("06_var_lag_selection"))
fit <- lingam_var_fit(x)

test_that("with an intercept, the series' level changes nothing else", {
  raised <- lingam_var_fit(x + 10)
  expect_identical(raised$lags, 2L)
  expect_graph(unlist(coef(raised)), unlist(coef(fit)))
  expect_within(predict(raised, n_ahead = 5), predict(fit, n_ahead = 5) + 10)
  expect_within(residuals(raised), residuals(fit))
  replicates <- function(fit) lingam_bootstrap(fit, times = 3, seed = 1)$replicates
  expect_graph(replicates(raised), replicates(fit))
})

test_that("every number of lags is judged on the same rows", {
  lagged <- embed(x, 4)
  n <- nrow(lagged)
  for (intercept in c(FALSE, TRUE)) {
    log_det <- vapply(0:3, function(lags) {
      design <- cbind(lagged[, 5 + seq_len(5 * lags), drop = FALSE], if (intercept) 1)
      c(determinant(crossprod(qr.resid(qr(design), lagged[, 1:5])) / n)$modulus)
    }, 0)
    k <- 5 * 0:3 + intercept
    penalties <- list(
      aic = 10 * k / n, bic = log(n) * 5 * k / n, hqic = 10 * log(log(n)) * k / n,
      fpe = 5 * log((n + k) / (n - k))
    )
    for (criterion in names(penalties)) {
      judged <- lingam_var_fit(x, max_lags = 3, criterion = criterion, intercept = intercept)
      expect_within(judged$criteria, log_det + penalties[[criterion]], 1e-11)
    }
  }
})

test_on_devices("a long series, measured in segments, gives lm()'s coefficients", function(device) {
  set.seed(1)
  # The level drifts, and the last column is constant through the first segment.
  long <- cbind(
    cumsum(runif(9000, -1, 1)) + 1e4, stats::filter(runif(9000), 0.5, "recursive"),
    c(numeric(5000), runif(4000))
  )
  lagged <- embed(long, 3)
  expected <- t(coef(lm(lagged[, 1:3] ~ lagged[, -(1:3)]))[-1, ])
  for (unit in c(1, 1e200, 1e-200)) {
    found <- despite_data(lingam_var_fit(long * unit, lags = 2, device = device))
    expect_within(unlist(found$var_coefficients), expected, 1e-10)
  }
  by_default <- despite_data(lingam_var_fit(long * unit, lags = 2))
  expect_identical(without_device(found), without_device(by_default))
  with_column <- function(values) lingam_var_fit(cbind(long, bad = values), 2, device = device)
  expect_refused(with_column(rep(c(0.3, 0.1 + 0.2), each = 4500)), "`bad` is constant")
  expect_refused(with_column(replace(runif(9000), 8999, NA)), "`bad` has a missing")
})

test_that("a fit owes nothing to the fits and bootstraps before it", {
  lingam_bootstrap(lingam_var_fit(x[1500:1, ]), times = 1)
  expect_identical(lingam_var_fit(x), fit)
})

test_that("a series with no memory gets no lags, and DirectLiNGAM's graph", {
  rows <- three_variables(1000)
  plain <- lingam_var_fit(rows)
  expect_identical(plain$lags, 0L)
  expect_identical(plain$lag_adjacency, list())
  expect_graph(plain$adjacency, lingam_fit(rows)$adjacency)
  expect_within(predict(plain), colMeans(rows))
})

test_on_devices("each replicate estimates its own autoregression", function(device) {
  unpruned <- lingam_var_fit(x, lags = 2, prune = FALSE, intercept = FALSE)
  boot <- lingam_bootstrap(unpruned, times = 2, seed = 5, device = device)
  slopes <- do.call(cbind, unpruned$var_coefficients)
  lagged <- embed(x, 3)
  series <- (lagged[, 1:5] - lagged[, -(1:5)] %*% t(slopes))[drawn_rows(5, 2, 1498, count = 1500), ]
  for (t in 3:1500) series[t, ] <- series[t, ] + slopes %*% c(series[t - 1, ], series[t - 2, ])
  refit <- lingam_var_fit(series, lags = 2, prune = FALSE, intercept = FALSE)
  expect_graph(c(boot$replicates[, , , 1, 2]), unlist(coef(refit)))
  expect_gt(max(abs(refit$var_coefficients[[1]] - unpruned$var_coefficients[[1]])), 0.01)
})

test_that("pruning respects the prior", {
  expect_true(fit$adjacency["x2", "x1"] != 0)
  prior <- lingam_prior(x, no_paths = list(c("x1", "x2"), c("x2", "x1")))
  barred <- lingam_var_fit(x, lags = 2, prior = prior)$adjacency
  expect_identical(c(barred["x2", "x1"], barred["x1", "x2"]), c(0, 0))
})

test_that("lagged total effects include the paths through earlier times", {
  b <- coef(fit)
  responses <- list(solve(diag(5) - b$lag0))
  responses[[2]] <- responses[[1]] %*% b$lag1 %*% responses[[1]]
  for (k in 3:4) {
    carried <- b$lag1 %*% responses[[k - 1]] + b$lag2 %*% responses[[k - 2]]
    responses[[k]] <- responses[[1]] %*% carried
  }
  effects <- lingam_effects(fit, max_lag = 3)
  for (lag in 1:3) {
    expect_within(effect_matrix(effects[effects$lag == lag, ], colnames(x)), responses[[lag + 1]])
  }
  boot <- lingam_bootstrap(fit, times = 1, seed = 1)
  total <- subset(boot$effects, from == "x4" & to == "x3" & lag == 2)$effect
  expect_within(sum(lingam_paths(boot, "x4", "x3", lag = 2)$effect), total)
})

test_that("a lagged regression drops the rows that have no past", {
  lagged <- embed(x, 4)
  parents <- 5 + which(do.call(cbind, coef(fit))["x2", ] != 0)
  expected <- coef(lm(lagged[, 1:5] ~ lagged[, c(7, parents)]))[2, ]
  effects <- lingam_effects(fit, "regression")
  expect_within(effect_matrix(effects[effects$lag == 1, ], colnames(x))[, "x2"], expected)
})

test_that("forecasts follow the fitted equations, and continue a time series", {
  b <- coef(fit)
  step <- function(last, before) {
    drop(solve(diag(5) - b$lag0, fit$intercept + b$lag1 %*% last + b$lag2 %*% before))
  }
  first <- step(x[1500, ], x[1499, ])
  expect_within(predict(fit, n_ahead = 2), rbind(first, step(first, x[1500, ])))
  newdata <- data.frame(note = "unused", x[1:9, 5:1])
  expect_within(predict(fit, newdata), step(x[9, ], x[8, ]))

  monthly <- lingam_var_fit(ts(x, start = 1900, frequency = 12), lags = 2, prune = FALSE)
  expect_equal(tsp(predict(monthly, n_ahead = 13)), c(2025, 2026, 12))
  expect_equal(start(residuals(monthly)), c(1900, 3))
  lagged <- embed(x, 3)
  least_squares <- c(1, x[1500, ], x[1499, ]) %*% coef(lm(lagged[, 1:5] ~ lagged[, -(1:5)]))
  expect_within(predict(monthly), least_squares)
})

test_that("series and arguments that cannot be used are named", {
  expect_refused(lingam_var_fit(x, lags = 1, max_lags = 2), "not both")
  expect_refused(lingam_var_fit(x[1:17, ], lags = 2), "allow at most 1")
  expect_identical(lingam_var_fit(x[1:18, ], lags = 2)$lags, 2L)
  expect_refused(lingam_var_fit(x, criterion = "BIC"), "`criterion` must be one of")
  expect_refused(lingam_var_fit(cbind(x, time = 1:1500)), "`time` at lag 1 is collinear")
  expect_refused(lingam_var_fit(replace(x, 1, NA), lags = 1), "`x1` has a missing")
  expect_refused(predict(fit, x[, 1:4]), "no column `x5`")
  expect_refused(predict(fit, x[1, , drop = FALSE]), "at least 2 rows")
  expect_refused(predict(fit, replace(x, 1500, NA)), "`x1` has a missing")
  expect_refused(lingam_effects(lingam_fit(x), max_lag = 1), "only to a time series")
})
