# Heavy weights, many of them zero, with every kind of sampling and penalties on their scale.
heavy_case <- function(rows = 5000, columns = 100) {
  withr::local_seed(1)
  list(
    x = matrix(rnorm(rows * columns, 0, 0.5), rows), y = rnorm(rows, -0.05),
    weights = pmax(0, rnorm(rows, 7.25e6, 1.25e7)), base_score = 0,
    sampling_method = "gradient_based", subsample = 0.45, colsample_bytree = 0.13,
    colsample_bynode = 0.5, min_split_loss = 7500, min_child_weight = 30000, reg_alpha = 8,
    reg_lambda = 0.5, learning_rate = 0.007, max_depth = 6, nrounds = 20
  )
}

test_on_devices("a new process gives one model from its very first fit", function(device) {
  skip_if_not_installed("callr")
  case <- heavy_case()
  fits <- callr::r(function(case) {
    lapply(c(1, 1, 1, 2), function(seed) {
      set.seed(seed)
      do.call(espalier::gbt_fit, case)
    })
  }, list(c(case, device = device, nthreads = 2)))
  expected <- withr::with_seed(1, fit_model(case, "cpu", nthreads = 1))
  expect_gt(count_splits(expected$trees), 20 * 10)
  for (fit in fits[1:3]) {
    expect_identical(fit$device, device)
    expect_same_model(model_of(fit, case$x), expected)
  }
  expect_false(identical(gbt_trees(fits[[4]]), expected$trees))
})

test_that("an explicit seed neither reads nor moves R's generator", {
  fit <- function() gbt_fit(mpg ~ ., mtcars, subsample = 0.5, nrounds = 3, seed = 7)
  withr::local_seed(1)
  before <- .Random.seed
  first <- fit()
  expect_identical(.Random.seed, before)
  expect_identical(withr::with_seed(2, fit()), first)
})

test_that("a refit with a fit's params is the same fit", {
  weights <- mtcars$carb / 7
  fit <- gbt_fit(am ~ ., mtcars,
    weights = weights, objective = "logistic", subsample = 0.8, nrounds = 5,
    min_child_weight = 0, monotone_constraints = c(wt = -1)
  )
  expect_gt(count_splits(gbt_trees(fit)), 0)
  expect_identical(do.call(gbt_fit, c(list(am ~ ., mtcars, weights = weights), fit$params)), fit)
})

test_on_devices("a saved fit predicts the same in a new process", function(device) {
  skip_if_not_installed("callr")
  fit <- gbt_fit(Species ~ . + log(Petal.Width), iris, nrounds = 5, device = device)
  path <- withr::local_tempfile()
  saveRDS(list(fit = fit), path)
  predicted <- callr::r(function(path) {
    loadNamespace("espalier")
    predict(readRDS(path)$fit, iris)
  }, list(path), env = c(callr::rcmd_safe_env(), CUDA_VISIBLE_DEVICES = ""))
  expect_identical(predicted, predict(fit, iris, device = device))
})

# The data come from whole-number arithmetic, which is the same everywhere.
digest_data <- function(rows) {
  draw <- function(step, range) (seq_len(rows) * step + seq_len(rows)^2 %% 9973) %% 10007 %% range
  x <- data.frame(
    fine = draw(7919, 10007) / 64, coarse = replace(draw(104729, 12), draw(31, 9) == 0, NA),
    few = factor(draw(613, 3)), many = factor(draw(2741, 90))
  )
  y <- abs(x$fine - 80) / 8 + draw(2741, 90) %% 7 * draw(613, 3) + draw(4409, 5)
  list(x = x, y = y + 3 * is.na(x$coarse), weights = (1 + draw(389, 4)) / 4)
}

digest_of <- function(model) {
  trees <- model$trees
  labels <- charToRaw(paste(c(trees$feature, unlist(trees$left_levels)), collapse = " "))
  numbers <- unlist(c(Filter(Negate(is.character), Filter(is.atomic, trees)), model["links"]))
  path <- withr::local_tempfile()
  writeBin(c(labels, writeBin(replace(numbers, is.na(numbers), -1), raw(), endian = "big")), path)
  unname(tools::md5sum(path))
}

# A change here means that training changed. If that is intended, store the new digests.
test_on_devices("models have their stored digests", function(device) {
  small <- digest_data(1500)
  large <- digest_data(40000)
  cases <- list(
    squared = small,
    logistic = list(x = large$x, y = large$y > 12, subsample = 0.5, colsample_bynode = 0.75),
    softmax = list(
      x = small$x, y = factor(small$y %/% 7), subsample = 0.6, sampling_method = "gradient_based",
      max_leaves = 9, grow_policy = "lossguide", reg_alpha = 0.25, max_bin = 1000
    )
  )
  digests <- vapply(cases, function(case) {
    categories <- list(cat_smooth = 10, cat_l2 = 10, min_data_per_group = 1)
    digest_of(fit_model(c(case, categories, nrounds = 4, seed = 1), device))
  }, "")
  expect_identical(digests, c(
    squared = "f1cce0f1beb3cf479147018faf072189",
    logistic = "a6e852e239b9b8f869220ccab1f17030",
    softmax = "6889d3c402f0a9b9f342d86923f6ffe8"
  ))
})

test_on_devices("so do those of the other losses", function(device) {
  data <- digest_data(500)
  time <- data$y + 1
  censored <- function(type, ...) structure(cbind(time, ...), type = type, class = "Surv")
  interval <- censored("interval", 2 * time, seq_along(time) %% 4)
  cases <- list(
    huber = list(y = time, objective = "huber"),
    quantile = list(y = time, objective = "quantile", quantile_alpha = c(0.25, 0.9)),
    poisson = list(y = time, objective = "poisson", offset = data$x$fine / 128),
    gamma = list(y = time, objective = "gamma"),
    tweedie = list(y = time, objective = "tweedie"),
    cox = list(y = censored("right", seq_along(time) %% 3 > 0)),
    normal = list(y = interval, aft_loss_distribution_scale = 0.25),
    extreme = list(y = interval, aft_loss_distribution = "extreme"),
    lambdarank = list(y = time %/% 8, query = seq_along(time) %% 11)
  )
  digests <- vapply(cases, function(case) {
    settings <- list(nrounds = 2, max_depth = 3, min_child_weight = 0, seed = 1)
    digest_of(fit_model(c(case, data[c("x", "weights")], settings), device))
  }, "")
  expect_identical(digests, c(
    huber = "c741c2e0849bcd5e35753b7cce808705",
    quantile = "d60381b19d886a3e364d8a473a76b53a",
    poisson = "4ab8ff9b0db564754a668af76096c356",
    gamma = "c219e76f859bbcba8833c3d01e1f2c7b",
    tweedie = "a97a3b805e53c396ba4bebcbc65b4b14",
    cox = "5eaa0ea258f1c3a6d50c28fde701532f",
    normal = "e5d0ada84a6abe4ca9fa951f8609d610",
    extreme = "e2e21e74b9b0563e06015cc38a6068fa",
    lambdarank = "7c4459c641ee0506e5121f572741a2d7"
  ))
})
