claims <- withr::with_seed(3, {
  data <- data.frame(f = factor(sample(3, 240, TRUE)), a = runif(240), exposure = rexp(240) + 0.1)
  mean <- data$exposure * c(0.5, 2, 9)[data$f]
  transform(data, count = rpois(240, mean), cost = rgamma(240, 2, 2 / mean), w = runif(240, 0.5, 2))
})

tweedie_deviance <- function(y, mu, power = 1.3) {
  2 * (y^(2 - power) / (1 - power) / (2 - power) - y * mu^(1 - power) / (1 - power) +
    mu^(2 - power) / (2 - power))
}

tweedie_family <- stats::quasi("log", list(
  name = "mu^1.3", varfun = function(mu) mu^1.3, validmu = function(mu) all(mu > 0),
  dev.resids = function(y, mu, wt) wt * tweedie_deviance(y, mu),
  initialize = expression(mustart <- y + 0.1)
))

test_on_devices("Poisson, gamma and Tweedie fits are those of glm()", function(device) {
  cases <- list(
    list(quote(count), poisson(), list(objective = "poisson")),
    list(quote(cost), Gamma("log"), list(objective = "gamma")),
    list(quote(count), tweedie_family, list(objective = "tweedie", tweedie_variance_power = 1.3))
  )
  for (case in cases) {
    formula <- eval(bquote(.(case[[1]]) ~ f + offset(log(exposure))))
    linear <- function(formula) glm(formula, case[[2]], claims, weights = w, epsilon = 1e-14)
    fit <- do.call(fit_levels, c(
      list(formula, claims, weights = claims$w, eval_set = list(x = claims, weights = claims$w)),
      case[[3]], nrounds = 8, device = device
    ))
    expect_equal(predict(fit, claims), unname(fitted(linear(formula))), tolerance = 1e-6)
    expect_equal(fit$history$deviance[8], deviance(linear(formula)) / sum(claims$w))
    expect_equal(fit$base_link, coef(linear(update(formula, ~ . - f)))[[1]], tolerance = 1e-6)
  }
})

test_on_devices("their derivatives are the numerical ones", function(device) {
  check <- function(y, settings, value) {
    expect_derivatives(
      claims[1:3], y, settings, numerical_loss(value),
      weights = claims$w, device = device
    )
  }
  count <- claims$count
  check(count, list(objective = "poisson"), function(link) -dpois(count, exp(link), log = TRUE))
  check(claims$cost, list(objective = "gamma"), function(link) -dexp(claims$cost, exp(-link), TRUE))
  check(count, list(objective = "tweedie"), function(link) {
    tweedie_deviance(count, exp(link), 1.5) / 2
  })
})

test_on_devices("twice the exposure doubles the mean, and none is an error", function(device) {
  fit <- gbt_fit(
    count ~ . - cost - w + offset(log(exposure)), claims,
    objective = "poisson", nrounds = 3, device = device
  )
  doubled <- predict(fit, transform(claims, exposure = 2 * exposure), device = device)
  expect_lt(max(abs(doubled / predict(fit, claims, device = device) - 2)), 1e-12)
  expect_refusal(predict(fit, claims[c("f", "a")]), "no column named `exposure`")
})

test_that("a rare, huge count does not send the fit astray", {
  y <- replace(rep(0:1, 500), 1:3, 1e5)
  x <- data.frame(rare = seq_along(y) <= 3)
  for (objective in c("poisson", "tweedie")) {
    fit <- gbt_fit(x, y, objective = objective, nrounds = 40, learning_rate = 1, reg_lambda = 0)
    expect_equal(predict(fit, x)[3:4], c(1e5, mean(y[-(1:3)])), tolerance = 1e-6)
  }
})

test_that("outcomes and arguments that do not suit the loss are refused", {
  fit_with <- function(y, ...) gbt_fit(claims["a"], y, nrounds = 1, ...)
  expect_refusal(fit_with(replace(claims$count, 5, -1), objective = "poisson"), "row 5 is -1")
  expect_refusal(fit_with(replace(claims$cost, 6, 0), objective = "gamma"), "row 6 is 0")
  expect_refusal(fit_with(claims$count, objective = "count:poisson"), "Did you mean \"poisson\"")
  expect_refusal(fit_with(claims$f, objective = "tweedie"), "must hold numbers")
  expect_refusal(fit_with(claims$cost, objective = "gamma", base_score = 0), "`base_score` must be")
  expect_refusal(fit_with(claims$cost, tweedie_variance_power = 1.2), "has no effect without")
  expect_refusal(
    fit_with(claims$cost, objective = "tweedie", tweedie_variance_power = 2), "below 2"
  )
  expect_equal(fit_with(claims$cost, objective = "gamma", base_score = 3)$base_link, log(3))
})
