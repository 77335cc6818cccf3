test_that("a bad argument is refused by name", {
  bad <- list(
    objective = "linear", base_score = NA, base_score = 1:2, nrounds = 0, nrounds = 2^31,
    learning_rate = 0, learning_rate = Inf, max_depth = 256, max_leaves = -1, grow_policy = "leaf",
    reg_lambda = -1, reg_alpha = NaN, min_split_loss = "1", min_child_weight = 1:2,
    min_data_in_leaf = 0, max_delta_step = -1, max_cat_to_onehot = 0, max_cat_threshold = 0,
    cat_smooth = -1, cat_l2 = list(1), min_data_per_group = 1.5, subsample = 0, subsample = 1.1,
    sampling_method = NA, colsample_bytree = 0, colsample_bylevel = 2, colsample_bynode = TRUE,
    seed = 0.5, device = "gpu", nthreads = 0, weights = 1:3, weights = rep("1", 150),
    monotone_constraints = c(Petal.Width = 2), monotone_constraints = c(absent = 1),
    monotone_constraints = c(Species = 1), monotone_constraints = 1,
    interaction_constraints = "Species", interaction_constraints = list("absent")
  )
  for (k in seq_along(bad)) {
    expect_refusal(do.call(gbt_fit, c(list(Sepal.Length ~ ., iris), bad[k])), names(bad)[k])
  }
  expect_refusal(gbt_fit(Species ~ ., iris, base_score = 1), "`base_score`.* below 1")
})

test_that("a misspelt argument is refused with the nearest name", {
  expect_refusal(gbt_fit(mpg ~ ., mtcars, max_dept = 3), "`max_dept`. Did you mean `max_depth`")
  expect_refusal(gbt_fit(mpg ~ ., mtcars, eta = 3), "Did you mean `learning_rate`")
  expect_refusal(gbt_fit(mpg ~ ., mtcars, 3), "unnamed argument")
  fit <- gbt_fit(mpg ~ ., mtcars, nrounds = 1)
  expect_refusal(predict(fit, new_data = mtcars), "Did you mean `newdata`")
})

test_that("a bad outcome or weight is refused with its first row", {
  for (bad in c(NA, NaN, Inf, -Inf)) {
    spoilt <- replace(mtcars$mpg, c(7, 9), bad)
    expect_refusal(gbt_fit(mtcars, spoilt), paste("`y`.* row 7 is", bad))
    expect_refusal(gbt_fit(spoilt ~ ., mtcars), "`spoilt`.* row 7")
    expect_refusal(gbt_fit(mpg ~ ., mtcars, weights = spoilt), "`weights`.* row 7")
  }
  for (coding in list(identity, addNA, as.character)) {
    expect_refusal(gbt_fit(iris, coding(replace(iris$Species, 3, NA))), "`y`.* row 3")
  }
  expect_refusal(gbt_fit(mpg ~ ., mtcars, weights = 3 - 1:32), "`weights`.* row 4 is -1")
  expect_refusal(gbt_fit(mpg ~ ., mtcars, weights = numeric(32)), "`weights` must not all be zero")
})

test_that("an outcome that does not suit the loss is refused", {
  expect_refusal(gbt_fit(gear ~ ., mtcars, objective = "logistic"), "`gear`.* row 1 is 4")
  expect_refusal(gbt_fit(Species ~ ., iris, objective = "logistic"), "`Species`.* two classes")
  expect_refusal(gbt_fit(Species ~ ., iris, objective = "squared"), "`Species` must hold numbers")
  expect_refusal(gbt_fit(wt ~ ., mtcars, objective = "softmax"), "`wt` must hold classes")
  expect_refusal(gbt_fit(mtcars, rep("a", 32)), "`y`.* two classes")
  expect_refusal(gbt_fit(mtcars, 1:3), "`y` must be a vector of 32 values")
})

test_that("data of the wrong shape are refused", {
  expect_refusal(gbt_fit(mtcars), "`x` and outcome `y`")
  expect_refusal(gbt_fit(1:3, 1:3), "`x` must be a data frame")
  expect_refusal(gbt_fit(mpg ~ ., mtcars[0, ]), "`data` must have at least one row")
  expect_refusal(gbt_fit(mtcars[0], mtcars$mpg), "`x` must have .* one predictor")
})

test_on_devices("overflow is an error, after which the next fit works", function(device) {
  fit <- function(y, ...) gbt_fit(mtcars, y, nrounds = 50, seed = 1, device = device, ...)
  before <- fit(mtcars$mpg)
  expect_refusal(fit(rep(1e308, 32)), "overflow")
  expect_refusal(fit(mtcars$mpg, learning_rate = 1e30), "overflow.*`learning_rate`")
  expect_identical(fit(mtcars$mpg), before)
})

test_that("predict() refuses bad arguments", {
  fit <- gbt_fit(mpg ~ ., mtcars, nrounds = 3)
  expect_refusal(predict(fit), "`newdata` is needed")
  expect_refusal(predict(fit, 1:10), "`newdata` must be a data frame")
  expect_refusal(predict(fit, mtcars, "odds"), "`type` must be one of")
  expect_refusal(predict(fit, mtcars, "class"), "needs classes")
  expect_refusal(predict(fit, mtcars, nrounds = 4), "`nrounds`.* from 0 to 3")
  expect_refusal(gbt_trees(mtcars), "`fit` must be a result of")
})

test_on_devices("a long fit can be stopped, and the next one works", function(device) {
  fit <- function(nrounds) gbt_fit(Species ~ ., iris, nrounds = nrounds, seed = 1, device = device)
  before <- fit(2)
  withr::defer(setTimeLimit())
  started <- Sys.time()
  # R checks a time limit wherever it checks for an interrupt.
  setTimeLimit(elapsed = 0.3, transient = TRUE)
  expect_error(fit(1e8), "time limit")
  expect_lt(difftime(Sys.time(), started, units = "secs"), 10)
  expect_identical(fit(2), before)
})
