wave <- function(rows) {
  withr::local_seed(1)
  x <- data.frame(a = runif(rows), b = sample(letters[1:8], rows, replace = TRUE))
  list(x = x, y = sin(6 * x$a) + (x$b < "d") + rnorm(rows, sd = 0.1), nrounds = 10, seed = 1)
}

test_on_devices("with default penalties, the scale of weights does not matter", function(device) {
  case <- wave(500)
  expected <- fit_model(case, device)$links
  for (weight in c(1e-6, 1e7, 1e-100, 1e100)) {
    expect_equal(fit_model(c(case, list(weights = rep(weight, 500))), device)$links, expected)
  }
})

test_on_devices("a whole weight stands for that many rows", function(device) {
  case <- c(wave(100), reg_lambda = 1, min_child_weight = 1, cat_smooth = 1, cat_l2 = 1)
  case$min_data_per_group <- 1
  times <- rep_len(1:3, 100)
  rows <- rep(1:100, times)
  repeated <- replace(case, c("x", "y"), list(case$x[rows, ], case$y[rows]))
  weighted <- fit_model(c(case, list(weights = times)), device)
  expect_equal(weighted$links[rows], fit_model(repeated, device)$links)
})

test_on_devices("rows of weight zero have no influence", function(device) {
  case <- c(wave(400), max_bin = 16, min_data_in_leaf = 5)
  ignored <- data.frame(a = c(-5, 9, NA), b = c("A", "z", NA))
  fit <- do.call(gbt_fit, replace(case, c("x", "y", "weights", "device"), list(
    rbind(ignored, case$x), c(1e300, -4, 0, case$y), rep(0:1, c(3, 400)), device
  )))
  expect_same_model(model_of(fit, case$x), fit_model(case))
})

test_on_devices("one heavy row does not spoil the fit of the others", function(device) {
  case <- replace(wave(5000), "nrounds", 40)
  error <- function(heavy) {
    links <- fit_model(c(case, list(weights = c(heavy, rep(1, 4999)))), device)$links
    sqrt(mean((links - case$y)[-1]^2))
  }
  usual <- error(1)
  expect_lt(error(1e3), 1.1 * usual)
  expect_lt(expect_no_warning(error(1e6)), 1.1 * usual)
  expect_warning(error(1e15), "`weights`", class = "espalier_warning_precision")
})

test_on_devices("min_data_in_leaf counts rows, not weight", function(device) {
  case <- c(wave(500), list(weights = rep(c(1e4, 1), c(5, 495)), min_data_in_leaf = 30))
  expect_identical(min(fit_model(case, device)$trees$rows), 30L)
})
