rows <- withr::with_seed(2, {
  data <- data.frame(a = runif(400), exposure = rexp(400) + 0.1)
  transform(data, y = rpois(400, exposure * exp(a)))
})

# These counts are fitted under squared error on purpose.
fit_quietly <- function(...) suppressWarnings(gbt_fit(...), classes = "espalier_warning_offset")

test_that("the base score is the best constant beside the offset", {
  offset <- log(rows$exposure) + 20
  base_of <- function(y, offset) fit_quietly(rows["a"], y, offset = offset, nrounds = 1)$base_link
  expect_equal(base_of(rows$y, offset), mean(rows$y - offset))
  logit <- glm(rows$y > 1 ~ 1, binomial, offset = offset - 20)
  expect_equal(base_of(rows$y > 1, offset), coef(logit)[[1]] - 20)

  classes <- factor(pmin(rows$y, 2))
  offsets <- cbind(0, rows$a, offset)
  fit <- gbt_fit(rows["a"], classes, offset = offsets, nrounds = 1)
  shares <- colMeans(predict(fit, rows, nrounds = 0, offset = offsets))
  expect_equal(shares, c(prop.table(table(classes))), tolerance = 1e-7)
})

test_on_devices("an offset is remembered, however it is given", function(device) {
  fit_with <- function(...) {
    gbt_fit(..., objective = "squared", nrounds = 3, max_depth = 2, seed = 1, device = device)
  }
  rate <- 2
  numbers <- fit_with(rows["a"], rows$y, offset = rate * rows$exposure)
  expected <- model_of(numbers, rows, offset = rate * rows$exposure)
  expect_same_model(model_of(fit_with(y ~ . + offset(rate * exposure), rows), rows), expected)
  argument <- fit_with(y ~ ., rows, offset = rate * exposure, eval_set = rows)
  rate <- 5
  expect_same_model(model_of(argument, rows), expected)
  expect_equal(argument$history$rmse[3], sqrt(mean((expected$links - rows$y)^2)))
  expect_equal(expected$links, predict(argument, rows["a"], offset = 0) + 2 * rows$exposure)
  expect_equal(
    predict(fit_with(rows["a"], rows$y - 2 * rows$exposure), rows),
    predict(numbers, rows, offset = 0)
  )
  expect_identical(predict(argument, rows[0, ]), double())
})

test_that("an offset that is absent or bad is refused", {
  fit_with <- function(offset, ...) {
    fit_quietly(rows["a"], rows$y, offset = offset, nrounds = 1, ...)
  }
  expect_refusal(predict(fit_with(rows$exposure), rows), "`offset` is needed")
  held <- list(x = rows, y = rows$y)
  expect_refusal(fit_with(rows$exposure, eval_set = held), "offset` is needed")
  expect_refusal(fit_with(replace(rows$exposure, 7, NA)), "`offset` must be finite, but row 7")
  expect_refusal(fit_with(1:3), "`offset` must have one number for each of 400 rows")
  fit <- fit_quietly(y ~ a + offset(log(exposure)), rows, nrounds = 1)
  exposure <- rows$exposure
  expect_refusal(predict(fit, rows["a"]), "no column named `exposure`")
  expect_refusal(predict(fit, data.frame(a = 1, exposure = 0)), "row 1 is -Inf")
})
