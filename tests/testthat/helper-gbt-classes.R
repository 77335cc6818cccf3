# A column as haven::read_sav(user_na = TRUE) gives it.
spss_column <- function(values, ...) {
  class <- c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", typeof(values))
  structure(values, ..., class = class)
}

# `z` is 1 in about a fifth of the rows, more often as `a` rises. `y` spells it "ill" or "well".
patients <- function(rows = 400, seed = 1) {
  withr::local_seed(seed)
  data <- data.frame(a = rnorm(rows), b = rnorm(rows))
  data$z <- rbinom(rows, 1, plogis(2 * data$a - 2))
  data$y <- factor(ifelse(data$z == 1, "ill", "well"))
  data
}

average_precision <- function(scores, is_event) {
  mean(vapply(scores[is_event], function(score) mean(is_event[scores >= score]), 0))
}

expect_odd_labels <- function(code, pattern) {
  testthat::expect_warning(allow_constant(code), pattern, class = "espalier_warning_column")
}
