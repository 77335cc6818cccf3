# Series whose errors have mean 1.
set.seed(1)
x <- cbind(a = c(stats::filter(rexp(2000), 0.5, "recursive")), b = rexp(2000))
x[, "b"] <- x[, "b"] + x[, "a"]
lagged <- embed(x, 2)

test_on_devices("with no intercept, the kept edges are least squares about zero", function(device) {
  for (edges in c("adaptive_lasso", "ols")) {
    fit <- lingam_var_fit(x, lags = 1, intercept = FALSE, edges = edges, device = device)
    slopes <- do.call(cbind, coef(fit))
    centred <- do.call(cbind, coef(lingam_var_fit(x, lags = 1, edges = edges)))
    expect_identical(slopes != 0, centred != 0)
    for (i in 1:2) {
      kept <- slopes[i, ] != 0
      expect_within(slopes[i, kept], coef(lm(lagged[, i] ~ 0 + lagged[, kept])))
    }
    expect_identical(fit$intercept, c(a = 0, b = 0))
    expect_within(predict(fit), solve(diag(2) - slopes[, 1:2], slopes[, 3:4] %*% x[2000, ]))
  }
})

test_that("so are the edges without pruning, and the effects by regression", {
  for (lags in 0:1) {
    fit <- function(...) lingam_var_fit(x, lags, intercept = FALSE, edges = "ols", ...)
    expect_within(unlist(coef(fit(prune = FALSE))), unlist(coef(fit())))
  }
  effects <- lingam_effects(lingam_var_fit(x, 1, intercept = FALSE), "regression", max_lag = 0)
  expect_within(effects$effect, coef(lm(lagged[, 2] ~ 0 + lagged[, c(1, 3)]))[1])
})

test_on_devices("a replicate starts at the means, and has no intercept either", function(device) {
  fit <- lingam_var_fit(x, lags = 1, intercept = FALSE)
  slopes <- fit$var_coefficients[[1]]
  series <- (lagged[, 1:2] - lagged[, 3:4] %*% t(slopes))[drawn_rows(5, 2, 1999, count = 2000), ]
  series[1, ] <- series[1, ] + colMeans(lagged[, 1:2])
  for (t in 2:2000) series[t, ] <- series[t, ] + slopes %*% series[t - 1, ]
  boot <- lingam_bootstrap(fit, times = 2, seed = 5, device = device)
  refit <- lingam_var_fit(series, lags = 1, intercept = FALSE)
  expect_graph(c(boot$replicates[, , , 1, 2]), unlist(coef(refit)))
})
