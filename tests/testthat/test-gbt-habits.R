test_that("xgboost's habits get an error that says what to write", {
  fit_with <- function(...) gbt_fit(am ~ wt, mtcars, nrounds = 1, ...)
  expect_refusal(fit_with(watchlist = mtcars), "`eval_set`")
  expect_refusal(fit_with(params = list(eta = 1)), "do.call")
  expect_refusal(predict(fit_with(), mtcars, predcontrib = TRUE), "type = \"contrib\"")
  expect_refusal(predict(fit_with(), mtcars, "prob"), "gives probabilities")
  expect_refusal(plot(fit_with(), type = "importance"), "gbt_plot_importance")
})

test_that("the habits of lm() get an answer or an error, never NULL", {
  fit <- gbt_fit(mpg ~ wt, mtcars, nrounds = 1)
  expect_identical(nobs(fit), 32L)
  expect_refusal(fitted(fit), "predict")
  expect_refusal(residuals(fit), "predict")
})
