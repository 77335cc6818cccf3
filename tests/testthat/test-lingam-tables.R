x <- round(1000 * three_variables(300))
fit <- lingam_fit(x)

test_that("columns with attributes give the fit of their numbers", {
  dressed <- x
  dressed$x1 <- structure(x$x1, labels = c(low = 0), class = c("haven_labelled", "vctrs_vctr"))
  dressed$x2 <- cbind(as.integer(x$x2))
  dressed$x3 <- I(x$x3)
  expect_identical(lingam_fit(dressed), fit)
  for (table in list(unname(as.matrix(x)), stats::ts(x), as.table(as.matrix(x)))) {
    expect_identical(coef(lingam_fit(table)), coef(fit))
  }
})

test_that("tibbles and data.tables give the fit of the data frame", {
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  grouped <- cbind(x, site = c("a", "b"))
  series <- lingam_var_fit(x, lags = 1)
  for (convert in list(tibble::as_tibble, data.table::as.data.table)) {
    expect_identical(lingam_fit(convert(x)), fit)
    expect_identical(lingam_var_fit(convert(x), lags = 1), series)
    expect_identical(predict(series, convert(grouped[4:1])), predict(series))
    table <- convert(grouped)
    expect_identical(lingam_fit(table, group = "site"), lingam_fit(grouped, group = "site"))
    expect_named(table, names(grouped))
  }
})

test_that("64-bit integers are read by value", {
  skip_if_not_installed("bit64")
  wide <- x
  wide$x2 <- bit64::as.integer64(x$x2)
  expect_identical(lingam_fit(wide), fit)
  expect_identical(coef(lingam_fit(do.call(cbind, lapply(x, bit64::as.integer64)))), coef(fit))
  wide$x2[7] <- NA
  expect_refused(lingam_fit(wide), "`x2` has a missing")
  wide$x2[7] <- bit64::as.integer64("9007199254740993")
  expect_refused(lingam_fit(wide), "`x2` holds 64-bit integers that cannot be read exactly")
})

test_that("groups of 64-bit integers and labelled numbers are told apart by value", {
  skip_if_not_installed("bit64")
  site <- rep(c(2, -1, -3), 100)
  expected <- lingam_fit(x, group = site)
  expect_named(coef(expected), c("-3", "-1", "2"))
  expect_identical(lingam_fit(x, group = bit64::as.integer64(site)), expected)
  labelled <- structure(site, class = c("haven_labelled", "vctrs_vctr"))
  expect_identical(lingam_fit(x, group = labelled), expected)
  expect_refused(lingam_fit(x, group = structure(labelled, na_values = 2)), "has a missing value")
})

test_that("what a file left empty, as text or coded as missing is named", {
  read <- function(cell) utils::read.csv(text = c("a,b,bad", paste(1:9, 9:1 %% 4, cell, sep = ",")))
  expect_refused(lingam_fit(read("")), "`bad` is empty")
  expect_refused(lingam_fit(read("\"1,5\"")), "`bad` must be numeric, not of class <character>")
  x$x1 <- structure(x$x1, na_values = x$x1[5], class = c("haven_labelled_spss", "haven_labelled"))
  expect_refused(lingam_fit(x), "`x1` has a missing")
})

test_that("an identifier draws a warning", {
  expect_warning(lingam_fit(cbind(X = 1:300, x)), "`X` looks like an identifier")
  expect_warning(lingam_var_fit(cbind(x, id = sample(300))), "`id` looks like an identifier")
  expect_silent(lingam_fit(cbind(X = runif(300), x)))
})

test_that("names and groups match across encodings", {
  names(x)[1] <- "d\u00e9bit"
  site <- rep(c("\u00e9t\u00e9", "hiver"), 150)
  latin <- function(text) iconv(text, "UTF-8", "latin1")
  expected <- lingam_fit(x, lingam_prior(x, sinks = names(x)[1]), group = site)
  expect_named(coef(expected), site[2:1])
  site[1:99] <- latin(site[1:99])
  prior <- lingam_prior(latin(names(x)), sinks = names(x)[1])
  expect_identical(lingam_fit(stats::setNames(x, latin(names(x))), prior, group = site), expected)
})

test_that("a forecast refuses a column in another unit", {
  in_unit <- function(unit) {
    x$x2 <- structure(x$x2, units = list(numerator = unit), class = "units")
    x
  }
  series <- lingam_var_fit(in_unit("m"), lags = 1)
  expect_identical(predict(series, in_unit("m")), predict(lingam_var_fit(x, lags = 1)))
  expect_refused(predict(series, in_unit("km")), "`x2` must be in m")
})
