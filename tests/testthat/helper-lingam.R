sys.source(system.file("bench", "lingam-reference.R", package = "espalier"), environment())

read_case_table <- function(name, file = "data") {
  utils::read.csv(testthat::test_path("lingam-cases", name, paste0(file, ".csv.xz")))
}

read_case <- function(name) {
  testthat::skip_if_not_installed("jsonlite")
  text <- readLines(testthat::test_path("lingam-cases", name, "expected.json.xz"), warn = FALSE)
  jsonlite::fromJSON(text, simplifyDataFrame = FALSE)
}

# Compares in absolute terms, and fails on NaN.
expect_within <- function(actual, expected, tolerance = 1e-8) {
  testthat::expect_identical(length(actual), length(expected))
  testthat::expect_lte(max(abs(as.vector(actual) - as.vector(expected))), tolerance)
}

expect_graph <- function(actual, expected, tolerance = 1e-8) {
  testthat::expect_identical(which(unname(actual) != 0), which(unname(expected) != 0))
  expect_within(actual, expected, tolerance)
}

expect_refused <- function(code, message) {
  testthat::expect_error(code, message, fixed = TRUE, class = "espalier_error")
}

# For data that break the model's assumptions on purpose.
despite_data <- function(code) {
  suppressWarnings(code, c("espalier_warning_discrete", "espalier_warning_nonstationary"))
}

# The search with nothing abandoned and every pair both screened and exact: its `order`, and the
# `scores` by variable and step.
full_search <- function(fit, device = "cpu", nthreads = NULL) {
  found <- lingam_run(fit, device, nthreads, "Scoring", scores = TRUE)$value
  list(order = found$fits$orders + 1L, scores = matrix(found$scores, length(fit$variables)))
}

drawn_rows <- function(seed, replicate, rows, group = 1L, count = rows) {
  arguments <- list(seed = seed, replicate = replicate, rows = rows, group = group, count = count)
  .Call(ffi_lingam_drawn_rows, lapply(arguments, as.integer), runtime())
}

effect_matrix <- function(effects, variables) {
  values <- matrix(0, length(variables), length(variables), dimnames = list(variables, variables))
  values[cbind(effects$to, effects$from)] <- effects$effect
  values
}

without_device <- function(result) {
  result$device <- NULL
  result
}

# x3 -> x1 (3), x1 -> x2 (1) and x3 -> x2 (6).
three_variables <- function(n, errors = stats::runif) {
  set.seed(1)
  x3 <- errors(n)
  x1 <- 3 * x3 + errors(n)
  data.frame(x1, x2 = x1 + 6 * x3 + errors(n), x3)
}

# What a fit and its bootstrap are good for. R's own arithmetic may differ between platforms.
lingam_answers <- function(fit, bootstrap) {
  list(
    core = list(
      coef = coef(fit), edges = as.data.frame(fit), residuals = as.vector(residuals(fit)),
      paths = lingam_effects(fit), regression = lingam_effects(fit, "regression"),
      replicates = lingam_bootstrap(fit, times = 3, seed = 1)$replicates,
      forecast = if (is_lingam_var(fit)) as.vector(predict(fit, n_ahead = 4))
    ),
    through_r = list(
      independence = lingam_independence(fit), errors = summary(fit)$errors,
      paths = lingam_paths(bootstrap, "x3", "x2"), medians = coef(bootstrap)
    )
  )
}
