skip_if_not_installed("Matrix")

seeds <- random_seeds(60)

# Each setting of the environment changes how the work is done, and must not change the model.
expect_same_under <- function(settings, device, seeds) {
  for (seed in seeds) {
    case <- monitored_case(seed)
    expected <- fit_model(case, "cpu", nthreads = 1)
    for (setting in settings) {
      actual <- withr::with_envvar(setting, fit_model(case, device))
      expect_same_model(actual, expected, paste("Case", seed, names(setting), setting))
    }
  }
}

test_that("the GPU grows the CPU's model", {
  skip_without_gpu()
  for (seed in seeds) {
    expect_same_on_gpu(monitored_case(seed), paste("Case", seed))
  }
})

test_that("a GPU with little memory grows the same model", {
  skip_without_gpu()
  settings <- list(c(ESPALIER_POOL_BYTES = "1"), c(ESPALIER_GPU_SHARED_KB = "48"))
  expect_same_under(settings, "cuda", seeds[seeds %% 3 == 0])
})

test_that("the number of threads does not change the model", {
  splits <- vapply(seeds, function(seed) {
    case <- monitored_case(seed)
    expected <- fit_model(case, nthreads = 1)
    threads <- several_threads(2 + seed %% 6)
    expect_same_model(fit_model(case, nthreads = threads), expected, paste("Case", seed))
    count_splits(expected$trees)
  }, 0)
  expect_gt(mean(splits > 0), 0.6)
})

test_that("the vector path and the size of the histogram pool do not change the model", {
  settings <- list(
    c(ESPALIER_SIMD = "baseline"), c(ESPALIER_SIMD = "avx2"),
    c(ESPALIER_POOL_BYTES = "1"), c(ESPALIER_POOL_BYTES = "200000")
  )
  expect_same_under(settings, "cpu", seeds[seeds %% 2 == 0])
})
