test_that("the loss follows from the outcome, and classes keep their labels", {
  am <- mtcars$am
  outcomes <- list(am == 1, c("b", "a")[am + 1], factor(am, 1:0), ordered(mtcars$gear, 5:3))
  for (y in outcomes) {
    fit <- gbt_fit(mtcars[c("am", "gear")], y, nrounds = 20)
    expect_identical(fit$params$objective, if (is.ordered(y)) "softmax" else "logistic")
    expect_identical(predict(fit, mtcars, "class"), as.factor(y))
  }
  expect_identical(gbt_fit(addNA(am) ~ wt, mtcars, nrounds = 1)$classes, c("0", "1"))
  expect_identical(gbt_fit(am ~ wt, mtcars, nrounds = 1)$params$objective, "squared")
  for (objective in c("logistic", "softmax")) {
    fit <- gbt_fit(mtcars["am"], am, objective = objective, nrounds = 20)
    expect_identical(predict(fit, mtcars, "class"), factor(am))
  }
})

test_that("responses are the inverse links", {
  fit <- gbt_fit(factor(am) ~ wt, mtcars, nrounds = 5)
  expect_equal(predict(fit, mtcars), plogis(predict(fit, mtcars, "link")), tolerance = 1e-14)
  fit <- gbt_fit(Species ~ ., iris, nrounds = 5)
  odds <- exp(predict(fit, iris, "link"))
  expect_equal(predict(fit, iris), odds / rowSums(odds), tolerance = 1e-14)
})

test_that("the first rounds of a fit are the shorter fit, and none is the base score", {
  fit <- function(...) gbt_fit(Species ~ ., iris[1:120, ], subsample = 0.7, seed = 1, ...)
  expect_identical(predict(fit(nrounds = 9), iris, nrounds = 4), predict(fit(nrounds = 4), iris))
  expect_equal(c(predict(fit(nrounds = 1), iris[1, ], nrounds = 0)), c(50, 50, 20) / 120)
  given <- c(0.2, 0.3, 0.5)
  expect_equal(c(predict(fit(nrounds = 1, base_score = given), iris[1, ], nrounds = 0)), given)
})

test_on_devices("results keep their shape for no rows, one row, an empty class", function(device) {
  fit <- gbt_fit(Species ~ ., iris[51:150, ], nrounds = 5, device = device)
  numbers <- gbt_fit(Sepal.Length ~ ., iris, nrounds = 5, device = device)
  for (rows in list(integer(), 150)) {
    expected <- predict(fit, iris)[rows, , drop = FALSE]
    expect_identical(predict(fit, iris[rows, ], device = device), expected)
    expect_identical(predict(fit, iris[rows, ], "class", device = device), iris$Species[rows])
    expect_identical(predict(numbers, iris[rows, ], device = device), predict(numbers, iris)[rows])
  }
  expect_identical(colnames(expected), levels(iris$Species))
  expect_lt(max(predict(fit, iris)[, "setosa"]), 1e-9)
})

test_that("gbt_trees() describes each kind of split", {
  stump <- function(value) {
    fit <- gbt_fit(data.frame(value), c(0, 0, 0, 4), nrounds = 1, reg_lambda = 0, max_depth = 1)
    gbt_trees(fit)
  }
  expected <- data.frame(round = 1L, output = 1L, node = 1:3, feature = c("value", NA, NA))
  expected$threshold <- c(4, NA, NA)
  expected$left_levels <- vector("list", 3)
  expected <- cbind(expected,
    missing_left = c(TRUE, NA, NA), left = c(2L, NA, NA), right = c(3L, NA, NA),
    value = c(0, -0.1, 0.3), gain = c(12, NA, NA), cover = c(4, 3, 1), rows = c(4L, 3L, 1L),
    weight = c(4, 3, 1)
  )
  expect_equal(stump(c(1, 2, 3, 5)), expected)
  graded <- stump(ordered(c("low", "mid", "mid", "high"), c("low", "mid", "high")))
  expect_identical(graded$threshold[1], 2.5)
  expect_identical(graded$left_levels[[1]], c("low", "mid"))
  named <- stump(c("a", "c", "c", "b"))
  expect_identical(named$threshold[1], NA_real_)
  expect_identical(named$left_levels[[1]], "b")
})

test_that("print() summarises the fit", {
  fit <- gbt_fit(Species ~ ., iris, nrounds = 2, max_depth = 1, seed = 5, device = "cpu")
  expect_output(expect_invisible(print(fit)), paste0(
    "on cpu with seed 5\n.*softmax, with classes setosa, versicolor, virginica\n",
    ".*150 rows, 4 predictors\n.*2 rounds at learning rate 0.1, with 2.0 leaves"
  ))
})
