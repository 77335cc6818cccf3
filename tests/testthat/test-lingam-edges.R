# A prior that fixes the order as that of the columns.
in_column_order <- function(p) {
  prior <- matrix(NA, p, p)
  prior[upper.tri(prior)] <- 0
  prior
}

last_row <- function(x) unname(lingam_fit(x, in_column_order(ncol(x)))$adjacency[ncol(x), ])

# The whole path by the textbook's steps, on the rows. Returns the support and the number of drops.
reference_lasso <- function(x, y) {
  n <- nrow(x)
  x <- reference_standardise(x)
  y <- drop(reference_standardise(cbind(y)))
  full <- lm.fit(x, y)
  x <- x * rep(abs(full$coefficients), each = n)
  noise <- sum(full$residuals^2) / (n - ncol(x) - 1)
  beta <- numeric(ncol(x))
  active <- which.max(abs(crossprod(x, y)))
  best <- list(score = n / noise, support = integer(), drops = 0)
  repeat {
    gradient <- drop(crossprod(x, y - x %*% beta))
    lambda <- max(abs(gradient))
    direction <- solve(crossprod(x[, active, drop = FALSE]), sign(gradient[active]))
    decline <- drop(crossprod(x, x[, active, drop = FALSE] %*% direction))
    falls <- cbind((lambda - gradient) / (1 - decline), (lambda + gradient) / (1 + decline))
    falls[active, ] <- -beta[active] / direction
    falls[!(falls > 1e-7 * lambda)] <- Inf
    fall <- min(falls, lambda)
    beta[active] <- beta[active] + fall * direction
    changed <- row(falls)[falls == fall][1]
    best$drops <- best$drops + changed %in% active
    beta[intersect(active, changed)] <- 0
    active <- setdiff(union(active, changed), intersect(active, changed))
    score <- sum((y - x %*% beta)^2) / noise + sum(beta != 0) * log(n)
    if (score < best$score) best[c("score", "support")] <- list(score, which(beta != 0))
    if (fall == lambda) {
      return(best)
    }
  }
}

test_that("the support is the best on the whole lasso path, drops included", {
  drops <- 0
  for (seed in 1:60) {
    set.seed(seed)
    q <- c(6, 12, 30, 90)[seed %% 4 + 1]
    x <- matrix(runif(150 * q), 150) + 2 * matrix(runif(450), 150) %*% matrix(rnorm(3 * q), 3)
    y <- drop(x[, 1:4] %*% rnorm(4, sd = 0.5)) + runif(150)
    expected <- reference_lasso(x, y)
    slopes <- last_row(cbind(x, y))
    expect_identical(which(slopes != 0), expected$support)
    expect_within(slopes[expected$support], coef(lm(y ~ x[, expected$support]))[-1])
    drops <- drops + expected$drops
  }
  expect_gt(drops, 10)
})

test_that("a clear edge survives beside a far stronger one", {
  set.seed(1)
  a <- runif(1000)
  b <- runif(1000)
  for (strength in c(1e4, 3e5)) {
    y <- strength * a + b + runif(1000)
    expect_within(last_row(cbind(a, b, y))[1:2], coef(lm(y ~ a + b))[-1], 1e-6)
  }
})

test_that("the path is not cut off at 500 steps", {
  set.seed(1)
  # The lagged values give each of three variables 510 regressors, of which one needs them all.
  x <- matrix(runif(3 * 3000), ncol = 3)
  past <- function(values, slopes) stats::filter(values, c(0, slopes), sides = 1, circular = TRUE)
  x[, 3] <- x[, 3] / 1000 + past(x[, 1] + x[, 2], rep(1, 255)) + past(x[, 1], runif(255))
  fit <- lingam_var_fit(x, lags = 255)
  expect_gte(sum(vapply(fit$lag_adjacency, function(slopes) slopes[3, 1:2] != 0, logical(2))), 510)
})

test_that("coefficients follow the columns' units", {
  x <- three_variables(2000)
  for (edges in c("adaptive_lasso", "ols")) {
    expected <- coef(lingam_fit(x, edges = edges))
    for (units in list(c(1e5, 1, 1), c(1, 1, 1e5), c(1e-100, 1e100, 1))) {
      scaled <- coef(lingam_fit(x * rep(units, each = 2000), edges = edges))
      expect_graph(scaled / outer(units, units, "/"), expected)
    }
  }
  expect_refused(lingam_fit(x * rep(c(1, 1e200, 1e-200), each = 2000)), "overflows")
})

test_that("least squares, its intercepts and its residuals are those of lm()", {
  x <- three_variables(500)
  fit <- lingam_fit(x, edges = "ols")
  model <- lm(x2 ~ x1 + x3, x)
  expect_within(c(fit$intercept["x2"], fit$adjacency["x2", c("x1", "x3")]), coef(model), 1e-11)
  expect_within(residuals(fit)[, "x2"], residuals(model), 1e-11)
})

test_that("total effects over 2^58 paths take no time", {
  fit <- lingam_fit(simulate_lingam(200, 60), in_column_order(60), edges = "ols")
  expected <- solve(diag(60) - fit$adjacency) - diag(60)
  expect_within(effect_matrix(lingam_effects(fit), fit$variables), expected)
  expect_refused(lingam_paths(lingam_bootstrap(fit, 1), "x1", "x60"), "more than 10000 paths")
})
