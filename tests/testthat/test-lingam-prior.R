variables <- c("x1", "x2", "x3")
x <- three_variables(1000)

test_that("the builder orients its pairs like the adjacency, and later arguments overwrite", {
  expected <- matrix(NA_integer_, 3, 3, dimnames = list(variables, variables))
  expected["x2", "x1"] <- 1L
  expected["x3", "x2"] <- 0L
  pairs <- list(c("x1", "x2"), c("x2", "x3"))
  for (no_paths in list(pairs, do.call(rbind, pairs), as.data.frame(do.call(rbind, pairs)))) {
    expect_identical(lingam_prior(x, paths = c("x1", "x2"), no_paths = no_paths), expected)
  }
  prior <- lingam_prior(variables, exogenous = "x2", sinks = "x3", paths = c("x1", "x2"))
  expect_identical(unname(prior), rbind(c(NA, NA, 0L), c(0L, NA, 0L), NA))
})

test_that("the builder names what is wrong", {
  expect_refused(lingam_prior(variables, sinks = "x9"), "`sinks` names `x9`")
  expect_refused(lingam_prior(variables, exogenous = 1), "`exogenous` must hold names")
  expect_refused(lingam_prior(variables, paths = variables), "`paths` must hold pairs")
  expect_refused(lingam_prior(variables, no_paths = c("x1", "x1")), "pairs `x1` with itself")
  expect_refused(lingam_prior(c("a", "a")), "`names` must be distinct")
})

test_on_devices("a prior overrules the data, and is matched by name", function(device) {
  prior <- lingam_prior(rev(variables), exogenous = "x2", sinks = "x3")
  for (soft in c(FALSE, TRUE)) {
    expect_named(lingam_fit(x, prior, soft, device = device)$order, c("x2", "x1", "x3"))
  }
  plain <- unname(prior[variables, variables])
  expect_identical(
    lingam_fit(x, replace(plain, is.na(plain), -1), device = device),
    lingam_fit(x, prior, device = device)
  )
})

test_that("no path in both directions bars the edge, but leaves an indirect path", {
  prior <- lingam_prior(variables, no_paths = list(c("x3", "x2"), c("x2", "x3")))
  fit <- lingam_fit(x, prior)
  expect_identical(as.data.frame(fit)[1:2], data.frame(from = c("x3", "x1"), to = c("x1", "x2")))
  expect_within(fit$adjacency["x2", "x1"], coef(lm(x2 ~ x1, x))[2])
})

test_that("a misshapen prior is refused", {
  expect_refused(lingam_fit(x, matrix(NA, 2, 2)), "must be a 3 by 3 matrix")
  expect_refused(lingam_fit(x, list()), "must be a 3 by 3 matrix")
  expect_refused(lingam_fit(x, matrix(0.5, 3, 3)), "must hold only 1")
  expect_refused(lingam_fit(x, lingam_prior(c("x1", "x2", "y"))), "not that of column `x3`")
})

test_that("a contradictory prior is refused with its cycle", {
  ring <- rbind(c(-1, -1, 1), c(1, -1, -1), c(-1, 1, -1))
  for (soft in c(FALSE, TRUE)) {
    expect_refused(lingam_fit(x, ring, soft), "cycle x1 -> x2 -> x3 -> x1")
    expect_refused(lingam_fit(x, diag(c(0, 1, 0)), soft), "cycle x2 -> x2")
    expect_refused(lingam_fit(x, rbind(c(0, 1, 0), c(1, 0, 0), 0), soft), "cycle x1 -> x2 -> x1")
    expect_refused(lingam_fit(x, rbind(0, c(1, 0, 0), c(0, 1, 0)), soft), "lead from `x1` to `x3`")
  }
})

test_that("a ring of no-paths is explained when hard, and fitted when soft", {
  prior <- lingam_prior(variables, no_paths = list(c("x1", "x2"), c("x2", "x3"), c("x3", "x1")))
  expect_refused(lingam_fit(x, prior), "asks for x1 -> x3 -> x2 -> x1")
  expect_identical(lingam_fit(x, prior, soft_prior = TRUE)$adjacency[which(prior == 0)], numeric(3))
})
