skip_if_not_installed("Matrix")

seeds <- random_seeds(60)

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

test_that("threads that share a large node's blocks of rows give one thread's model", {
  withr::local_seed(1)
  rows <- 200003
  x <- data.frame(matrix(rnorm(10 * rows), rows), town = random_factor(rows, 300))
  case <- list(x = x, y = x$X1 + rnorm(rows), nrounds = 2, max_depth = 4, min_data_in_leaf = 5)
  expected <- fit_model(c(case, seed = 1), nthreads = 1)
  expect_gt(count_splits(expected$trees), 20)
  expect_same_model(fit_model(c(case, seed = 1), nthreads = several_threads(3)), expected)
})

test_that("so do threads that share unused groups, a very large factor, or several trees", {
  withr::local_seed(1)
  rows <- 60001
  x <- data.frame(matrix(rnorm(3 * rows), rows), id = factor(sample(9000, rows, TRUE)))
  y <- x$X1 + as.integer(x$id) %% 2 + rnorm(rows)
  for (y in list(y, cut(y, 3))) {
    case <- list(
      x = x, y = y, nrounds = 6, max_depth = 3, colsample_bytree = 0.5, min_data_per_group = 1,
      cat_penalty = 0, derive = "none", seed = 1
    )
    expected <- fit_model(case, nthreads = 1)
    expect_gt(count_splits(expected$trees), 20)
    for (threads in c(2, 12)) {
      expect_same_model(fit_model(case, nthreads = several_threads(threads)), expected)
    }
  }
})

test_that("the vector path and the size of the histogram pool do not change the model", {
  settings <- list(
    c(ESPALIER_SIMD = "baseline"), c(ESPALIER_SIMD = "avx2"),
    c(ESPALIER_POOL_BYTES = "1"), c(ESPALIER_POOL_BYTES = "200000")
  )
  expect_same_under(settings, "cpu", seeds[seeds %% 2 == 0])
})
