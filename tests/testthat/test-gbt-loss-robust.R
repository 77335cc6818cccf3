skewed <- function(rows, seed = 4) {
  withr::local_seed(seed)
  data <- data.frame(a = runif(rows), b = runif(rows), w = rpois(rows, 2))
  cbind(data, y = 3 * data$a + (1 + data$b) * rt(rows, 2), o = rnorm(rows))
}

# One tree at full rate; `best` is a function of residuals and whole weights.
expect_refitted <- function(data, best, ...) {
  fit <- gbt_fit(
    y ~ a + b + offset(o), data,
    weights = data$w, nrounds = 1, learning_rate = 1, max_depth = 3, ...
  )
  links <- as.matrix(predict(fit, data, "link")) - data$o
  leaves <- matrix(predict(fit, data, "leaf"), nrow(data))
  for (k in seq_len(ncol(links))) {
    best_of <- function(rows) best(rep((data$y - data$o)[rows], data$w[rows]), k)
    expect_equal(fit$base_link[k], best_of(TRUE), tolerance = 1e-10)
    expected <- tapply(seq_len(nrow(data)), leaves[, k], best_of)
    expect_gt(length(expected), 2)
    expect_equal(links[, k], as.vector(expected[as.character(leaves[, k])]), tolerance = 1e-10)
  }
}

test_on_devices("leaves hold the weighted medians and quantiles of their rows", function(device) {
  alpha <- c(0.07, 0.25, 0.9)
  # The sizes lead to each width of digit.
  for (data in list(skewed(60), transform(skewed(400), y = round(y), o = 0), skewed(4500))) {
    expect_refitted(data, function(r, k) median(r), objective = "absolute", device = device)
    expect_refitted(
      data, function(r, k) quantile(r, alpha[k], type = 2, names = FALSE),
      objective = "quantile", quantile_alpha = alpha, subsample = 0.7, seed = 1, device = device
    )
  }
})

test_on_devices("leaves have the least Huber loss", function(device) {
  for (slope in c(0.3, 2, 1e9)) {
    best <- function(r, k) {
      pull <- function(at) sum(pmin(pmax(at - r, -slope), slope))
      if (pull(median(r)) == 0) median(r) else uniroot(pull, range(r), tol = 1e-14)$root
    }
    data <- transform(skewed(500), w = 1 + w)
    expect_refitted(data, best, objective = "huber", huber_slope = slope, device = device)
  }
})

test_that("the scale of the outcome and of the weights does not matter", {
  data <- skewed(200)
  predict_with <- function(scale, weight) {
    fit <- gbt_fit(
      data[1:2], scale * data$y,
      weights = rep(weight, 200), objective = "absolute", nrounds = 1, max_depth = 2
    )
    predict(fit, data) / scale
  }
  expect_equal(predict_with(1e-12, 0.1), predict_with(1, 1))
  expect_equal(predict_with(1e12, 3e7), predict_with(1, 1))
})

test_on_devices("quantiles never cross, and cover their share", function(device) {
  data <- skewed(300)
  alpha <- c(0.4, 0.5, 0.6)
  fit <- gbt_fit(
    y ~ a + b, data,
    objective = "quantile", quantile_alpha = alpha, nrounds = 6, learning_rate = 0.5,
    max_depth = 3, eval_set = data, device = device
  )
  new <- skewed(2000, seed = 5)
  links <- predict(fit, new, "link", device = device)
  quantiles <- predict(fit, new, device = device)
  expect_gt(sum(apply(links, 1, is.unsorted)), 0)
  expect_identical(colnames(quantiles), c("40%", "50%", "60%"))
  expect_identical(unname(quantiles), t(apply(unname(links), 1, sort)))
  expect_lt(max(abs(colMeans(new$y <= quantiles) - alpha)), 0.07)
  errors <- t(data$y - predict(fit, data))
  expect_equal(fit$history$deviance[6], mean(errors * (alpha - (errors < 0))))
})

test_on_devices("the deviances are the mean losses, and steps keep their limit", function(device) {
  data <- skewed(200)
  fit_with <- function(...) {
    gbt_fit(y ~ a + b, data, nrounds = 1, eval_metric = "deviance", device = device, ...)
  }
  fit <- fit_with(objective = "huber", huber_slope = 2)
  size <- abs(predict(fit, data) - data$y)
  expect_equal(fit$history$deviance, mean(ifelse(size < 2, size^2 / 2, 2 * size - 2)))
  fit <- fit_with(objective = "absolute", max_delta_step = 0.5)
  expect_equal(fit$history$deviance, mean(abs(predict(fit, data) - data$y)))
  expect_equal(range(gbt_trees(fit)$value), c(-0.05, 0.05))
})

test_that("quantiles out of range or order are refused", {
  fit_with <- function(...) gbt_fit(y ~ a, skewed(20), nrounds = 1, ...)
  for (alpha in list(0, c(0.5, 1), NA_real_, "0.5", numeric(), c(0.9, 0.1), c(0.5, 0.5))) {
    expect_refusal(fit_with(objective = "quantile", quantile_alpha = alpha), "alpha` must")
  }
  expect_refusal(fit_with(quantile_alpha = 0.9), "has no effect without")
})
