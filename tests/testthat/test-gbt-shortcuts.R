# Large inputs take shortcuts that small ones do not, and must get the same answers.

test_that("a long table is binned and walked like its single rows", {
  withr::local_seed(1)
  rows <- 4000
  x <- data.frame(
    even = runif(rows), skewed = exp(8 * rnorm(rows)), tiny = 1e-320 * sample(50, rows, TRUE),
    huge = 1e308 * runif(rows, -1.7, 1.7), close = 1 + 2^-52 * sample(400, rows, TRUE),
    endless = sample(c(-Inf, 1:9, Inf, NA), rows, TRUE)
  )
  y <- rowSums(sin(vapply(x, rank, numeric(rows), ties.method = "min") / 100))
  for (max_bin in c(255, 1000)) {
    fit <- gbt_fit(x, y, nrounds = 4, max_depth = 9, max_bin = max_bin, seed = 1)
    trees <- gbt_trees(fit)
    expect_setequal(stats::na.omit(trees$feature), names(x))
    # Rows on the thresholds themselves are the likeliest to be misplaced.
    probes <- x
    for (name in names(x)) {
      thresholds <- trees$threshold[trees$feature %in% name]
      probes[[name]][sample(rows, rows / 2)] <- rep_len(thresholds, rows / 2)
    }
    in_pieces <- lapply(split(probes, ceiling(seq_len(rows) / 50)), predict, object = fit)
    expect_identical(predict(fit, probes), unlist(in_pieces, use.names = FALSE))
  }
})

test_that("the GPU sorts enough of a large factor's levels", {
  skip_without_gpu()
  withr::local_seed(1)
  level <- factor(sample(3000, 12000, TRUE))
  effects <- list(distinct = rnorm(3000), tied = sample(0:2, 3000, TRUE), ordered = 1:3000)
  for (effect in effects) {
    for (most in c(1, 17, 64, 600)) {
      expect_same_on_gpu(list(
        x = data.frame(level), y = effect[level], max_cat_threshold = most, cat_smooth = 0,
        min_data_per_group = 2, cat_penalty = 0.1, nrounds = 1, max_depth = 3, seed = 1
      ))
    }
  }
})

test_on_devices("the model kept for single rows follows every change to a fit", function(device) {
  fit <- gbt_fit(Sepal.Length ~ ., iris, nrounds = 5, max_cat_to_onehot = 1, seed = 1)
  expect_like_all_rows <- function(...) {
    expected <- predict(fit, iris, ...)[60]
    for (again in 1:2) expect_identical(predict(fit, iris[60, ], ..., device = device), expected)
    expected
  }
  whole <- expect_like_all_rows()
  expect_false(identical(expect_like_all_rows(nrounds = 2), whole))
  expect_like_all_rows()
  fit$forest$bin[1] <- 1L
  expect_false(identical(expect_like_all_rows(), whole))
  fit$forest$left[1] <- 1L
  expect_refusal(predict(fit, iris[60, ], device = device), "damaged")
})
