# With so few distinct values, a part of the table has the bins of the whole.
grid <- withr::with_seed(1, {
  x <- data.frame(a = sample(6, 240, TRUE), b = sample(4, 240, TRUE), f = gl(3, 1, 240))
  x <- transform(x, y = sin(a) + b / 2 + (f == 2) + rnorm(240))
  transform(x, w = runif(240), id = sample(30, 240, TRUE))
})
thirds <- rep(1:3, each = 80)

test_that("the curve and the predictions are those of fits on the other rows", {
  settings <- list(nrounds = 40, learning_rate = 0.3, max_depth = 3, reg_lambda = 1, seed = 1)
  settings[c("min_child_weight", "eval_metric")] <- list(1, c("rmse", "mae"))
  cv <- do.call(gbt_cv, c(list(grid[1:3], grid$y, weights = grid$w, folds = thirds), settings))
  fits <- lapply(1:3, function(k) {
    train <- grid[thirds != k, ]
    test <- with(list(rows = grid[thirds == k, ]), list(x = rows, y = rows$y, weights = rows$w))
    do.call(gbt_fit, c(list(train[1:3], train$y, weights = train$w, eval_set = test), settings))
  })
  curves <- sapply(fits, function(fit) fit$history$mae)
  expect_named(cv$history, c("round", "rmse", "rmse_sd", "mae", "mae_sd"))
  expect_equal(cv$history$mae, rowMeans(curves))
  expect_equal(cv$history$mae_sd, apply(curves, 1, sd))
  expect_identical(cv$best_round, which.min(cv$history$rmse))
  expect_lt(cv$best_round, 30)
  expect_identical(cv$params$nrounds, cv$best_round)
  for (k in 1:3) {
    held <- grid[thirds == k, ]
    expect_equal(cv$predictions[thirds == k], predict(fits[[k]], held, nrounds = cv$best_round))
    expect_identical(cv$predictions[thirds == k], predict(cv$fits[[k]], held))
  }
})

test_that("an offset enters training, the curve and the predictions", {
  run <- function(...) {
    gbt_cv(..., folds = thirds, nrounds = 60, early_stopping_rounds = 3, seed = 1)
  }
  with_offset <- run(I(y + 10 * w) ~ a + b + offset(10 * w), grid)
  plain <- run(y ~ a + b, grid)
  expect_equal(with_offset$history, plain$history, tolerance = 1e-6)
  expect_equal(with_offset$predictions, plain$predictions + 10 * grid$w, tolerance = 1e-6)
})

test_that("early stopping follows the mean, and maximises what should be", {
  for (metric in c("logloss", "auc")) {
    run <- function(...) {
      gbt_cv(grid[1:3], grid$y > 2,
        nrounds = 150, learning_rate = 0.05, subsample = 0.7, eval_metric = metric, seed = 2, ...
      )
    }
    whole <- run()$history[[metric]]
    cv <- run(early_stopping_rounds = 5)
    curve <- cv$history[[metric]]
    expect_identical(curve, whole[seq_len(cv$best_round + 5)])
    expect_identical(cv$best_round, if (metric == "auc") which.max(curve) else which.min(curve))
    expect_gt(cv$best_round, 1)
  }
})

test_that("stopping takes the first best round, and the first long wait", {
  expect_identical(find_stop(c(3, 2, 2, 2, 1), 2), list(best = 2L, last = 4L))
  expect_identical(find_stop(c(NaN, 2, 3, 1), Inf), list(best = 4L, last = 4L))
})

test_that("drawn folds share out each class, and each band of a number", {
  y <- factor(rep(c("a", "b", "c"), c(200, 35, 5)))
  cv <- gbt_cv(grid[1:3], y, nrounds = 2, seed = 1)
  expect_equal(as.vector(table(cv$folds, y)), rep(c(40, 7, 1), each = 5))
  expect_identical(dimnames(cv$predictions), list(NULL, levels(y)))
  expect_equal(rowSums(cv$predictions), rep(1, 240))
  folds <- function(...) gbt_cv(grid[1:3], grid$y, nrounds = 1, nfold = 4, ...)$folds
  tenth <- ceiling(rank(grid$y) / 24)
  expect_setequal(table(folds(seed = 1), tenth), 6)
  expect_gt(max(table(folds(seed = 1, stratified = FALSE), tenth)), 6)
  expect_false(identical(folds(seed = 1), folds(seed = 2)))
  expect_identical(withr::with_seed(1, folds()), withr::with_seed(1, folds()))
  weighted <- rep(c(TRUE, FALSE), c(8, 232))
  expect_setequal(table(allow_constant(folds(weights = weighted + 0))[weighted]), 2)
})

test_that("fold_by keeps each group in one fold", {
  cv <- gbt_cv(y ~ a + b, grid, fold_by = id, nrounds = 2, seed = 1)
  expect_setequal(rowSums(table(grid$id, cv$folds) > 0), 1)
  expect_lte(diff(range(tabulate(cv$folds))), 6)
  by_text <- gbt_cv(y ~ a + b, grid, fold_by = paste("patient", grid$id), nrounds = 2, seed = 1)
  expect_identical(by_text, cv)
})

test_that("given folds may be labels or row numbers, and may leave rows out", {
  run <- function(folds) gbt_cv(grid[1:3], grid$y, folds = folds, nrounds = 3, seed = 1)
  expect_identical(run(split(1:240, thirds)), run(letters[thirds]))
  single <- run(list(201:240))
  expect_identical(which(!is.na(single$predictions)), 201:240)
  expect_identical(single$history$rmse_sd, rep(NA_real_, 3))
})

test_that("a held-out outcome has no say in its own prediction", {
  run <- function(y) {
    cv <- gbt_cv(grid[1:3], y, folds = thirds, nrounds = 10, subsample = 0.7, seed = 1)
    predict(cv$fits[[1]], grid, nrounds = 10)
  }
  expect_identical(run(replace(grid$y, thirds == 1, 1e6)), run(grid$y))
})

test_that("reporting changes nothing, and print() gives the result", {
  run <- function(...) {
    gbt_cv(y ~ a + b, grid, nrounds = 30, early_stopping_rounds = 25, seed = 1, ...)
  }
  lines <- capture_messages(cv <- run(verbose = 10))
  expect_identical(lines, sprintf("Round %d: rmse %.6g\n", 1:3 * 10L, cv$history$rmse[1:3 * 10]))
  expect_identical(cv, run())
  expect_identical(cv, withr::with_options(list(espalier.progress = TRUE), suppressMessages(run())))
  expect_output(print(cv), sprintf("5 folds.*round %d of 30\nrmse: [0-9.]+ \\(sd", cv$best_round))
})

test_that("bad folds and arguments are refused", {
  run <- function(...) gbt_cv(grid[1:3], grid$y > 2, nrounds = 1, ...)
  expect_refusal(run(nfold = 1), "`nfold`.* from 2 to 240")
  expect_refusal(run(nfold = 31, fold_by = grid$id), "`nfold`.* from 2 to 30")
  expect_refusal(run(fold_by = rep(1, 240)), "two groups")
  expect_refusal(run(fold_by = replace(grid$id, 4, NA)), "`fold_by`.* row 4")
  expect_refusal(run(fold_by = "id"), "`fold_by`.* 240 rows")
  expect_refusal(run(folds = 1:3), "`folds`.* 240 rows")
  expect_refusal(run(folds = thirds, nfold = 3), "either `folds`")
  expect_refusal(run(folds = list(1:9, 241)), "`folds`.* from 1 to 240")
  expect_refusal(run(folds = list(1:9, 9:20)), "row 9 more than once")
  expect_refusal(run(folds = list(1:9, integer())), "Fold 2 .* to test on")
  expect_refusal(run(folds = rep(1, 240)), "Fold 1 .* to train on")
  expect_refusal(run(folds = grid$y > 2, eval_metric = "auc"), "Fold 1 has none")
  expect_refusal(run(nfolds = 3), "Did you mean `nfold`")
  expect_refusal(run(eta = 3), "Did you mean `learning_rate`")
  expect_refusal(run(nrounds = 3), "`nrounds` is given more than once")
  expect_refusal(run(max_depth = -1), "`max_depth`")
  expect_refusal(run(3), "unnamed")
})

test_that("random cases cross-validate alike on every device and number of threads", {
  skip_if_not_installed("Matrix")
  for (seed in random_seeds(9)) {
    case <- c(random_case(seed), nfold = 2, early_stopping_rounds = 2)
    run <- function(...) {
      cv <- allow_idle(allow_constant(allow_identifiers(do.call(gbt_cv, c(case, ...)))))
      c(cv[names(cv) != "fits"], lapply(cv$fits, gbt_trees))
    }
    actual <- run(list(device = if (gpu_available()) "cuda" else "cpu", nthreads = 2))
    expect_identical(actual, run(list(device = "cpu", nthreads = 1)), label = paste("Case", seed))
  }
})
