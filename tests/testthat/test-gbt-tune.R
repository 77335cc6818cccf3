# gbt_tune().

houses <- withr::with_seed(1, {
  rows <- data.frame(a = runif(600), b = runif(600), f = gl(6, 1, 600))
  rows$y <- sin(6 * rows$a) * rows$b + as.integer(rows$f) / 6 + rnorm(600, sd = 0.2)
  rows
})
train <- houses[1:300, ]
rmse <- function(predicted, y) sqrt(mean((predicted - y)^2))
tune <- function(..., configs = 6, nfold = 3) {
  gbt_tune(y ~ ., train, configs = configs, nfold = nfold, seed = 1, ...)
}
tuned <- tune()

test_that("the result describes itself truly", {
  board <- tuned$leaderboard
  expect_setequal(board$config, 1:6)
  expect_false(is.unsorted(board$loss))
  expect_equal(sum(board$weight), 1)
  expect_equal(tuned$loss, rmse(tuned$predictions, train$y))
  expect_lte(tuned$loss, board$loss[1])
  expect_identical(tuned$folds, gbt_cv(y ~ ., train, nfold = 3, nrounds = 1, seed = 1)$folds)
  expect_lt(rmse(predict(tuned, houses[301:600, ]), houses$y[301:600]), 0.25)
  expect_identical(do.call(gbt_fit, c(list(y ~ ., train), tuned$params))$params, tuned$params)
  expect_output(print(tuned), "6 configurations.*estimated for new rows")
  expect_identical(predict(unserialize(serialize(tuned, NULL)), houses), predict(tuned, houses))
  withr::local_pdf(NULL)
  expect_identical(plot(tuned), board)
})

test_that("what takes a fit takes the result, for its blend", {
  withr::local_pdf(NULL)
  rows <- transform(train, y = y > 0.5)
  tuned <- gbt_tune(y ~ ., rows, configs = 3, nfold = 2, nrounds = 5, seed = 1)
  uses <- list(
    gbt_importance, gbt_trees, gbt_plot_importance, gbt_plot_tree, nobs,
    function(fit) gbt_plot_partial(fit, rows), function(fit) gbt_plot_shap(fit, rows),
    function(fit) generics::augment(fit, rows), function(fit) summary(fit)[-1],
    function(fit) lapply(gbt_export(fit, withr::local_tempfile(fileext = ".json")), readLines)
  )
  for (use in uses) expect_identical(use(tuned), use(tuned$model))
  expect_output(print(summary(tuned)), "estimated for new rows.*use 3 of 3 predictors")
  expect_identical(as.list(generics::tidy(tuned)), as.list(tuned$leaderboard))
  expect_identical(generics::glance(tuned)$estimate, tuned$estimate)
  expect_refusal(residuals(tuned), "training rows")
})

test_that("a blend is neither shortened nor continued", {
  for (blend in list(tuned, tuned$model)) {
    expect_refusal(predict(blend, train, nrounds = 3), "`nrounds` cannot shorten")
    expect_refusal(gbt_importance(blend, 3), "`nrounds` cannot shorten")
    expect_refusal(gbt_export(blend, tempfile(), 3), "`nrounds` cannot shorten")
    expect_refusal(gbt_fit(y ~ ., train, init_model = blend), "`init_model` cannot be a blend")
  }
})

test_that("the blend is the weighted mean of fold models, which are those of gbt_cv()", {
  grid <- data.frame(max_depth = c(1, 6, 3), max_bin = c(255, 9, 20), nrounds = c(200, 25, 60))
  grid$derive <- list("none", derived_kinds, "pairs")
  tuned <- tune(space = grid, configs = NULL)
  board <- tuned$leaderboard[order(tuned$leaderboard$config), ]
  expect_gt(sum(board$weight > 0), 1)
  links <- gain <- 0
  for (k in 1:3) {
    cv <- do.call(gbt_cv, c(list(y ~ ., train, nfold = 3, seed = 1), lapply(grid, `[[`, k)))
    each <- vapply(cv$fits, predict, numeric(600), houses, nrounds = grid$nrounds[k])
    expect_equal(board$loss[k], rmse(each[cbind(1:300, cv$folds)], train$y))
    links <- links + board$weight[k] * rowMeans(each)
    gain_of <- function(fit) sum(gbt_trees(fit, nrounds = grid$nrounds[k])$gain, na.rm = TRUE)
    gain <- gain + board$weight[k] * mean(vapply(cv$fits, gain_of, 0))
  }
  expect_equal(predict(tuned, houses), links)
  expect_equal(rowSums(predict(tuned, houses[1:9, ], "contrib")), links[1:9])
  expect_equal(sum(gbt_trees(tuned)$gain, na.rm = TRUE), gain, tolerance = 1e-3)
  expect_setequal(gbt_importance(tuned)$feature, c("a", "b", "f"))
})

test_on_devices("the result is the same on every device and number of threads", function(device) {
  again <- tune(device = device, nthreads = 1)
  again$model$device <- tuned$model$device
  expect_identical(again, tuned)
})

test_that("poor configurations are dropped after a few folds", {
  rows <- withr::with_seed(1, data.frame(a = runif(8000), y = rnorm(8000)))
  rows$y <- rows$y + 3 * rows$a
  grid <- data.frame(learning_rate = 2^-(1:12))
  board <- gbt_tune(y ~ a, rows, space = grid, nrounds = 8, max_depth = 2, seed = 1)$leaderboard
  expect_identical(sort(board$config[!is.na(board$loss)]), 1:3)
  expect_true(all(is.finite(board$first_loss)))
})

test_that("the estimate is not flattered by the choosing, as the blend's own loss is", {
  gaps <- vapply(1:8, function(seed) {
    rows <- withr::with_seed(seed, as.data.frame(matrix(rnorm(480), 80)))
    tuned <- gbt_tune(V1 ~ ., rows,
      configs = 40, nfold = 4, nrounds = 3, seed = seed, learning_rate = 0.3
    )
    c(tuned$loss, tuned$estimate) / rmse(mean(rows$V1), rows$V1)
  }, numeric(2))
  expect_lt(mean(gaps[1, ]), 0.99)
  expect_gt(mean(gaps[2, ]), 1)
})

test_that("every loss can be tuned, with weights and an offset", {
  cases <- loss_cases(train$y)
  for (name in names(cases)) {
    settings <- list(x = train[1:3], configs = 2, nfold = 2, seed = 1, learning_rate = 0.3)
    if (is.null(cases[[name]]$query)) settings$weights <- rep(1:2, 150)
    tuned <- do.call(gbt_tune, c(settings, cases[[name]]))
    links <- as.matrix(predict(tuned, train, "link"))
    expect_gt(abs(cor(links[, ncol(links)], train$y)), 0.5, label = name)
    expect_true(is.finite(tuned$estimate), label = name)
  }
  shifted <- gbt_tune(y ~ a + offset(100 * b), train, configs = 2, nfold = 2, nrounds = 1, seed = 1)
  expect_gt(cor(shifted$predictions, train$b), 0.95)
  expect_gt(cor(predict(shifted, train), train$b), 0.95)
})

test_that("classes, and a metric of which more is better", {
  tuned <- gbt_tune(y > 0.5 ~ ., train, configs = 4, nfold = 3, eval_metric = "auc", seed = 1)
  expect_false(is.unsorted(rev(tuned$leaderboard$loss)))
  expect_gt(tuned$estimate, 0.85)
  expect_gt(mean(predict(tuned, train, "class") == (train$y > 0.5)), 0.85)
  flowers <- gbt_tune(Species ~ ., iris, configs = 2, nfold = 3, nrounds = 9, seed = 1)
  expect_equal(unname(rowSums(flowers$predictions)), rep(1, 150))
  expect_identical(dim(predict(flowers, iris[1:2, ], "contrib")), c(2L, 5L, 3L))
})

test_that("under `time` the blend is fitted to all rows", {
  timed <- tune(time = 1:300)
  expect_true(timed$model$refitted)
  expect_identical(max(gbt_trees(timed)$weight), 300)
  expect_identical(which(!is.na(timed$predictions)), 181:300)
  expect_false(tuned$model$refitted)
})

test_that("a space replaces parts of the default, and what is given is held fixed", {
  space <- list(
    learning_rate = c(0.001, 1), max_depth = c(2, 3), grow_policy = "depthwise",
    reg_alpha = list(0, 7)
  )
  board <- tune(space = space, subsample = 1, nrounds = 2, configs = 40)$leaderboard
  expect_true(all(board$learning_rate >= 0.001 & board$learning_rate <= 1))
  expect_equal(mean(board$learning_rate < sqrt(0.001)), 0.5, tolerance = 0.15)
  expect_setequal(board$max_depth, 2:3)
  expect_setequal(board$reg_alpha, c(0, 7))
  expect_setequal(board$nrounds, 2)
  expect_null(board[["subsample"]])
  expect_gt(length(unique(board$reg_lambda)), 30)
})

test_that("a bad space is an error before any training", {
  package <- asNamespace("espalier")
  suppressMessages(trace("start_boosters", quote(stop("trained")), print = FALSE, where = package))
  withr::defer(suppressMessages(untrace("start_boosters", where = package)))
  refused <- function(space, pattern, ...) {
    expect_refusal(tune(space = space, configs = NULL, ...), pattern)
  }
  refused(list(eta = c(0.1, 0.2)), "learning_rate")
  refused(list(subsample = c(0.5, 2)), "space\\$subsample")
  refused(list(subsample = c(0.9, 0.5)), "c\\(low, high\\).* 0.9 is above 0.5")
  refused(list(max_depth = 2:6), "list")
  refused(list(max_depth = list(2, "deep")), "space\\$max_depth")
  refused(list(max_depth = list()), "space\\$max_depth")
  refused(list(objective = list("huber")), "cannot vary `objective`")
  refused(list(max_depth = c(1, 2)), "`max_depth`, which is also given", max_depth = 3)
  refused(list(c(1, 2)), "named list")
  refused(data.frame(max_depth = c(2, NA)), "space\\$max_depth")
  refused(data.frame(max_depth = integer()), "a row and a column")
  expect_refusal(tune(max_seconds = 0), "`max_seconds`")
  expect_refusal(tune(space = data.frame(max_depth = 1:2)), "`configs`")
})

test_that("a budget stops the search, and its result can be had again without the clock", {
  short <- tune(configs = 5000, max_seconds = 1)
  expect_lt(short$configs, 5000)
  expect_identical(tune(configs = short$configs), short)
})

test_that("it reports its steps, and draws one number from R's generator", {
  expect_match(capture_messages(tune(configs = 2, verbose = TRUE)), "Blending", all = FALSE)
  after <- function(code) withr::with_seed(1, list(code, runif(1)))[[2]]
  expect_identical(
    after(gbt_tune(y ~ ., train, configs = 2, nfold = 2)),
    after(sample.int(.Machine$integer.max, 1))
  )
})
