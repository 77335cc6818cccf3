test_that("conditions have the package's classes and keep a user's text as text", {
  name <- "{stop('evaluated')}"
  expect_error(abort("Bad {.var {name}}."), name, fixed = TRUE, class = "espalier_error")
  expect_warning(warn("Odd {.var {name}}."), name, fixed = TRUE, class = "espalier_warning")
})

test_that("a message does not depend on the console", {
  withr::local_options(cli.width = 20, cli.num_colors = 256)
  error <- tryCatch(check_count(0, "nrounds", max = 9), error = conditionMessage)
  expect_identical(error, "`nrounds` must be a whole number from 1 to 9, not 0.")
})

test_that("bounds on numbers are open or closed as stated", {
  expect_identical(check_number(1L, "share", above = 0, max = 1), 1)
  expect_refusal(check_number(0, "share", above = 0, max = 1), "above 0 and at most 1, not 0")
  expect_refusal(check_number(Inf, "size", min = 0), "finite")
  expect_refusal(check_flag(NA, "flag"), "TRUE or FALSE, not NA")
})
