order_of <- function(x, ...) unname(lingam_fit(x, edges = "none", ...)$order)

test_on_devices("three variables and 100,000 rows give the order 3, 1, 2", function(device) {
  fit <- lingam_fit(three_variables(1e5), device = device)
  expect_identical(fit$order, c(x3 = 3L, x1 = 1L, x2 = 2L))
  expect_graph(fit$adjacency, rbind(c(0, 0, 3), c(1, 0, 6), 0), tolerance = 0.05)
})

test_on_devices("the order is that of the definition", function(device) {
  laws <- list(runif, rexp, rnorm, function(n) rt(n, 2))
  sizes <- list(c(12, 5), c(100, 8), c(255, 7), c(256, 3), c(257, 6), c(2049, 9), c(4500, 5))
  for (k in seq_along(sizes)) {
    x <- simulate_lingam(sizes[[k]][1], sizes[[k]][2], k, laws[[k %% 4 + 1]])
    fit <- lingam_fit(x, edges = "none", device = device)
    expect_identical(unname(fit$order), reference_order(x))
    # At 100 rows, a divisor of n - 1 anywhere would move these by about 1e-3.
    expect_within(full_search(fit, device)$scores[, 1], reference_scores(x), 1e-11)
  }
})

test_on_devices("abandoning candidates never changes the winner", function(device) {
  for (seed in 1:6) {
    # Independent or Gaussian columns leave nothing but near-ties.
    x <- simulate_lingam(1500, 24, seed, if (seed %% 2) rnorm else runif)
    if (seed > 4) x[] <- runif(length(x))
    fit <- lingam_fit(x, group = if (seed %% 3 == 0) rep(1:3, 500), edges = "none", device = device)
    expect_identical(unname(fit$order), full_search(fit, device)$order)
  }
})

# Swapping the columns only reorders the rows, so the two scores differ by rounding and the nudge.
near_tie <- function(nudge) {
  pair <- simulate_lingam(1000, 2)
  x <- rbind(pair, pair[, 2:1])
  x[1, 1] <- x[1, 1] + nudge
  x
}

test_on_devices("margins far below float's precision are decided correctly", function(device) {
  orders <- lapply(c(1e-7, -1e-7), function(nudge) {
    x <- near_tie(nudge)
    expect_lt(sqrt(-min(reference_scores(x))), 1e-9)
    expect_identical(order_of(x, device = device), reference_order(x))
    reference_order(x)
  })
  expect_identical(orders[[1]], rev(orders[[2]]))
})

test_on_devices("an exact tie goes to the lowest column", function(device) {
  x <- expand.grid(a = c(-1, 1), b = c(-1, 1), c = c(-1, 1), copy = 1:8)[1:3]
  fit <- despite_data(lingam_fit(x, device = device))
  expect_identical(full_search(fit, device)$scores[, 1], c(0, 0, 0))
  expect_identical(unname(fit$order), 1:3)
})

test_on_devices("shifting and rescaling columns leaves the order alone", function(device) {
  x <- simulate_lingam(2000, 6)
  moved <- t(t(x) * c(1e-200, -1, 1e200, 1e-5, 3, 1) + c(0, 1e6, 0, 0, -5, 1e8))
  expect_identical(order_of(moved, device = device), order_of(x, device = device))
})

test_on_devices("an outlier beyond the range of cosh does not overflow", function(device) {
  x <- as.matrix(three_variables(6e5))
  x[1, ] <- x[1, ] + 1e4 * c(3, 9, 1)
  expect_identical(cosh(max(reference_standardise(x))), Inf)
  fit <- lingam_fit(x, edges = "none", device = device)
  expect_identical(unname(fit$order), c(3L, 1L, 2L))
  expect_equal(full_search(fit, device)$scores[, 1], reference_scores(x), tolerance = 1e-7)
})

test_on_devices("overflow on both sides of a pair does not give the input order", function(device) {
  x <- as.matrix(three_variables(6e5)[c("x1", "x3")])
  x[1:2, ] <- rbind(1e4 * c(3, 1), c(1e6, 0))
  z <- reference_standardise(x)
  expect_identical(cosh(apply(abs(z), 2, max)), c(x1 = Inf, x3 = Inf))
  orders <- lapply(list(x, x[, 2:1]), function(x) names(lingam_fit(x, device = device)$order))
  expect_identical(orders, rep(list(colnames(x)[reference_order(x)]), 2))
})

test_on_devices("scores stay accurate when a cause explains nearly everything", function(device) {
  x <- simulate_lingam(3000, 4)
  cause <- runif(3000)
  x <- cbind(cause, x + 1e5 * cause)
  prior <- rbind(c(NA, 0, 0, 0, 0), matrix(NA, 4, 5))
  scores <- full_search(lingam_fit(x, prior, edges = "none", device = device), device)$scores
  expect_within(scores[-1, 2], reference_scores(residuals(lm(x[, -1] ~ cause))), 1e-10)
})

test_on_devices("integer columns are not truncated", function(device) {
  x <- round(4 * simulate_lingam(500, 6))
  whole <- array(as.integer(x), dim(x))
  despite_data({
    expect_identical(order_of(whole, device = device), reference_order(x))
    expect_identical(coef(lingam_fit(as.data.frame(whole)))[1:36], coef(lingam_fit(x))[1:36])
  })
})

kernel_information <- function(u, w) {
  n <- length(u)
  smoother <- function(v) {
    gram <- exp(-outer(v, v, "-")^2 / (2 * (if (n > 1000) 0.5 else 1)^2))
    solve(gram + diag(n * (if (n > 1000) 0.002 else 0.02) / 2, n), gram)
  }
  -0.5 * c(determinant(diag(n) - tcrossprod(smoother(u) %*% smoother(w)))$modulus)
}

test_on_devices("the low-rank kernel measure is close to the full one", function(device) {
  x <- simulate_lingam(1001, 2, errors = rexp)
  z <- reference_standardise(x)
  full <- kernel_information(z[, 1], z[, 2] - mean(z[, 1] * z[, 2]) * z[, 1])
  fit <- lingam_fit(x, measure = "kernel", device = device)
  expect_within(full_search(fit, device)$scores[1, 1], full, 1e-6)
})

test_on_devices("the kernel measure spares a variable the prior detaches", function(device) {
  x <- simulate_lingam(120, 3, errors = rexp)
  x <- cbind(x, x[, 3] + rexp(120))
  prior <- rbind(c(NA, 0, 0, 0), c(0, NA, 0, 0), c(0, 0, NA, NA), c(0, 0, NA, NA))
  z <- reference_standardise(x)
  others <- cbind(z[, 2] - mean(z[, 1] * z[, 2]) * z[, 1], z[, 3:4])
  fit <- lingam_fit(x, prior, soft_prior = TRUE, measure = "kernel", device = device)
  expected <- sum(apply(others, 2, kernel_information, u = z[, 1]))
  expect_within(full_search(fit, device)$scores[1, 1], expected, 1e-11)
})
