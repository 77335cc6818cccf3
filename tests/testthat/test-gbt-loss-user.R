squared <- function(link, y) list(gradient = link - y, hessian = 1)

test_on_devices("an R function grows the model of the loss that it copies", function(device) {
  case <- list(
    x = mtcars[-1], y = mtcars$mpg, weights = rep(0:3, 8), offset = mtcars$wt, base_score = 20,
    nrounds = 3, subsample = 0.8, seed = 1
  )
  expect_same_model(fit_model(c(case, objective = squared), device), fit_model(case, device))

  softmax <- function(link, y) {
    p <- exp(link) / rowSums(exp(link))
    list(hessian = 2 * p * (1 - p), gradient = p - outer(y, levels(y), "=="))
  }
  fit_with <- function(...) {
    gbt_fit(Species ~ ., iris, weights = rep(0:2, 50), nrounds = 2, device = device, ...)
  }
  expect_equal(
    predict(fit_with(objective = softmax, max_depth = 1), iris),
    predict(fit_with(base_score = 1 / 3, max_depth = 1), iris, "link") + log(3)
  )
})

test_that("the base score of an R loss is its best constant", {
  base_of <- function(loss, y) gbt_fit(mtcars["wt"], y, objective = loss, nrounds = 1)$base_link
  y <- 1e4 * mtcars$mpg
  expect_equal(base_of(squared, y), mean(y))
  expect_equal(base_of(function(link, y) list(exp(link) - y, exp(link)), y), log(mean(y)))
  expect_equal(base_of(function(link, y) list(sign(link - y), 1), y), median(y))
})

test_that("where every hessian is zero, the penalty alone sets the step", {
  fit <- gbt_fit(
    mpg ~ wt, mtcars,
    objective = function(link, y) list(sign(link - y), 0), base_score = 0, reg_lambda = 4,
    min_child_weight = 0, nrounds = 1
  ) |> allow_constant()
  expect_equal(predict(fit, mtcars), rep(0.1 * 32 / 4, 32))
})

test_that("a fit keeps what its loss names, and not the rows beside it", {
  fit_rows <- function(rows, slope) {
    training <- data.frame(a = runif(rows), b = runif(rows))
    clip <- function(x) pmin(pmax(x, -slope), slope)
    loss <- function(link, y) list(clip(link - y), 1)
    gbt_fit(b ~ a, training, objective = loss, nrounds = 1, max_depth = 1)
  }
  saved <- serialize(fit_rows(20000, 0.25), NULL)
  expect_lt(length(saved), 30000)
  expect_identical(unserialize(saved)$params$objective(c(0, 1), 0.1), list(c(-0.1, 0.25), 1))
})

test_on_devices("a loss that fails leaves the next fit working", function(device) {
  fit_with <- function(loss) {
    gbt_fit(mpg ~ ., mtcars, objective = loss, base_score = 0, nrounds = 4, device = device)
  }
  before <- fit_with(squared)
  fails_later <- function(link, y) if (any(link != 0)) stop("my own words") else squared(link, y)
  expect_error(fit_with(fails_later), "my own words")
  expect_refusal(fit_with(function(link, y) link - y), "must return `list")
  expect_refusal(fit_with(function(link, y) list(1, 1)), "for each of 32 links")
  expect_refusal(fit_with(function(link, y) list(replace(y, 9, NA), 1)), "gradient, but row 9")
  expect_refusal(fit_with(function(link, y) list(y, -y)), "not negative")
  expect_identical(gbt_trees(fit_with(squared)), gbt_trees(before))
})

test_that("a loss from a factory that takes ... can be continued and saved", {
  slope <- function(error, by = 1, shift = 0) by * error + shift
  passing <- function(...) function(link, y) list(slope(link - y, ...), 1)
  indexing <- function(...) function(link, y) list(..1 * (link - y), ...length())
  for (loss in list(passing(by = 0.5), passing(), indexing(0.5, "unused"))) {
    fit_with <- function(...) gbt_fit(mpg ~ ., mtcars, seed = 1, ...)
    first <- unserialize(serialize(fit_with(objective = loss, nrounds = 2), NULL))
    expect_identical(
      gbt_trees(fit_with(init_model = first, nrounds = 3)),
      gbt_trees(fit_with(objective = loss, nrounds = 5))
    )
  }
})
