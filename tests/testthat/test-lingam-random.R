random_causal_case <- function(seed) {
  set.seed(seed)
  measure <- if (runif(1) < 0.1) "kernel" else "pwling"
  p <- 1 + sample.int(if (measure == "kernel") 2 else 11, 1)
  rows <- 8 * p + sample.int(if (measure == "kernel") 60 else one_of(50, 600, 2600), 1)
  law <- one_of(runif, rexp, rnorm, function(n) rt(n, 2), function(n) rpois(n, 3))
  x <- simulate_lingam(rows, p, seed, law) * rep(10^runif(p, -3, 3), each = rows)
  roles <- paste0("x", sample.int(p))
  shared <- list(
    x = x, measure = measure, edges = one_of("adaptive_lasso", "ols"), soft_prior = runif(1) < 0.5,
    prior = sometimes(lingam_prior(x, exogenous = roles[1], sinks = sometimes(roles[2], 0.5)))
  )
  if (runif(1) < 0.7) {
    group <- sometimes(sample(rep_len(c(1, 2, 2, 3), rows)))
    return(list(f = lingam_fit, arguments = c(shared, list(group = group))))
  }
  series <- list(lags = sometimes(2, 0.5), prune = runif(1) < 0.5, intercept = runif(1) < 0.5)
  list(f = lingam_var_fit, arguments = c(shared, series))
}

random_causal_results <- function(seed, ...) {
  case <- random_causal_case(seed)
  fit <- despite_data(do.call(case$f, c(case$arguments, list(...))))
  list(
    fit = without_device(fit),
    replicates = suppressWarnings(lingam_bootstrap(fit, 3, seed, ...)$replicates),
    independence = if (nrow(fit$data) < 300) lingam_independence(fit, ...)
  )
}

test_on_devices("random fits are those of one CPU thread and its narrowest path", function(device) {
  for (seed in random_seeds(25)) {
    expected <- withr::with_envvar(
      c(ESPALIER_SIMD = "baseline"), random_causal_results(seed, device = "cpu", nthreads = 1)
    )
    found <- random_causal_results(seed, device = device, nthreads = 2)
    expect_identical(found, expected, label = paste("Case", seed))
  }
})
