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

test_that("a long table of factors is walked like its single rows, on every vector path", {
  withr::local_seed(1)
  rows <- 4096 + 77
  counts <- c(few = 3, word = 31, words = 32, half = 128, byte = 254, wide = 400)
  x <- list2DF(lapply(counts, function(count) factor(sample(count, rows, TRUE), seq_len(count))))
  y <- rowSums(vapply(x, function(column) scale(rnorm(400)[column]), numeric(rows)))
  x[] <- lapply(x, replace, sample(rows, 200), NA)
  fit <- gbt_fit(x, y,
    nrounds = 12, max_depth = 7, colsample_bynode = 0.3, min_data_per_group = 1, cat_penalty = 0,
    max_cat_threshold = 200, derive = "none", seed = 1
  )
  trees <- gbt_trees(fit)
  expect_setequal(trees$feature[trees$node <= 15 & !is.na(trees$feature)], names(x))
  in_pieces <- lapply(split(x, ceiling(seq_len(rows) / 50)), predict, object = fit, device = "cpu")
  for (path in c("baseline", "avx2", "avx512")) {
    withr::local_envvar(ESPALIER_SIMD = path)
    expect_identical(predict(fit, x, device = "cpu"), unlist(in_pieces, use.names = FALSE))
  }
})

test_that("a long table's trees are the same whether its classes grow together or in turn", {
  withr::local_seed(1)
  rows <- 40000
  x <- data.frame(a = runif(rows), b = runif(rows), level = factor(sample(9, rows, TRUE)))
  y <- cut(x$a * x$b + as.integer(x$level) %% 2 / 3 + runif(rows), 4)
  for (growth in list(list(subsample = 0.6), list(grow_policy = "lossguide", max_leaves = 20))) {
    # These thread counts grow one, three and all four trees at a time.
    forests <- lapply(1:3, function(nthreads) {
      settings <- list(nrounds = 2, seed = 1, device = "cpu", nthreads = several_threads(nthreads))
      do.call(gbt_fit, c(list(x, y), settings, growth))$forest
    })
    expect_identical(forests[[1]], forests[[3]])
    expect_identical(forests[[2]], forests[[3]])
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

test_that("a long column gets a bin for a value that only one of its rows has", {
  rows <- 600000
  x <- data.frame(few = rep_len(c(1, NA, 2, -0), rows), more = rep(1:300, each = rows / 300))
  x$few[c(rows / 2 + 1, rows - 1, rows)] <- c(7, 8, 9)
  weights <- replace(rep(1, rows), rows - 1, 0)
  bins <- gbt_fit(x, x$more, weights = weights, nrounds = 1, max_bin = 255)$bins
  expect_identical(cuts_of(bins, 1), c(0.5, 1.5, 4.5, 8))
  expect_identical(bins$counts[2], 255L)
})

test_that("the GPU predicts a long table in blocks as the CPU does whole", {
  skip_without_gpu()
  withr::local_seed(1)
  x <- data.frame(matrix(rnorm(3000 * 4), 3000), count = rpois(3000, 9), unused = 1)
  x$level <- factor(sample(400, 3000, TRUE))
  y <- x$X1 * x$X2 + x$count / 3 + as.integer(x$level) %% 3 + rnorm(3000)
  long <- x[sample(3000, 300001, TRUE), ]
  long$X1[sample(300001, 1000)] <- NA
  fit_on <- function(x, y, ...) suppressWarnings(gbt_fit(x, y, nrounds = 5, seed = 1, ...))
  fits <- list(
    short = fit_on(x[1:5], y), deep = fit_on(x[1:5], y, max_depth = 14), levels = fit_on(x, y),
    classes = fit_on(x, cut(y, 3)), too_wide = fit_on(x, factor(rank(y) %/% 150))
  )
  for (fit in fits) {
    offset <- matrix(runif(300001 * fit$objective$outputs), 300001)
    link <- function(device) predict(fit, long, "link", offset = drop(offset), device = device)
    expect_identical(link("cuda"), link("cpu"))
  }
})

test_that("uploading a table in pieces, and growing many trees in groups, change nothing", {
  skip_without_gpu()
  withr::local_seed(1)
  x <- matrix(runif(3e5 * 45), 3e5)
  expect_same_on_gpu(list(x = x, y = x[, 1] + x[, 45], nrounds = 2, seed = 1))
  x <- x[1:3000, 1:3]
  classes <- factor(floor(70 * x[, 1] * x[, 2]^0.1))
  expect_same_on_gpu(list(
    x = x, y = classes, nrounds = 2, max_depth = 8, min_child_weight = 0, subsample = 0.7, seed = 1
  ))
})

test_that("the GPU's bounds in single precision rule out no column that wins in double", {
  skip_without_gpu()
  withr::local_seed(1)
  rows <- 5000
  shared <- runif(rows)
  # Each column differs from the others in a few rows, and some not at all.
  x <- vapply(1:600, function(j) replace(shared, sample(rows, j %% 4), runif(1)), shared)
  x[runif(length(x)) < 0.001 & col(x) %% 3 == 0] <- NA
  y <- sin(9 * shared) + rnorm(rows, sd = 0.01)
  cases <- list(
    list(y = y), list(y = y + 1e4, base_score = 0), list(y = y * 1e-3, reg_alpha = 0.01),
    list(y = y, weights = 10^runif(rows, -6, 6), reg_lambda = 0, min_child_weight = 0),
    list(y = y, min_data_in_leaf = 300, max_thresholds = 8),
    list(y = y, monotone_constraints = rep_len(c(1, 0, -1), 600))
  )
  for (multiprocessors in c("1", "1000")) {
    withr::local_envvar(ESPALIER_GPU_MULTIPROCESSORS = multiprocessors)
    for (case in cases) expect_same_on_gpu(c(case, list(x = x, nrounds = 2, seed = 1)))
  }
})
