mixed <- mixed_table(600)
some <- mixed$x[1:37, ]
mixed_fit <- gbt_fit(mixed$x, mixed$y, nrounds = 3, max_depth = 6, max_bin = 400, device = "cpu")

test_on_devices("factors, NA and repeated features get their Shapley values", function(device) {
  expect_setequal(stats::na.omit(gbt_trees(mixed_fit)$feature), names(some))
  expect_shapley(mixed_fit, some, device)
})

test_on_devices("each class gets its own, from the rounds asked for", function(device) {
  classes <- cut(mixed$y, 3, c("low", "middle", "high"))
  fit <- gbt_fit(mixed$x, classes, nrounds = 3, max_depth = 3, weights = rep(1:3, 200))
  expect_shapley(fit, some, device, rounds = 2)
  fit$best_round <- 2L
  values <- predict(fit, some, "contrib", device = device)
  expect_identical(values, predict(fit, some, "contrib", nrounds = 2, device = device))
  expect_identical(dimnames(values)[[3]], levels(classes))
  expect_close(sum_columns(values), predict(fit, some, "link"))
})

test_on_devices("sparse rows are explained like dense ones", function(device) {
  skip_if_not_installed("Matrix")
  withr::local_seed(2)
  x <- matrix(rnorm(2000) * (runif(2000) < 0.08), 400, dimnames = list(NULL, letters[1:5]))
  y <- x[, 1] * (x[, 2] == 0) + drop(x %*% 1:5)
  x[sample.int(2000, 20)] <- NA
  sparse <- Matrix::Matrix(x, sparse = TRUE)
  fit <- gbt_fit(sparse, y, nrounds = 2, max_depth = 5)
  expect_shapley(fit, as.data.frame(x), device, newdata = sparse)
  expect_identical(predict(fit, sparse, "contrib", device = device), predict(fit, x, "contrib"))
})

test_on_devices("paths on either side of a larger quadrature rule are exact", function(device) {
  withr::local_seed(3)
  for (depth in c(1, 8, 9)) {
    fit <- chain_fit(seq_len(depth), rep(40, depth), runif(depth), rnorm(depth + 1))
    x <- as.data.frame(matrix(sample.int(256, 6 * depth, TRUE), 6))
    expect_shapley(fit, x, device)
  }
})

test_on_devices("a path of 255 splits on three features is exact", function(device) {
  withr::local_seed(4)
  fit <- chain_fit(rep(1:3, 85), 1:255, runif(255, 0.9, 1), rnorm(256))
  x <- as.data.frame(rbind(256, 1, matrix(sample.int(256, 30, TRUE), 10)))
  expect_shapley(fit, x, device)
})

test_on_devices("a path of 255 different features is exact", function(device) {
  withr::local_seed(5)
  onward <- runif(255, 0.97, 1)
  x <- matrix(200, 3, 255)
  x[2, 100] <- x[3, c(1, 30, 255)] <- 1
  # With one leaf that is not zero, the subsets of each size can be summed by multiplying out.
  expected <- t(apply(x > 100, 1, function(passes) {
    vapply(1:255, function(i) {
      by_size <- 1
      for (j in (1:255)[-i]) by_size <- c(by_size * onward[j], 0) + c(0, by_size * passes[j])
      (passes[i] - onward[i]) * sum(by_size / (255 * choose(254, 0:254)))
    }, 0)
  }))
  fit <- chain_fit(1:255, rep(100, 255), onward, c(numeric(255), 1))
  expect_close(predict(fit, x, "contrib", device = device)[, 1:255], expected, 1e-12)

  fit <- chain_fit(1:255, rep(100, 255), runif(255)^2, rnorm(256))
  values <- predict(fit, x, "contrib", device = device)
  expect_close(rowSums(values), predict(fit, x, "link"), 1e-12)
  expect_identical(values, predict(fit, x, "contrib", device = "cpu", nthreads = 1))
})

test_on_devices("weights of zero, and extreme ones, are explained", function(device) {
  x <- expand.grid(V1 = c(1, 100, 256), V2 = c(1, 100, 256), V3 = c(1, 256))
  for (onward in list(c(0.5, 0, 0.5, 0.5, 0.5), c(1, 1, 0.3, 1, 0), rep(1e-70, 5))) {
    fit <- chain_fit(c(1, 2, 1, 3, 2), c(50, 50, 150, 50, 150), onward, c(3, -1, 4, 1, -5, 9))
    expect_shapley(fit, x, device)
  }
})

test_on_devices("a huge leaf with little weight does not round the rest away", function(device) {
  fit <- chain_fit(1:3, rep(100, 3), c(0.5, 0.5, 1e-12), c(1, 2, 3, 1e12))
  expect_shapley(fit, data.frame(V1 = c(1, 200, 200), V2 = c(1, 1, 200), V3 = 1), device)
})

test_on_devices("results keep their shape with no rows, rounds or splits", function(device) {
  explain <- function(...) predict(..., device = device)
  expect_identical(dim(explain(mixed_fit, some[0, ], "contrib")), c(0L, 6L))
  expect_identical(dim(explain(mixed_fit, some[0, ], "interaction")), c(0L, 6L, 6L))
  expect_identical(
    explain(mixed_fit, some[33, ], "interaction"),
    explain(mixed_fit, some, "interaction")[33, , , drop = FALSE]
  )
  expect_identical(
    unname(explain(mixed_fit, some[1, ], "contrib", nrounds = 0)),
    cbind(0, 0, 0, 0, 0, mixed_fit$base_link)
  )
  fit <- suppressWarnings(gbt_fit(mixed$x, mixed$y, nrounds = 2, min_split_loss = 1e9))
  expect_shapley(fit, some, device)
})

test_on_devices("a damaged fit is refused", function(device) {
  damaged <- function(field, value) {
    mixed_fit$forest[[field]] <- value
    mixed_fit
  }
  weights <- mixed_fit$forest$weight
  bad <- c(lapply(c(NA, -1, Inf), replace, x = weights, list = 2), list(weights[-1], NULL))
  for (weight in bad) {
    expect_refusal(predict(damaged("weight", weight), some, "contrib", device = device), "weight")
  }
  for (type in c("leaf", "contrib", "interaction")) {
    looped <- damaged("left", replace(mixed_fit$forest$left, 1, 1L))
    expect_refusal(predict(looped, some, type, device = device), "damaged")
    overrun <- replace(mixed_fit, "best_round", 4L)
    expect_refusal(predict(overrun, some, type, device = device), "best_round")
  }
})

test_on_devices("a result too large for memory is refused", function(device) {
  skip_if_not_installed("Matrix")
  x <- Matrix::sparseMatrix(1:100, rep(1, 100), x = 1, dims = c(20000, 50000))
  fit <- gbt_fit(x, x[, 1], nrounds = 1, device = "cpu")
  expect_error(predict(fit, x, "interaction", device = device), "400016.0 GB.*newdata",
    class = "espalier_error_memory"
  )
})

test_on_devices("the last rows of more than 2^31 values are right", function(device) {
  skip_if_not(isTRUE(as.logical(Sys.getenv("ESPALIER_LARGE_TESTS"))), "needs 18 GB")
  rows <- 43000
  x <- Matrix::sparseMatrix(rows - 0:99, rep(50000, 100), x = 1, dims = c(rows, 50000))
  fit <- gbt_fit(x, x[, 50000], nrounds = 2, device = "cpu")
  last <- rows - 0:199
  values <- predict(fit, x, "contrib", device = device)[last, ]
  expect_identical(values, predict(fit, x[last, ], "contrib", device = "cpu"))
  expect_close(rowSums(values), predict(fit, x[last, ], "link"))
})

# R acts on a time limit where it acts on an interrupt.
test_on_devices("a long explanation stops promptly, and the next one works", function(device) {
  skip_if_sanitized()
  expected <- predict(mixed_fit, some, "contrib", device = device)
  long <- mixed_fit
  long$forest <- lapply(long$forest, rep, 2000)
  long$best_round <- 6000L
  many <- list2DF(lapply(mixed$x, rep, 1000))
  withr::local_envvar(ESPALIER_POOL_BYTES = "3000000")
  withr::defer(setTimeLimit())
  started <- Sys.time()
  expect_error(regexp = gettext("reached elapsed time limit", domain = "R"), {
    setTimeLimit(elapsed = 0.5, transient = TRUE)
    predict(long, many, "contrib", device = device)
  })
  expect_lt(difftime(Sys.time(), started, units = "secs"), 10)
  expect_identical(predict(mixed_fit, some, "contrib", device = device), expected)
})

test_on_devices("the baseline is the weighted mean link of the training rows", function(device) {
  withr::local_seed(1)
  x <- data.frame(a = rnorm(20000), f = factor(sample(9, 20000, TRUE)))
  y <- runif(20000) < plogis(2 * x$a - 4)
  weights <- rexp(20000) * (runif(20000) < 0.9)
  expect_baseline <- function(fit, weights = rep(1, 20000)) {
    baseline <- predict(fit, x[1, ], "contrib", device = device)[[1, "(Intercept)"]]
    expect_equal(baseline, weighted.mean(predict(fit, x, "link"), weights), tolerance = 1e-10)
  }
  fit_with <- function(...) gbt_fit(x, y, nrounds = 20, seed = 1, device = device, ...)
  plain <- fit_with()
  expect_baseline(plain)
  expect_baseline(fit_with(subsample = 0.3, sampling_method = "gradient_based"))
  expect_baseline(fit_with(weights = weights, init_model = plain), weights)
  large <- fit_with(weights = weights, max_depth = 0, min_child_weight = 0)
  expect_baseline(large, weights)
  cv <- gbt_cv(x, y, weights = weights, nfold = 2, nrounds = 5, device = device)
  expect_baseline(cv$fits[[2]], weights * (cv$folds != 2))
})

test_on_devices("a node's weight is that of its rows, in trees of any size", function(device) {
  withr::local_seed(1)
  x <- matrix(runif(40000), ncol = 2)
  weights <- 2^sample(-10:10, 20000, TRUE)
  fit <- gbt_fit(x, rnorm(20000), weights = weights, nrounds = 1, max_depth = 0, device = device)
  nodes <- gbt_trees(fit)
  expect_gt(nrow(nodes), 4096)
  by_leaf <- rowsum(weights, predict(fit, x, "leaf")[, 1])
  expect_identical(nodes$weight[is.na(nodes$feature)], as.vector(by_leaf))
  splits <- which(!is.na(nodes$feature))
  expect_identical(
    nodes$weight[splits], nodes$weight[nodes$left[splits]] + nodes$weight[nodes$right[splits]]
  )
})
