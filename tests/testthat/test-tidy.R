skip_if_not_installed("generics")

test_that("tidy() and glance() describe boosted trees", {
  withr::local_seed(1)
  fit <- gbt_fit(mpg ~ ., mtcars, nrounds = 300, eval_set = 0.3, early_stopping_rounds = 5)
  expect_identical(unname(as.list(generics::tidy(fit))), unname(as.list(gbt_importance(fit))))
  glanced <- generics::glance(fit)
  cv <- gbt_cv(mpg ~ ., mtcars, nrounds = 2)
  expect_identical(as.list(generics::tidy(cv)), as.list(cv$history))
  expect_s3_class(glanced, "tbl_df")
  expect_identical(glanced$nrounds, fit$best_round)
  expect_identical(glanced$rmse, min(fit$history$rmse))
  expect_equal(glanced$leaves, sum(is.na(gbt_trees(fit)$feature)) / fit$best_round)
})

test_that("augment() puts predictions before the data, once", {
  halve <- function(x) x / 2
  fit <- gbt_fit(mpg ~ halve(wt), mtcars, nrounds = 5)
  augmented <- generics::augment(fit, newdata = mtcars, nrounds = 2)
  expect_identical(as.list(augmented), c(list(.pred = predict(fit, mtcars, nrounds = 2)), mtcars))
  expect_named(generics::augment(fit, augmented), names(augmented))
  expect_refusal(generics::augment(fit), "`new_data` must be a data frame")

  fit <- gbt_fit(supp ~ ., ToothGrowth, nrounds = 5)
  augmented <- generics::augment(fit, ToothGrowth[1, ])
  expect_named(augmented, c(".pred_class", ".pred_OJ", ".pred_VC", names(ToothGrowth)))
  expect_identical(augmented$.pred_VC, predict(fit, ToothGrowth[1, ]))
  expect_identical(augmented$.pred_class, predict(fit, ToothGrowth[1, ], "class"))
})

test_that("augment() names quantiles, and takes the link of an R loss for a logit", {
  band <- gbt_fit(dist ~ ., cars, objective = "quantile", quantile_alpha = c(0.1, 0.9), nrounds = 2)
  expect_named(generics::augment(band, cars), c(".pred_10%", ".pred_90%", names(cars)))
  logistic <- function(link, y) list(gradient = plogis(link) - y, hessian = dlogis(link))
  fit <- gbt_fit(supp ~ ., ToothGrowth, objective = logistic, nrounds = 5)
  expect_equal(generics::augment(fit, ToothGrowth)$.pred_VC, plogis(predict(fit, ToothGrowth)))
})

test_that("causal fits give their edges, sizes and errors", {
  withr::local_seed(1)
  x <- data.frame(rain = runif(500))
  x$flow <- 3 * x$rain + runif(500)
  fit <- lingam_fit(x)
  expect_identical(as.list(generics::tidy(fit)), as.list(as.data.frame(fit)))
  expect_identical(generics::tidy(lingam_bootstrap(fit, 5))$probability, 1)
  expect_identical(as.list(generics::glance(fit)), list(
    variables = 2L, edges = 1L, lags = 0L, groups = 1L, measure = "pwling", nobs = 500L
  ))
  expect_equal(generics::augment(fit)$.resid_flow, unname(residuals(lm(flow ~ rain, x))))
  augmented <- generics::augment(fit, cbind(x, id = 1))
  expect_named(augmented, c(names(x), "id", ".resid_rain", ".resid_flow"))
  expect_refusal(generics::augment(fit, x[1:3, ]), "500 rows")

  series <- lingam_var_fit(x, lags = 2)
  expect_identical(generics::augment(series)$.resid_flow, c(NA, NA, residuals(series)[, "flow"]))
})
