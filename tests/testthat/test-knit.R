test_that("a document with cached chunks knits twice to the same numbers", {
  skip_if_not_installed("knitr")
  skip_if_not_installed("callr")
  skip_if_not_installed("codetools") # for knitr's cache
  folder <- withr::local_tempdir()
  chunk <- function(header, ...) c(paste0("```{r ", header, "}"), ..., "```")
  writeLines(con = file.path(folder, "report.Rmd"), c(
    chunk("setup", "library(espalier)", "options(espalier.progress = TRUE)", "set.seed(1)"),
    chunk(
      "fit, cache = TRUE",
      "cat('ran\\n', file = 'runs', append = TRUE)",
      "binned <- gbt_data(log(mpg) ~ ., mtcars)",
      "fit <- gbt_fit(binned, nrounds = 20, subsample = 0.7)",
      "cv <- gbt_cv(binned, nrounds = 5)",
      "causes <- lingam_fit(quakes[3:5])"
    ),
    chunk(
      "use",
      "sprintf('%a', predict(fit, mtcars[1:2, ], 'contrib'))", "summary(fit)", "cv",
      "predict(gbt_fit(binned, init_model = fit, nrounds = 3), mtcars[1:2, ])",
      "lingam_bootstrap(causes, 10)"
    )
  ))
  knit <- function() {
    readLines(file.path(folder, callr::r(wd = folder, function() {
      # Not every R has a PNG device.
      knitr::opts_chunk$set(error = FALSE, dev = "pdf")
      knitr::knit("report.Rmd", quiet = TRUE)
    })))
  }
  first <- knit()
  expect_identical(knit(), first)
  expect_identical(readLines(file.path(folder, "runs")), "ran")
  expect_match(first, "^## .*0x1[.]", all = FALSE)
  expect_false(any(grepl("[\033\r]", first)))
})
