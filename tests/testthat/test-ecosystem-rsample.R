skip_if_not_installed("rsample")

test_that("rsample's objects give their own analysis and assessment rows", {
  withr::local_seed(1)
  sets <- list(
    rsample::vfold_cv(mtcars, v = 3, repeats = 2), rsample::bootstraps(mtcars, times = 3),
    rsample::group_vfold_cv(mtcars, "cyl"), rsample::mc_cv(mtcars, times = 2),
    rsample::sliding_window(mtcars, lookback = 11, assess_stop = 5, step = 6)
  )
  for (set in sets) {
    cv <- gbt_cv(mpg ~ ., mtcars, folds = set, nrounds = 1)
    for (k in seq_len(nrow(set))) {
      expect_equal(cv$fits[[k]]$base_link, mean(rsample::analysis(set$splits[[k]])$mpg))
      tested <- rsample::assessment(set$splits[[k]])
      error <- sqrt(mean((predict(cv$fits[[k]], tested) - tested$mpg)^2))
      expect_equal(cv$fits[[k]]$history$rmse, error)
    }
  }
  expect_s3_class(gbt_tune(mpg ~ ., mtcars, folds = sets[[5]], configs = 2), "espalier_gbt_tune")
  expect_length(gbt_cv(mpg ~ ., mtcars, folds = rsample::initial_split(mtcars))$fits, 1)
})

test_that("folds of other rows, or that test on their training rows, are refused", {
  run <- function(data, folds) gbt_cv(mpg ~ ., data, folds = folds, nrounds = 1)
  folds <- rsample::vfold_cv(mtcars, v = 3)
  expect_refusal(run(mtcars[-1, ], folds), "other rows")
  expect_refusal(run(mtcars[32:1, ], folds), "another order")
  expect_refusal(run(mtcars, rsample::apparent(mtcars)), "both trains and tests")
})
