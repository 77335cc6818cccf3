noisy_case <- function(rows = 1000, columns = 10) {
  withr::local_seed(1)
  x <- as.data.frame(matrix(runif(rows * columns), rows))
  list(x = x, y = sin(9 * x$V1) * x$V2 + rowSums(x) + rnorm(rows), nrounds = 10, seed = 1)
}

test_that("each argument changes the model by itself", {
  case <- noisy_case()
  case$x$level <- cut(case$y + sin(1:1000) * 5, 30)
  case$cat_penalty <- 0
  expected <- fit_model(case)
  changes <- list(
    base_score = 0, learning_rate = 0.2, max_depth = 3, max_leaves = 5, max_bin = 9, reg_lambda = 9,
    reg_alpha = 1, min_split_loss = 5, min_child_weight = 20, min_data_in_leaf = 20,
    max_delta_step = 0.1, max_cat_to_onehot = 30, max_cat_threshold = 1, cat_smooth = 500,
    cat_l2 = 500, min_data_per_group = 45, subsample = 0.9, colsample_bytree = 0.5,
    colsample_bylevel = 0.5, colsample_bynode = 0.5
  )
  for (name in names(changes)) {
    expect_false(identical(fit_model(c(case, changes[name])), expected), label = name)
  }
})

test_on_devices("max_leaves and max_depth bound a tree under both policies", function(device) {
  shape <- function(...) {
    trees <- fit_model(c(noisy_case(), list(...)), device)$trees
    list(leaves = unique(tabulate(trees$round) + 1) / 2, depth = max(lengths(paths_of(trees))))
  }
  expect_equal(shape(max_leaves = 8), list(leaves = 8, depth = 3))
  guided <- shape(max_leaves = 8, grow_policy = "lossguide", max_depth = 0)
  expect_equal(guided$leaves, 8)
  expect_gt(guided$depth, 3)
  expect_equal(shape(max_leaves = 8, grow_policy = "lossguide", max_depth = 2)$leaves, 4)
})

test_on_devices("row sampling draws its share and keeps sums unbiased", function(device) {
  roots <- function(method) {
    case <- c(noisy_case(10000, 2), subsample = 0.3, sampling_method = method, max_depth = 1)
    trees <- fit_model(case, device)$trees
    trees[trees$node == 1, ]
  }
  uniform <- roots("uniform")
  expect_equal(mean(uniform$rows), 3000, tolerance = 0.02)
  expect_gt(length(unique(uniform$rows)), 5)
  guided <- roots("gradient_based")
  expect_equal(mean(guided$rows), 3000, tolerance = 0.02)
  expect_equal(mean(guided$cover), 10000, tolerance = 0.03)
})

test_on_devices("column sampling draws its share for each tree or level", function(device) {
  used <- function(trees, ...) {
    splits <- !is.na(trees$feature)
    lengths(lapply(split(trees$feature[splits], paste(...)[splits]), unique))
  }
  trees <- fit_model(c(noisy_case(), colsample_bytree = 0.3), device)$trees
  expect_setequal(used(trees, trees$round), 3)
  expect_gt(used(trees, rep("all", nrow(trees))), 6)
  trees <- fit_model(c(noisy_case(), colsample_bylevel = 0.2), device)$trees
  expect_identical(max(used(trees, trees$round, lengths(paths_of(trees)))), 2L)
  expect_gt(min(used(trees, trees$round)), 2)
})

test_on_devices("of two equal columns, the first is used", function(device) {
  case <- noisy_case(columns = 2)
  case$x$copy <- case$x$V1
  expect_setequal(fit_model(case, device)$trees$feature, c("V1", "V2", NA))
})

test_on_devices("monotone constraints hold everywhere", function(device) {
  case <- c(noisy_case(columns = 3), learning_rate = 0.5, device = device)
  grid <- expand.grid(V1 = 0:100 / 100, V2 = 0:5 / 5, V3 = c(0.2, 0.8, NA))
  steps <- function(...) {
    range(diff(matrix(predict(do.call(gbt_fit, c(case, list(...))), grid), 101)))
  }
  expect_identical(sign(steps()), c(-1, 1))
  expect_identical(sign(steps(monotone_constraints = c(V1 = 1))), c(0, 1))
  expect_identical(sign(steps(monotone_constraints = c(-1, 1, 0))), c(-1, 0))
})

test_on_devices("a path stays within one interaction group", function(device) {
  # The groups that matter come after a whole word of others.
  groups <- c(rep(list("V1"), 30), list(c("V1", "V2"), c("V2", "V3")))
  case <- c(noisy_case(columns = 4), list(interaction_constraints = groups, learning_rate = 0.5))
  paths <- paths_of(fit_model(case, device)$trees)
  sets <- vapply(paths, function(path) paste(sort(unique(path)), collapse = " "), "")
  expect_setequal(sets[nchar(sets) > 2], c("V1 V2", "V2 V3"))
  expect_true("V4" %in% sets)
})

test_on_devices("separable classes keep leaves and probabilities finite", function(device) {
  x <- data.frame(value = 1:30)
  for (y in list(x$value > 28, cut(x$value, 3))) {
    fit <- gbt_fit(x, y,
      nrounds = 1000, learning_rate = 1, reg_lambda = 0, min_child_weight = 0, max_depth = 2,
      device = device
    )
    trees <- gbt_trees(fit)
    expect_true(all(is.finite(c(trees$value, predict(fit, x)))))
    expect_setequal(trees$rows[trees$node == 1], 30)
    expect_identical(predict(fit, x, "class"), factor(y))
  }
})

test_that("five positives in a million rows are found", {
  x <- cbind(c(rep(1L, 5), integer(1e6 - 5)))
  fit <- gbt_fit(x, x[, 1] == 1, nrounds = 8, learning_rate = 1, max_delta_step = 2,
    min_child_weight = 0, reg_lambda = 0, max_depth = 1
  )
  expect_identical(as.logical(predict(fit, cbind(0:1), "class")), c(FALSE, TRUE))
})

test_that("constant and empty columns are harmless", {
  expected <- model_of(gbt_fit(mpg ~ ., mtcars, nrounds = 5), mtcars)
  expect_gt(count_splits(expected$trees), 5)
  data <- cbind(one = 1, none = NA, word = "a", blank = NA_character_, mtcars)
  expect_same_model(model_of(gbt_fit(mpg ~ ., data, nrounds = 5), data), expected)
})

test_that("a model without a split is a constant, with a warning", {
  expect_warning(fit <- gbt_fit(mpg ~ ., mtcars[1, ], nrounds = 5), "No tree found a split")
  expect_identical(predict(fit, mtcars), rep(21, 32))
  expect_warning(gbt_fit(data.frame(level = gl(6, 3)), 1:18, nrounds = 5), "min_data_per_group")
})

test_that("a factor of noise with many levels does little harm", {
  withr::local_seed(1)
  x <- data.frame(signal = rnorm(20000), noise = factor(sample(1000, 20000, replace = TRUE)))
  y <- 0.5 * x$signal + rnorm(20000)
  train <- 1:10000
  models <- lapply(list(x, x["signal"]), function(x) {
    model_of(gbt_fit(x[train, , drop = FALSE], y[train], nrounds = 100), x[-train, , drop = FALSE])
  })
  errors <- vapply(models, function(model) sqrt(mean((model$links - y[-train])^2)), 0)
  expect_lt(errors[1], 1.05 * errors[2])
  gains <- with(models[[1]]$trees, tapply(gain, feature, sum))
  expect_gt(gains[["signal"]], 2 * gains[["noise"]])
})
