skip_if_not_installed("jsonlite")

test_that("the model and the coding are written side by side", {
  path <- file.path(withr::local_tempdir(), "teeth.json")
  teeth <- transform(ToothGrowth, long = len > 20)
  fit <- gbt_fit(long ~ supp + dose, teeth, nrounds = 5)
  paths <- gbt_export(fit, path, nrounds = 3)
  expect_identical(basename(paths), c("teeth.json", "teeth.coding.json"))
  learner <- jsonlite::read_json(path)$learner
  expect_identical(learner$objective$name, "binary:logistic")
  expect_length(learner$gradient_booster$model$trees, 3)
  expect_identical(jsonlite::read_json(paths[["coding"]]), list(
    classes = list("FALSE", "TRUE"),
    features = list(
      list(name = "supp", kind = "factor", levels = list("OJ", "VC")),
      list(name = "dose", kind = "number")
    )
  ))
})

test_that("what the format cannot hold is an error, and leaves the file as it was", {
  path <- withr::local_tempfile(lines = "earlier")
  expect_unheld <- function(formula, data, pattern) {
    fit <- gbt_fit(formula, data, nrounds = 2)
    expect_refusal(gbt_export(fit, path), paste0("cannot hold .*", pattern))
  }
  expect_unheld(mpg ~ log(wt), mtcars, "log\\(wt\\)")
  expect_unheld(mpg ~ wt + offset(qsec), mtcars, "offset")
  expect_unheld(mpg ~ wt, transform(mtcars, mpg = mpg * 1e40), "leaves")
  expect_unheld(mpg ~ wt, transform(mtcars, wt = wt * 1e40), "thresholds of `wt`")
  expect_unheld(mpg ~ wt, transform(mtcars, wt = wt * 1e-50), "thresholds of `wt`")
  expect_unheld(mpg ~ time, transform(mtcars, time = .POSIXct(1.7e9 + wt)), "thresholds of `time`")
  band <- gbt_fit(mpg ~ wt, mtcars, objective = "quantile", quantile_alpha = 1:2 / 3, nrounds = 1)
  expect_refusal(gbt_export(band, path), "cannot hold the sorting")
  expect_identical(readLines(path), "earlier")
})

test_that("a column that single precision blurs draws a warning, until it is centred", {
  path <- file.path(withr::local_tempdir(), "model.json")
  x <- data.frame(longitude = -93.6 + 1:2000 / 20000, day = as.Date("2020-01-01") + 1:200)
  export <- function(x) gbt_export(gbt_fit(x, sin(1:2000 / 9), nrounds = 30), path)
  expect_warning(export(x), "`longitude`", class = "espalier_warning_single_precision")
  expect_no_warning(export(transform(x, longitude = longitude + 93.6)))
})

test_that("a bad path is an error", {
  fit <- gbt_fit(mpg ~ wt, mtcars, nrounds = 1)
  expect_refusal(gbt_export(fit, NA), "`path` must be")
  expect_refusal(gbt_export(fit, file.path(tempfile(), "model.json")), "Cannot write")
})
