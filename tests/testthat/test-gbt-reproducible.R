# Heavy weights, many of them zero, with every kind of sampling and penalties on their scale.
heavy_case <- function(rows = 5000, columns = 100) {
  withr::local_seed(1)
  list(
    x = matrix(rnorm(rows * columns, 0, 0.5), rows), y = rnorm(rows, -0.05),
    weights = pmax(0, rnorm(rows, 7.25e6, 1.25e7)), base_score = 0,
    sampling_method = "gradient_based", subsample = 0.45, colsample_bytree = 0.13,
    colsample_bynode = 0.5, min_split_loss = 7500, min_child_weight = 30000, reg_alpha = 8,
    reg_lambda = 0.5, learning_rate = 0.007, max_depth = 6, nrounds = 20
  )
}

test_on_devices("a new process gives one model from its very first fit", function(device) {
  skip_if_not_installed("callr")
  case <- heavy_case()
  fits <- callr::r(function(case) {
    lapply(c(1, 1, 1, 2), function(seed) {
      set.seed(seed)
      do.call(espalier::gbt_fit, case)
    })
  }, list(c(case, device = device, nthreads = 2)))
  expected <- withr::with_seed(1, fit_model(case, "cpu", nthreads = 1))
  expect_gt(count_splits(expected$trees), 20 * 10)
  for (fit in fits[1:3]) {
    expect_identical(fit$device, device)
    expect_same_model(model_of(fit, case$x), expected)
  }
  expect_false(identical(gbt_trees(fits[[4]]), expected$trees))
})

test_that("an explicit seed neither reads nor moves R's generator", {
  fit <- function() gbt_fit(mpg ~ ., mtcars, subsample = 0.5, nrounds = 3, seed = 7)
  withr::local_seed(1)
  before <- .Random.seed
  first <- fit()
  expect_identical(.Random.seed, before)
  expect_identical(withr::with_seed(2, fit()), first)
})

test_that("a refit with a fit's params is the same fit", {
  weights <- mtcars$carb / 7
  fit <- gbt_fit(am ~ ., mtcars,
    weights = weights, objective = "logistic", subsample = 0.8, nrounds = 5,
    min_child_weight = 0, monotone_constraints = c(wt = -1)
  )
  expect_gt(count_splits(gbt_trees(fit)), 0)
  expect_identical(do.call(gbt_fit, c(list(am ~ ., mtcars, weights = weights), fit$params)), fit)
})

test_on_devices("a saved fit predicts the same in a new process", function(device) {
  skip_if_not_installed("callr")
  fit <- gbt_fit(Species ~ . + log(Petal.Width), iris, nrounds = 5, device = device)
  path <- withr::local_tempfile()
  saveRDS(list(fit = fit), path)
  predicted <- callr::r(function(path) {
    loadNamespace("espalier")
    predict(readRDS(path)$fit, iris)
  }, list(path), env = c(callr::rcmd_safe_env(), CUDA_VISIBLE_DEVICES = ""))
  expect_identical(predicted, predict(fit, iris, device = device))
})
