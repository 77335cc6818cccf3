x <- three_variables(300)

test_on_devices("a column that cannot be fitted is named", function(device) {
  with_column <- function(values) lingam_fit(cbind(x, bad = values), device = device)
  for (value in c(NA, NaN, Inf, -Inf)) {
    for (row in c(1, 300)) {
      expect_refused(with_column(replace(runif(300), row, value)), "`bad` has a missing or inf")
    }
  }
  for (values in list(0, 7L, 1e300, c(0.3, 0.1 + 0.2))) {
    expect_refused(with_column(values), "`bad` is constant")
  }
  expect_refused(with_column(x$x2), "`bad` is collinear")
  expect_refused(with_column(5 - 2 * x$x1 + x$x3 / 3), "`bad` is collinear")
  expect_refused(
    lingam_fit(cbind(x, bad = c(1:150, rep(1, 150))), group = gl(2, 150), device = device),
    "`bad` is constant in group \"2\""
  )
})

test_on_devices("a bad value that only a group has is found on the device", function(device) {
  fit <- lingam_fit(x, group = gl(2, 150))
  for (value in c(NaN, -Inf)) {
    fit$data[300, 2] <- value
    statuses <- lingam_run(fit, device, NULL, "Ordering")$value$fits$statuses
    expect_refused(
      check_lingam_statuses(statuses, fit$variables, 1:2), "infinite value in group \"2\""
    )
  }
})

test_that("missing values and constant columns are refused before any fitting", {
  # Fitting would start with the device, and this one does not exist.
  for (f in list(lingam_fit, lingam_var_fit)) {
    expect_refused(f(cbind(x, bad = c(1:299, NA)), device = "cuda:999"), "`bad` has a missing")
    expect_refused(f(cbind(x, bad = 1), device = "cuda:999"), "`bad` is constant")
  }
})

test_that("collinearity is refused whatever the order of the columns", {
  set.seed(1)
  a <- runif(300)
  b <- runif(300)
  # The others leave 1e-14 of the variance of `a` and of `sum`, but 1e-6 of that of `b`.
  columns <- cbind(a, b, sum = a + 1e-4 * b + 1e-7 * runif(300))
  for (order in list(1:3, c(1, 3, 2), c(2, 1, 3), c(2, 3, 1), c(3, 1, 2), 3:1)) {
    expect_error(lingam_fit(columns[, order]), "`(a|sum)` is collinear", class = "espalier_error")
  }
})

test_that("tables of the wrong shape or type are refused", {
  for (values in list("a", factor(1:2), TRUE, Sys.Date(), as.difftime(1, units = "days"), 1i)) {
    bad <- rep(values, length.out = 300)
    expect_refused(lingam_fit(cbind(x, bad)), "`bad` must be numeric")
  }
  expect_refused(lingam_fit(data.frame(x, bad = I(as.matrix(x)))), "`bad` holds a table or matrix")
  expect_refused(lingam_fit(matrix("a", 9, 2)), "`x1` must be numeric")
  expect_refused(lingam_fit(x$x1), "`x` must be a data frame or a matrix")
  expect_refused(lingam_fit(x[1]), "from 2 to 10000 columns")
  expect_refused(lingam_fit(matrix(0, 1, 10001)), "from 2 to 10000 columns")
  expect_refused(lingam_fit(cbind(x, x1 = 1)), "two columns named `x1`")
  for (rows in 0:3) expect_refused(lingam_fit(x[seq_len(rows), ]), "more rows than columns")
  expect_length(lingam_fit(x[1:4, ])$order, 3)
  expect_refused(lingam_fit(matrix(0, 100001, 2), measure = "kernel"), "at most 100000")
})

test_that("bad arguments are named", {
  expect_refused(lingam_fit(x, measure = "kernal"), "`measure` must be one of")
  expect_refused(lingam_fit(x, edges = "lasso"), "`edges` must be one of")
  expect_refused(lingam_fit(x, soft_prior = NA), "`soft_prior` must be TRUE or FALSE")
  expect_refused(lingam_fit(x, mesure = "kernel"), "Did you mean `measure`?")
  expect_refused(lingam_fit(x, group = "site"), "`group` must be the name of a column")
  expect_refused(lingam_fit(x, group = c(NA, 2:300)), "`group` has a missing value")
  expect_refused(lingam_fit(x, group = addNA(factor(rep(c(1, NA), 150)))), "`group` has a missing")
  expect_refused(lingam_fit(x, group = rep(1:2, c(297, 3))), "Group \"2\" has 3 rows for 3 columns")
})

test_that("a name is text, never code", {
  names(x) <- c("{stop('run')}", "a b`c", "caf\u00e9 %s")
  fit <- lingam_fit(x)
  expect_identical(names(fit$order), names(x)[c(3, 1, 2)])
  expect_output(print(fit), "{stop('run')}", fixed = TRUE)
  x[[1]] <- 1
  expect_refused(lingam_fit(x), "`{stop('run')}` is constant")
})

test_on_devices("groups may be interleaved, or given as a column", function(device) {
  site <- rep(c("b", "B", "b"), 100)
  fit <- lingam_fit(cbind(x, site), group = "site", edges = "ols", device = device)
  expect_named(coef(fit), c("B", "b"))
  sorted <- lingam_fit(x[order(site), ], group = sort(site), edges = "ols", device = device)
  expect_identical(coef(fit), coef(sorted))
  expect_within(residuals(fit)[site == "B", "x2"], residuals(lm(x2 ~ ., x[site == "B", ])))
  expect_identical(
    lingam_independence(fit)$B,
    lingam_independence(lingam_fit(x[site == "B", ], edges = "ols"))
  )
})
