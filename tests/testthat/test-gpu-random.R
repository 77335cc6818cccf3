skip_if_not_installed("Matrix")

seeds <- random_seeds(60)

test_that("the GPU grows the CPU's model", {
  skip_without_gpu()
  for (seed in seeds) {
    expect_same_on_gpu(monitored_case(seed), paste("Case", seed))
  }
})

test_that("a smaller GPU grows the same model", {
  skip_without_gpu()
  settings <- list(c(ESPALIER_POOL_BYTES = "1"), c(ESPALIER_GPU_SHARED_KB = "48"))
  expect_same_under(settings, "cuda", seeds[seeds %% 3 == 0])
  expect_same_under(list(c(ESPALIER_GPU_MULTIPROCESSORS = "1")), "cuda", seeds[seeds %% 5 < 2])
})
