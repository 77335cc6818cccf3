# Every result that the core computes, on data with ragged chunks, groups, lags and near-ties.
all_results <- function(device, nthreads) {
  run <- function(f, ...) f(..., device = device, nthreads = nthreads)
  x <- simulate_lingam(2500, 9, errors = rnorm)
  fits <- list(
    direct = run(lingam_fit, x),
    groups = run(lingam_fit, x[, 1:5], group = rep(c(1, 2, 1, 1, 1, 1), length.out = 2500)),
    kernel = run(lingam_fit, x[1:150, 1:3], measure = "kernel"),
    series = run(lingam_var_fit, x[1:700, 1:5], lags = 2)
  )
  list(
    fits = lapply(fits, without_device),
    scores = lapply(fits, full_search, device, nthreads),
    effects = lapply(fits, run, f = lingam_effects, method = "regression"),
    replicates = lapply(fits, function(fit) without_device(run(lingam_bootstrap, fit, 3, 7))),
    criteria = run(lingam_var_fit, x[, 1:3], intercept = FALSE)$criteria,
    independence = run(lingam_independence, fits$series)
  )
}

test_that("results have the same bits for any thread count and vector path", {
  expected <- all_results("cpu", 1)
  expect_identical(all_results("cpu", 2), expected)
  for (path in c("baseline", "avx2")) {
    withr::local_envvar(ESPALIER_SIMD = path)
    expect_identical(all_results("cpu", 2), expected)
  }
})

test_that("results have the same bits on the GPU", {
  skip_without_gpu()
  expect_identical(all_results("cuda", 2), all_results("cpu", 1))
})

test_that("\"auto\" keeps small jobs on the CPU and gives large ones to the GPU", {
  expect_identical(lingam_fit(three_variables(100), device = "auto")$device, "cpu")
  expect_lt(lingam_seconds_saved(c(1e3, 5), "pwling", 1, 2), 0)
  expect_gt(lingam_seconds_saved(c(1e3, 5), "pwling", 100, 2), 0)
  expect_lt(lingam_seconds_saved(c(1e4, 20), "pwling", 1, 2), cuda_start_seconds)
  expect_gt(lingam_seconds_saved(c(1e6, 100), "pwling", 1, 2), cuda_start_seconds)
  expect_gt(hsic_seconds_saved(c(1e5, 5), 2), cuda_start_seconds)
})

test_that("a GPU that does not exist is an error, not a fit on the CPU", {
  x <- three_variables(100)
  expect_error(lingam_fit(x, device = "cuda:999"), class = "espalier_error_gpu")
  expect_error(lingam_var_fit(x, device = "cuda:999"), class = "espalier_error_gpu")
})

test_that("\"auto\" takes a running GPU for a large job", {
  skip_without_gpu()
  fit <- lingam_fit(simulate_lingam(2e4, 12), device = "auto", nthreads = 1)
  expect_identical(fit$device, "cuda")
})

test_on_devices("progress rises, and a failure in its callback stops the core", function(device) {
  fit <- lingam_fit(simulate_lingam(300, 8), device = device)
  seen <- numeric()
  arguments <- list(
    x = fit$data, lags = 0L, group_rows = 300L, soft_prior = FALSE, measure = 0L, edges = 0L
  )
  watch <- function(done) {
    seen <<- c(seen, done)
    if (done > 0.5) stop("enough")
  }
  settings <- runtime(choose_device(device), progress = watch)
  expect_error(.Call(ffi_lingam_fit, c(arguments, var = FALSE), settings), "enough")
  expect_true(length(seen) > 2 && all(diff(seen) > 0) && sum(seen > 0.5) == 1)
  expect_identical(lingam_fit(fit$data, device = device), fit)
})
