uniform_case <- function(rows, columns, missing = FALSE) {
  withr::local_seed(columns)
  x <- matrix(runif(rows * columns), rows)
  y <- x[, 1] + if (rows < 1e5) x[, columns] else 0
  x[missing & runif(length(x)) < 0.1] <- NA
  list(x = x, y = y, nrounds = 2, seed = 1)
}

# The bin counts at which a code or a histogram changes its width or alignment.
boundary_bins <- c(2, 3, 7, 31, 32, 255, 256, 257, 65535)

test_that("every bin count gives the CPU's model on the GPU", {
  skip_without_gpu()
  for (columns in c(1, 31, 32, 33, 200)) {
    for (missing in c(FALSE, TRUE)) {
      case <- uniform_case(2000, columns, missing)
      for (max_bin in c(2:300, 65535)) {
        label <- sprintf("With %d bins, %d columns and NA %s, the fit", max_bin, columns, missing)
        expect_same_on_gpu(c(case, max_bin = max_bin), label)
      }
    }
  }
})

test_that("seven bins serve a large table on the GPU", {
  skip_without_gpu()
  expect_same_on_gpu(c(uniform_case(1e5, 200), max_bin = 7))
})

test_on_devices("a column gets max_bin bins of equal size, and one for NA", function(device) {
  for (max_bin in boundary_bins) {
    for (missing in c(FALSE, TRUE)) {
      x <- cbind(c(1:600, if (missing) NA))
      fit <- gbt_fit(x, c(1:600, if (missing) -100),
        nrounds = 1, max_depth = 0, reg_lambda = 0, max_bin = max_bin, device = device
      )
      sizes <- table(predict(fit, x, device = device))
      expect_length(sizes, min(max_bin, 600) + missing)
      expect_lte(diff(range(utils::tail(sizes, min(max_bin, 600)))), 1)
    }
  }
})

test_that("boundary bin counts find the signal among many columns", {
  case <- uniform_case(2000, 200, missing = TRUE)
  for (max_bin in boundary_bins) {
    trees <- fit_model(c(case, max_bin = max_bin, max_depth = 2))$trees
    expect_setequal(trees$feature, c("V1", "V200", NA))
  }
})

test_that("other bin counts are refused with the range", {
  for (max_bin in c(0, 1, 65536, 2.5)) {
    expect_refusal(gbt_fit(mpg ~ ., mtcars, max_bin = max_bin), "`max_bin`.* from 2 to 65535")
  }
})

test_on_devices("no two levels of a large factor merge", function(device) {
  for (count in c(257, 1025, 1e5)) {
    level <- structure(seq_len(count), levels = sprintf("l%d", seq_len(count)), class = "factor")
    # A code that wrapped round at 8 or 16 bits would land on a level with the other outcome.
    y <- as.double(seq_len(count) %% 3 == 0)
    case <- list(
      x = data.frame(level), y = y, nrounds = 1, learning_rate = 1, max_depth = 2, reg_lambda = 0,
      max_cat_threshold = count, cat_l2 = 0, min_data_per_group = 1, seed = 1
    )
    model <- fit_model(case, device)
    expect_lt(max(abs(model$links - y)), 1e-6)
    expect_same_model(model, fit_model(case, nthreads = 1))
  }
})

test_on_devices("neighbouring values are told apart at any magnitude", function(device) {
  pairs <- list(
    c(20180131, 20180132), c(1e-50, 2e-50), 2^40 + 0:1, 1 + c(0, 2^-52), c(0, 5e-324),
    c(-Inf, -1e300), c(1e300, Inf), c(-Inf, Inf), .Machine$integer.max - 1:0,
    as.POSIXct("2040-01-01", tz = "UTC") + 0:1, as.Date("2020-02-28") + 0:1
  )
  y <- rep(0:1, 10)
  for (pair in pairs) {
    x <- data.frame(value = rep(pair, 10))
    fit <- gbt_fit(x, y, nrounds = 1, learning_rate = 1, reg_lambda = 0, device = device)
    expect_equal(predict(fit, x, device = device), y)
    expect_equal(walk_trees(fit, x), y)
  }
})

test_on_devices("infinities are values, and NA and NaN are missing", function(device) {
  exact <- function(x, y) {
    gbt_fit(x, y, nrounds = 1, learning_rate = 1, reg_lambda = 0, device = device)
  }
  x <- data.frame(value = c(-Inf, -1e300, 0, 1e300, Inf, NaN, NA))
  expect_equal(predict(exact(x, c(1:5, 8, 10)), x, device = device), c(1:5, 9, 9))

  # As a large negative number, NA would join the 1.
  x <- data.frame(value = c(1L, 2L, NA))
  fit <- exact(x, c(0, 5, 5))
  expect_identical(gbt_trees(fit)$missing_left, c(FALSE, NA, NA))
  expect_equal(predict(fit, x, device = device), c(0, 5, 5))

  fit <- exact(data.frame(value = c(1, 1, NA)), c(0, 0, 5))
  expect_equal(predict(fit, data.frame(value = c(Inf, NA)), device = device), c(0, 5))
})

test_on_devices("a first missing value follows the heavier side", function(device) {
  for (column in list(1:2, c("a", "b"))) {
    for (heavier in 1:2) {
      x <- data.frame(value = column[c(1, 2, heavier)])
      fit <- gbt_fit(x, c(1, 2, heavier), nrounds = 1, device = device)
      predicted <- predict(fit, data.frame(value = column[c(heavier, 3 - heavier, NA)]))
      expect_identical(predicted == predicted[3], c(TRUE, FALSE, TRUE))
    }
  }
})
