fit <- lingam_fit(three_variables(2000))

test_that("a fit is plain data, and lists its edges in causal order", {
  expect_identical(unserialize(serialize(fit, NULL)), fit)
  expect_true(all(rapply(unclass(fit), is.atomic)))
  expect_identical(coef(fit), fit$adjacency)
  expect_identical(as.data.frame(fit), data.frame(
    from = c("x3", "x3", "x1"), to = c("x1", "x2", "x2"), effect = fit$adjacency[c(7, 8, 2)]
  ))
  expect_output(print(fit), "3 variables, 2000 rows.*Order: x3, x1, x2.*3 edges")
})

test_that("a fit of the order alone says that it has no edges", {
  bare <- lingam_fit(three_variables(2000), edges = "none")
  expect_null(bare$adjacency)
  expect_output(print(bare), "Order: x3, x1, x2$")
  expect_identical(summary(bare)$errors, summary(fit)$errors)
  for (use in list(coef, residuals, as.data.frame, plot)) expect_refused(use(bare), "has no edges")
})

test_that("the summary describes the errors", {
  errors <- expect_silent(summary(fit))$errors
  z <- reference_standardise(residuals(fit))
  expect_within(errors$sd, sqrt(colMeans(residuals(fit)^2)))
  expect_within(c(errors$skewness, errors$excess_kurtosis), c(colMeans(z^3), colMeans(z^4) - 3))
  expect_output(print(summary(fit)), "3 edges.*Errors:.*normality_p")
})

test_that("the summary warns when two errors look Gaussian, but not for one", {
  x <- three_variables(2000, rnorm)
  fits <- list(lingam_fit(x), lingam_fit(x, edges = "none"), lingam_var_fit(x, lags = 1))
  for (gaussian in fits) {
    expect_warning(summary(gaussian), "look Gaussian", class = "espalier_warning_gaussian")
  }
  expect_silent(summary(lingam_fit(cbind(x$x3, x$x3 + runif(2000)))))
  expect_silent(summary(lingam_fit(rbind(x, three_variables(2000)), group = gl(2, 2000))))
})

test_that("the test of normality holds its level, and tells 100 uniform errors from Gaussian", {
  p_values <- function(law, n) {
    z <- reference_standardise(matrix(law(4000 * n), n))
    normality_p(colMeans(z^3), colMeans(z^4) - 3, n)
  }
  set.seed(1)
  for (n in c(20, 200)) expect_within(mean(p_values(rnorm, n) < 0.05), 0.05, 0.015)
  expect_gt(mean(p_values(runif, 100) < 0.01), 0.95)
  expect_identical(normality_p(0, -2, 2000000000L), 0)
  expect_warning(summary(lingam_fit(three_variables(7))), class = "espalier_warning_gaussian")
})

# The boxes, and the lines of an uncompressed PDF.
drawing <- function(...) {
  file <- withr::local_tempfile()
  boxes <- withr::with_pdf(file, plot(...), compress = FALSE, useKerning = FALSE)
  lines <- readLines(file, warn = FALSE)
  shown <- grep(") Tj$", lines, value = TRUE, useBytes = TRUE)
  list(boxes = boxes, lines = lines, text = sub(".*? \\((.*)\\) Tj$", "\\1", shown, perl = TRUE))
}

test_that("20 variables are drawn apart, on the page, with causes above their effects", {
  large <- lingam_fit(simulate_lingam(3000, 20))
  drawn <- drawing(large)
  boxes <- drawn$boxes
  edges <- as.data.frame(large)
  expect_true(all(boxes$y[match(edges$from, boxes$name)] > boxes$y[match(edges$to, boxes$name)]))
  apart <- function(at, size) abs(outer(at, at, "-")) >= outer(size, size, "+") / 2
  expect_identical(sum(!apart(boxes$x, boxes$width) & !apart(boxes$y, boxes$height)), 20L)
  expect_true(all(abs(c(boxes$x, boxes$y) - 3.4) + c(boxes$width, boxes$height) / 2 <= 3.4))
  expect_setequal(drawn$text, c(large$variables, sprintf("%.3g", edges$effect)))
})

test_that("a bootstrap's lines are as wide as its edges are frequent", {
  boot <- lingam_bootstrap(lingam_fit(three_variables(40)), times = 20, seed = 1)
  drawn <- drawing(boot, min_probability = 0)
  settings <- grep("^[0-9.]+ w$", drawn$lines, value = TRUE, useBytes = TRUE)
  widths <- as.numeric(sub(" w", "", settings))
  expect_gt(length(unique(boot$edges$probability)), 2)
  expect_true(all(round(2.4 * boot$edges$probability, 2) %in% widths))
  expect_true(all(sprintf("%.0f%%", 100 * boot$edges$probability) %in% drawn$text))
})

test_that("lags, groups, odd names and empty graphs are drawn", {
  series <- lingam_var_fit(read_case_table("06_var_lag_selection"), lags = 2)
  expect_true(all(c("x1", "x1[t-1]") %in% drawing(series)$text))
  x <- stats::setNames(three_variables(400), c("a^2", "b %s", "c[1]"))
  grouped <- lingam_fit(x, group = rep(c("east", "west"), 200))
  expect_setequal(drawing(grouped, group = "west", labels = FALSE)$text, c("west", names(x)))
  expect_identical(drawing(fit, threshold = 100)$boxes$layer, c(1, 1, 1))
  expect_refused(drawing(grouped, group = "north"), "`group` must be one of")
})

test_that("435 edges are drawn within two seconds", {
  skip_on_cran()
  full <- lingam_fit(simulate_lingam(500, 30), edges = "ols")
  withr::local_pdf(NULL)
  expect_lt(system.time(plot(full))[["user.self"]], 2)
})
