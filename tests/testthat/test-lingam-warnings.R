noise <- function(n = 500) runif(n, -1, 1)
persistent <- function(phi, n = 500) c(stats::filter(noise(n), phi, "recursive"))

test_that("series with a trend or a unit root are named, and their differences pass", {
  set.seed(1)
  x <- cbind(
    up = 1:500 / 100 + noise(), sound = persistent(0.7), down = persistent(0.5) - 1:500 / 300,
    walk = cumsum(noise()), bend = (1:500 - 250)^2 / 5000 + noise()
  )
  fits <- list(
    function(x) lingam_var_fit(x), function(x) lingam_var_fit(x * 1e200, lags = 0, edges = "none"),
    function(x) lingam_var_fit(x, intercept = FALSE), function(x) lingam_fit(ts(x))
  )
  for (fit in fits) {
    expect_warning(fit(x), "`up`, `down`, `walk`, and `bend` seem.*differences",
      class = "espalier_warning_nonstationary"
    )
    expect_no_warning(fit(diff(x)))
  }
  expect_warning(lingam_var_fit(log(EuStockMarkets)), "`DAX`, `SMI`, `CAC`, and `FTSE`")
  expect_no_warning(lingam_var_fit(diff(log(EuStockMarkets))))
})

test_that("stationary series, and a sorted table, draw no warning", {
  set.seed(1)
  for (k in 1:20) {
    expect_no_warning(lingam_var_fit(cbind(
      persistent(0.9), persistent(c(1.6, -0.7)), sin(1:500 * pi / 6) + noise(), rt(500, 2) + 1e4
    )))
    expect_no_warning(lingam_var_fit(replicate(3, persistent(0.5, 60))))
  }
  x <- three_variables(500)
  expect_no_warning(lingam_fit(x[order(x$x3), ]))
})

test_that("every discrete column is named, unless it is known to have no cause", {
  set.seed(1)
  dose <- noise()
  x <- data.frame(
    dose,
    cured = as.integer(dose + noise() > 0), rating = round(dose + noise()) / 10,
    visits = rpois(500, 1 + dose), count = rpois(500, 20 + 5 * dose)
  )
  for (fit in list(lingam_fit, lingam_var_fit)) {
    expect_warning(fit(x), "Columns `cured`, `rating`, and `visits` are discrete",
      class = "espalier_warning_discrete"
    )
    expect_warning(fit(x[1:2], edges = "none"), "Column `cured` is discrete")
    expect_no_warning(fit(x[1:2], prior = lingam_prior(x[1:2], exogenous = "cured")))
    expect_warning(fit(x, prior = lingam_prior(x, exogenous = "cured")), "Columns `rating` and")
    expect_no_warning(fit(x[c(1, 5)]))
  }
  site <- rep(1:2, 250)
  mixed <- cbind(dose, result = ifelse(site == 1, x$cured, dose + noise()))
  expect_warning(lingam_fit(mixed, group = site), "`result` is discrete.*within a group")
  expect_no_warning(lingam_fit(three_variables(6)))
})
