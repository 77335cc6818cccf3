quick_fit <- function(...) gbt_fit(..., nrounds = 3, min_data_per_group = 1, seed = 1)

mixed_frame <- function(rows = 60) {
  i <- seq_len(rows)
  list2DF(list(
    "a [kg], x:y" = sin(i), "{stop()}" = i %% 7L, flag = i %% 3 == 0, text = letters[i %% 5 + 1],
    grade = ordered(i %% 4, 3:0), day = as.Date("2020-01-01") + i %% 11,
    time = as.POSIXct("2020-01-01", tz = "UTC") + i %% 13,
    wait = as.difftime(i %% 9, units = "mins")
  ))
}

test_that("every kind of column is used as its plain equivalent, under its own name", {
  x <- mixed_frame()
  x[1:8, ] <- NA
  plain <- x
  plain[] <- lapply(x, function(v) if (is.character(v)) factor(v) else as.numeric(v))
  plain$wait <- plain$wait * 60
  for (name in names(x)) {
    y <- replace(as.numeric(plain[[name]]), 1:8, 0) %% 7
    actual <- model_of(quick_fit(x[name], y), x)
    expected <- model_of(quick_fit(plain[name], y), plain)
    expect_identical(actual$trees$feature[1], name)
    expect_identical(actual$trees$threshold, expected$trees$threshold)
    expect_identical(actual$links, expected$links)
  }
})

test_that("fitting and predicting leave the caller's table as it was", {
  x <- mixed_frame()
  predict(quick_fit(x, 1:60), x)
  expect_identical(x, mixed_frame())
})

test_that("columns of numbers and factors are not copied", {
  skip_if_not(capabilities("profmem"))
  rows <- 2e5
  x <- data.frame(real = runif(rows), whole = sample(rows), level = gl(10, rows / 10))
  data <- cbind(x, y = runif(rows))
  log <- withr::local_tempfile()
  utils::Rprofmem(log, threshold = 3.5 * rows)
  gbt_fit(y ~ ., data, nrounds = 1)
  utils::Rprofmem(NULL)
  expect_identical(grep("^[0-9]", readLines(log), value = TRUE), character())
})

test_that("times and durations may come in other zones and units", {
  x <- mixed_frame()[c("time", "wait")]
  fit <- quick_fit(x, 1:60 %% 13 + 1:60 %% 9)
  other <- x
  other$time <- as.POSIXlt(x$time, tz = "Asia/Tokyo")
  units(other$wait) <- "secs"
  expect_identical(predict(fit, other), predict(fit, x))
})

test_that("levels are matched by label", {
  for (coding in list(factor, ordered, identity)) {
    x <- data.frame(level = coding(rep(c("a", "b", "c"), 5)))
    fit <- quick_fit(x, rep(c(1, 5, 3), 5))
    expected <- predict(fit, x)
    expect_length(unique(expected), 3)
    expect_identical(predict(fit, data.frame(level = factor(x$level, c("c", "b", "a")))), expected)
    expect_identical(predict(fit, data.frame(level = factor("c"))), expected[3])
    expect_identical(predict(fit, data.frame(level = "c")), expected[3])
  }
})

test_that("an unseen label is missing, with a warning", {
  level <- factor(rep(c("a", "b", NA), 5), c("a", "unused", "b"))
  fit <- quick_fit(data.frame(level), rep(c(1, 5, 3), 5))
  missing <- expect_no_warning(predict(fit, data.frame(level = NA)))
  expect_no_warning(predict(fit, data.frame(level)))
  for (label in list("{new}", factor("{new}"), "unused")) {
    expect_warning(predicted <- predict(fit, data.frame(level = label)),
      paste0("`level`.*\"", gsub("[{}]", ".", label)),
      class = "espalier_warning_unseen_level"
    )
    expect_identical(predicted, missing)
  }
})

test_that("unused levels, a level for NA and the labels' encoding do not change the model", {
  labels <- rep(c("Z", "a", "\u00e9", NA), 5)
  model <- function(level) model_of(quick_fit(data.frame(level), 1:20 %% 4), data.frame(level))
  expected <- model(factor(labels, c("Z", "a", "\u00e9")))
  expect_same_model(model(labels), expected)
  expect_same_model(model(iconv(labels, "UTF-8", "latin1")), expected)
  expect_same_model(model(factor(labels, c("Z", 1:9, "a", "\u00e9"))), expected)
  expect_same_model(model(addNA(factor(labels, c("Z", "a", "\u00e9")))), expected)
})

test_that("a label that is not valid text is still a level", {
  x <- data.frame(level = rep(c("a\xff", "b", NA), 5))
  expect_length(unique(expect_no_warning(predict(quick_fit(x, 1:15 %% 3), x))), 3)
})

test_that("a level that first appears in the last row is kept", {
  x <- data.frame(level = factor(rep(1:2, c(3e5, 1)), 1:3))
  expect_identical(quick_fit(x, as.double(x$level))$schema$levels, list(c("1", "2")))
})

test_that("columns are matched by name", {
  for (form in list(identity, as.matrix)) {
    x <- form(mtcars[-1])
    fit <- quick_fit(x, mtcars$mpg)
    expect_identical(predict(fit, cbind(extra = 1, x[, 10:1], extra = 2)), predict(fit, x))
    expect_refusal(predict(fit, x[, -5]), "no column named `wt`")
    expect_refusal(predict(fit, cbind(x, wt = 1)), "more than one column named `wt`")
    expect_refusal(quick_fit(cbind(x, wt = 1), mtcars$mpg), "more than one column named `wt`")
  }
})

test_that("columns without names are matched by position", {
  x <- as.matrix(mtcars[-1])
  expected <- predict(quick_fit(x, mtcars$mpg), x)
  expect_identical(predict(quick_fit(x, mtcars$mpg), unname(x)), expected)
  expect_identical(predict(quick_fit(unname(x), mtcars$mpg), mtcars[-1]), expected)
  expect_refusal(predict(quick_fit(unname(x), mtcars$mpg), mtcars), "10 columns, not 11")
})

test_that("a column that cannot be read is refused by name", {
  odd <- list(
    as.list(1:32), matrix(1:64, 32), array(1:64, c(32, 1, 2)), mtcars, complex(32), raw(32),
    structure(1:32 / 2, class = "integer64")
  )
  fit <- quick_fit(mpg ~ wt, mtcars)
  for (column in odd) {
    data <- mtcars
    data$wt <- column
    expect_refusal(quick_fit(mpg ~ ., data), "Column `wt`")
    expect_refusal(predict(fit, data), "Column `wt`")
  }
})

test_that("a column of another kind than in training is refused by name", {
  x <- mixed_frame()
  fit <- quick_fit(x, 1:60)
  expect_refusal(predict(fit, replace(x, "flag", "yes")), "`flag` must hold numbers")
  expect_refusal(predict(fit, replace(x, "flag", factor(1))), "`flag` must hold numbers")
  expect_refusal(predict(fit, replace(x, "text", 1L)), "`text` must hold a factor or text")
  expect_refusal(predict(fit, replace(x, "day", x["time"])), "`day` must hold dates")
  expect_refusal(predict(fit, data.matrix(x)), "must be a data frame, since `text`")
})

test_on_devices("a sparse matrix gives the model of the dense one", function(device) {
  skip_if_not_installed("Matrix")
  withr::local_seed(1)
  x <- rbind(random_sparse(500, 30), Matrix::Matrix(0, 3, 30, sparse = TRUE))
  x@x[seq(1, length(x@x), 7)] <- 0
  x@x[seq(2, length(x@x), 11)] <- NA
  dense <- as.matrix(x)
  y <- rowSums(sin(replace(dense, is.na(dense), 1)))
  for (max_bin in c(4, 255)) {
    expected <- model_of(quick_fit(dense, y, max_bin = max_bin), dense)
    fit <- quick_fit(x, y, max_bin = max_bin, device = device)
    expect_same_model(model_of(fit, x, device = device), expected)
  }
  expect_same_model(model_of(fit, dense, device = device), expected)
  expect_same_model(model_of(fit, methods::as(x, "TsparseMatrix")), expected)
})
