skip_if_not_installed("Matrix")

seeds <- random_seeds(40)

# Enough rows for several tiles and a part of one.
cases <- lapply(seeds, function(seed) {
  case <- random_case(seed)
  fit <- suppressWarnings(do.call(gbt_fit, c(case, device = "cpu")))
  list(seed = seed, fit = fit, x = case$x[seq_len(min(nrow(case$x), 70)), , drop = FALSE])
})

predict_case <- function(case, type, ...) {
  suppressWarnings(
    predict(case$fit, case$x, type, offset = if (!is.null(case$fit$offset)) 0.25, ...),
    classes = "espalier_warning_unseen_level"
  )
}

explain_case <- function(case, device = "cpu", nthreads = 1) {
  types <- c(leaf = "leaf", contrib = "contrib", interaction = "interaction")
  lapply(types, predict_case, case = case, device = device, nthreads = nthreads)
}

expect_same_explanations <- function(settings, device, nthreads = 2) {
  for (case in cases) {
    expected <- explain_case(case)
    for (setting in settings) {
      actual <- withr::with_envvar(setting, explain_case(case, device, nthreads))
      same <- identical(actual, expected, num.eq = FALSE)
      expect_true(same, label = paste("Case", case$seed, names(setting), setting))
    }
  }
}

test_that("interactions add up to SHAP values, and those to the link", {
  for (case in cases) {
    explained <- explain_case(case)
    scale <- max(abs(explained$interaction), abs(case$fit$forest$value))
    label <- paste("The error in case", case$seed)
    links <- predict_case(case, "link")
    expect_lte(max(abs(sum_columns(explained$contrib) - links)), 1e-13 * scale, label)
    pairs <- explained$interaction
    expect_lte(max(abs(sum_columns(pairs) - explained$contrib)), 1e-13 * scale, label)
    expect_true(identical(pairs, aperm(pairs, c(1, 3, 2, 4)[seq_along(dim(pairs))])))
  }
})

test_that("threads and vector paths do not change an explanation", {
  settings <- lapply(c("baseline", "avx2", "avx512"), function(path) c(ESPALIER_SIMD = path))
  expect_same_explanations(settings, "cpu", several_threads(3))
})

test_that("the GPU gives the CPU's explanations, with much memory or little", {
  skip_without_gpu()
  settings <- list(
    c(ESPALIER_POOL_BYTES = NA), c(ESPALIER_POOL_BYTES = "30000", ESPALIER_GPU_SHARED_KB = "16")
  )
  expect_same_explanations(settings, "cuda")
})

test_on_devices("a model of several batches of trees is explained as a whole", function(device) {
  mixed <- mixed_table(3000)
  fit <- gbt_fit(mixed$x, mixed$y, nrounds = 100, max_depth = 11, reg_lambda = 0, device = "cpu")
  case <- list(fit = fit, x = mixed$x[1:33, ])
  expect_gt(count_splits(gbt_trees(fit)), 2^15)
  explained <- explain_case(case, device, nthreads = 2)
  expect_true(identical(explained, explain_case(case)))
  expect_close(rowSums(explained$contrib), predict_case(case, "link"))
  expect_close(sum_columns(explained$interaction), explained$contrib)
})
