# The arguments that keep a tree from fitting what it finds by chance.

test_that("max_thresholds tries evenly spaced thresholds, from a start that differs by tree", {
  x <- data.frame(a = 1:129)
  fit <- gbt_fit(
    x, as.double(x$a > 70),
    nrounds = 200, learning_rate = 1e-6, max_depth = 1, max_thresholds = 8, seed = 1
  )
  thresholds <- floor(stats::na.omit(gbt_trees(fit)$threshold))
  # With 128 thresholds the step is 16, so one of those tried is within 8 of the best.
  expect_lte(max(abs(thresholds - 70)), 8)
  expect_setequal(thresholds %% 16, 0:15)
})

test_that("max_thresholds leaves a column with few values alone", {
  x <- mtcars[c("cyl", "gear", "carb", "am")]
  trees <- function(...) gbt_trees(gbt_fit(x, mtcars$mpg, nrounds = 5, seed = 1, ...))
  expect_identical(trees(max_thresholds = 5), trees())
  expect_false(identical(trees(max_thresholds = 1), trees()))
})

test_that("cat_penalty keeps deep nodes from singling out rows by a factor of many levels", {
  withr::local_seed(1)
  x <- data.frame(a = runif(600), b = runif(600), noise = factor(sample(300, 600, TRUE)))
  y <- sin(6 * x$a) + x$b + rnorm(600, sd = 0.2)
  fit <- gbt_fit(x, y, nrounds = 100, cat_l2 = 2, min_data_per_group = 1, cat_penalty = 0.7)
  expect_lt(mean(stats::na.omit(gbt_trees(fit)$feature) == "noise"), 0.03)
})

test_that("cat_penalty bars a factor of noise and admits one that matters, on any scale", {
  withr::local_seed(1)
  rows <- 5000
  x <- data.frame(
    a = rnorm(rows), noise = factor(sample(200, rows, TRUE)), real = factor(sample(200, rows, TRUE))
  )
  y <- 0.3 * x$a + rnorm(200)[x$real] + rnorm(rows)
  gains <- function(y, ...) {
    trees <- gbt_trees(gbt_fit(x, y, nrounds = 30, max_depth = 2, learning_rate = 0.5, ...))
    vapply(split(trees$gain, factor(trees$feature, names(x))), sum, 0)
  }
  free <- gains(y, cat_penalty = 0)
  expect_gt(free[["noise"]], free[["a"]])
  for (scale in c(1e-9, 1, 1e9)) {
    charged <- gains(y * scale, cat_penalty = 1)
    expect_lt(charged[["noise"]], 0.2 * charged[["a"]])
    expect_gt(charged[["real"]], 3 * charged[["a"]])
  }
})

test_that("giving nrounds keeps the guard against a factor of noise", {
  withr::local_seed(1)
  x <- data.frame(a = rnorm(20000), noise = factor(c(replicate(20, sample(1000)))))
  y <- 0.5 * x$a + rnorm(20000)
  train <- 1:10000
  fit_on <- function(x) gbt_fit(x[train, , drop = FALSE], y[train], nrounds = 100)
  error <- function(fit) sqrt(mean((predict(fit, x[-train, ]) - y[-train])^2))
  fit <- fit_on(x)
  expect_lt(error(fit), 1.01 * error(fit_on(x["a"])))
  expect_identical(gbt_importance(fit)$feature[1], "a")
})
