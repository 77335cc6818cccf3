expect_too_large <- function(code, arg) {
  pattern <- paste0("`", arg, "` is .* needs about [0-9,]+ bytes")
  testthat::expect_error(code, pattern, class = "espalier_error_memory")
}

test_that("more replicates than memory holds are refused at once, with the bytes", {
  x <- simulate_lingam(300, 20)
  for (fit in list(lingam_fit(x), lingam_fit(x, group = gl(2, 150)), lingam_var_fit(x, lags = 2))) {
    for (times in c(1e9, 1e12)) expect_too_large(lingam_bootstrap(fit, times), "times")
  }
})

test_that("every argument that multiplies memory heeds R's own limit too", {
  fit <- lingam_var_fit(simulate_lingam(500, 60), lags = 1, edges = "ols")
  boot <- lingam_bootstrap(fit, times = 1, seed = 1)
  ends <- fit$variables[boot$orders[c(1, 28)]]
  withr::defer(mem.maxVSize(Inf))
  skip_if(mem.maxVSize(1000) != 1000, "R already holds more than the limit")
  expect_too_large(lingam_bootstrap(fit, times = 1e4), "times")
  expect_too_large(lingam_effects(fit, max_lag = 1e4), "max_lag")
  expect_too_large(predict(fit, n_ahead = 1e6), "n_ahead")
  expect_too_large(lingam_paths(boot, ends[1], ends[2], max_paths = 1e9), "max_paths")
})
