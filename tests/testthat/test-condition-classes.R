test_that("a damaged fit has one class, whether R or the core finds the damage", {
  fit <- gbt_fit(mpg ~ ., mtcars, nrounds = 2)
  fit$forest$feature[1] <- 99L
  in_core <- expect_error(predict(fit, mtcars), "damaged", class = "espalier_error_input")
  in_r <- expect_error(gbt_importance(fit), "damaged")
  expect_identical(class(in_r), class(in_core))
})

test_that("bad input has one class, whether R or the core finds it", {
  fit <- function(...) gbt_fit(mpg ~ ., mtcars, nrounds = 3, ...)
  in_core <- expect_error(fit(learning_rate = 1e300), "overflow")
  expect_identical(class(expect_error(fit(learning_rate = Inf))), class(in_core))
})

test_that("one class catches a lack of memory on either device", {
  for (kind in c("memory", "gpu_memory")) {
    expect_error(abort_from_core(kind, "Too large."), class = "espalier_error_memory")
  }
  expect_error(abort_from_core("gpu_memory", "Too large."), class = "espalier_error_gpu")
})
