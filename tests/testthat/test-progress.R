test_that("a bar follows the finished share, outlives 100% and ends with its caller", {
  withr::local_options(espalier.progress = TRUE)
  work <- function() {
    update <- progress_bar("Working")
    for (done in c(1, 1, 0.5)) update(done)
    cli::cli_progress_update(id = environment(update)$bar, inc = 0, force = TRUE)
  }
  expect_match(capture_messages(work()), "Working.*50%", all = FALSE)
  expect_identical(cli::cli_progress_num(), 0L)
})

test_that("short runs and knitted documents stay quiet, as does any run on request", {
  withr::local_options(espalier.progress = TRUE)
  expect_silent(local(progress_bar("Working")(0.9)))
  expect_null(withr::with_options(list(knitr.in.progress = TRUE), progress_bar("Working")))
  withr::with_options(list(espalier.progress = FALSE), expect_null(progress_bar("Working")))
})
