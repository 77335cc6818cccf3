noisy_frame <- function(rows, seed) {
  withr::local_seed(seed)
  data <- data.frame(a = runif(rows), b = rnorm(rows), f = sample(letters[1:6], rows, TRUE))
  data$y <- 2 * data$a + (data$f == "c") + rnorm(rows)
  data
}

train <- noisy_frame(300, 1)
test <- noisy_frame(200, 2)
test_weights <- rep(c(1, 0, 2.5, 1), 50)

# `metric` is a function of the response.
expect_history <- function(fit, name, metric) {
  expected <- vapply(fit$history$round, function(k) metric(predict(fit, test, nrounds = k)), 0)
  expect_equal(fit$history[[name]], expected, tolerance = 1e-12, label = name)
}

watched_fit <- function(outcome, metrics, device, ...) {
  gbt_fit(
    train[1:3], outcome(train$y),
    eval_set = list(x = test, y = outcome(test$y), weights = test_weights),
    eval_metric = metrics, nrounds = 3, max_depth = 2, device = device, ...
  )
}

mean_of <- function(values) weighted.mean(values, test_weights)

test_on_devices("the metrics of numbers are those of the predictions", function(device) {
  fit <- watched_fit(identity, c("rmse", "mae", "deviance"), device)
  expect_named(fit$history, c("round", "rmse", "mae", "deviance"))
  expect_history(fit, "rmse", function(p) sqrt(mean_of((p - test$y)^2)))
  expect_history(fit, "mae", function(p) mean_of(abs(p - test$y)))
  expect_history(fit, "deviance", function(p) mean_of((p - test$y)^2))
  expect_identical(fit$best_round, 3L)
})

test_on_devices("so are those of two classes, with ties", function(device) {
  fit <- watched_fit(function(y) y > 1, c("logloss", "error", "auc", "aucpr"), device)
  y <- test$y > 1
  w <- test_weights
  expect_history(fit, "logloss", function(p) -mean_of(dbinom(y, 1, p, log = TRUE)))
  expect_history(fit, "error", function(p) mean_of((p > 0.5) != y))
  expect_history(fit, "auc", function(p) {
    weighted.mean((sign(outer(p[y], p[!y], "-")) + 1) / 2, outer(w[y], w[!y]))
  })
  expect_history(fit, "aucpr", function(p) {
    precision <- vapply(p[y], function(cut) weighted.mean(y[p >= cut], w[p >= cut]), 0)
    weighted.mean(precision, w[y])
  })
})

test_on_devices("and of more classes, which match by label", function(device) {
  classes <- function(y) as.character(cut(y, c(-Inf, 0, 2, Inf), c("low", "mid", "high")))
  fit <- gbt_fit(
    train[1:3], factor(classes(train$y), c("mid", "low", "high")),
    eval_set = list(x = test, y = classes(test$y)), eval_metric = c("logloss", "merror"),
    nrounds = 2, max_depth = 2, device = device
  )
  seen <- cbind(seq_len(nrow(test)), match(classes(test$y), fit$classes))
  expect_history(fit, "logloss", function(p) -mean(log(p[seen])))
  expect_history(fit, "merror", function(p) mean(max.col(p, "first") != seen[, 2]))
})

test_on_devices("training stops when the best round is `patience` old", function(device) {
  scripted <- c(9, 8, 8.5, 7, 7, 6, 6, 7, 8, 6.5, 6, 1)
  round <- 0
  fit <- gbt_fit(
    y ~ ., train,
    eval_set = test, eval_metric = function(link, y) scripted[round <<- round + 1],
    nrounds = 50, early_stopping_rounds = 5, max_depth = 2, seed = 1, device = device
  )
  expect_identical(fit$history, data.frame(round = 1:11, metric = scripted[1:11]))
  expect_identical(fit$best_round, 6L)
  refit <- do.call(gbt_fit, c(list(y ~ ., train), fit$params))
  expect_same_model(model_of(fit, test), model_of(refit, test))
  expect_identical(max(gbt_trees(fit, nrounds = 11)$round), 11L)
  expect_same_model(model_of(unserialize(serialize(fit, NULL)), test), model_of(refit, test))
  expect_identical(predict(fit, test, "contrib"), predict(refit, test, "contrib"))
  expect_identical(gbt_importance(fit), gbt_importance(refit))
  expect_output(print(fit), "6 rounds (the best of 11)", fixed = TRUE)
})

test_that("a data frame is weighted by the column that weighted training", {
  history_with <- function(eval_set) {
    data <- cbind(train, w = 1:3)
    gbt_fit(y ~ a + b, data, weights = w, eval_set = eval_set, nrounds = 2)$history
  }
  weighted <- history_with(cbind(test, w = test_weights))
  expect_identical(weighted, history_with(list(x = test, weights = test_weights)))
  expect_warning(unweighted <- history_with(test), class = "espalier_warning_unweighted")
  expect_false(identical(weighted, unweighted))
})

test_on_devices("built-in metrics stop training at their least or their most", function(device) {
  for (metric in c("logloss", "auc")) {
    fit <- gbt_fit(
      y > 1 ~ ., train,
      eval_set = test, eval_metric = c(metric, "error"), nrounds = 200, learning_rate = 0.5,
      max_depth = 2, early_stopping_rounds = 4, device = device
    )
    best <- if (metric == "auc") which.max else which.min
    expect_identical(fit$best_round, best(fit$history[[metric]]))
    expect_identical(nrow(fit$history), fit$best_round + 4L)
  }
})

test_that("a fraction holds out its share of each class, and they have no influence", {
  seen <- NULL
  spy <- function(link, y, weights) length(seen <<- weights)
  y <- rep(c(TRUE, FALSE), c(20, 280))
  weights <- 1 + seq_len(300) / 1024
  fit <- gbt_fit(train, y, weights = weights, eval_set = 0.2, eval_metric = spy, nrounds = 5)
  held <- weights %in% seen
  expect_identical(c(sum(held[y]), sum(held[!y])), c(4L, 56L))
  rest <- gbt_fit(train[!held, ], y[!held], weights = weights[!held], nrounds = 5)
  expect_same_model(model_of(fit, train), model_of(rest, train))
})

test_that("without an eval_set the training rows are measured, and verbose reports them", {
  lines <- capture_messages(fit <- gbt_fit(y ~ ., train, nrounds = 5, verbose = 2))
  expect_equal(fit$history$rmse[5], sqrt(mean((predict(fit, train) - train$y)^2)))
  expect_identical(lines, sprintf("Round %d: rmse %.6g\n", c(2, 4), fit$history$rmse[c(2, 4)]))
  expect_silent(gbt_fit(y ~ ., train, nrounds = 2, eval_set = test))
  expect_null(gbt_fit(y ~ ., train, nrounds = 2)$history)
})

test_that("the progress bar shows the current metric, but not in a knitted document", {
  skip_if_not_installed("callr")
  # cli redraws on a timer, which is set as a process starts.
  shown <- callr::r(env = c(callr::rcmd_safe_env(), CLI_TICK_TIME = "10"), function() {
    options(espalier.progress = TRUE, cli.progress_show_after = 0)
    slow <- function(link, y) {
      Sys.sleep(0.1)
      0.125
    }
    lines_of <- function(...) {
      utils::capture.output(type = "message", invisible(espalier::gbt_fit(
        mpg ~ ., datasets::mtcars,
        nrounds = 3, eval_metric = list(slow = slow), ...
      )))
    }
    shown <- list(default = lines_of(), hidden = lines_of(verbose = FALSE))
    options(knitr.in.progress = TRUE)
    c(shown, list(knitted = lines_of()))
  })
  expect_match(shown$default, "Round [123]: slow 0.125", all = FALSE)
  expect_identical(c(shown$hidden, shown$knitted), character())
})

test_that("what cannot be monitored is refused", {
  fit_with <- function(...) gbt_fit(y > 1 ~ ., train, nrounds = 2, ...)
  expect_refusal(fit_with(early_stopping_rounds = 3), "needs an `eval_set`")
  expect_refusal(fit_with(eval_set = 1.5), "`eval_set` must be")
  expect_refusal(fit_with(eval_set = 1e-4), "no rows to test on")
  expect_refusal(fit_with(eval_set = list(test)), "`eval_set` must be")
  expect_refusal(fit_with(eval_set = test[0, ]), "at least one row")
  expect_refusal(fit_with(eval_set = test[1:3]), "`eval_set` has no column named `y`")
  expect_refusal(fit_with(eval_set = list(x = test, y = test$f)), "classes that training saw")
  expect_refusal(fit_with(eval_set = test[test$y > 1, ], eval_metric = "auc"), "different outcomes")
  expect_refusal(fit_with(eval_metric = "ndcg"), "`eval_metric` must be one of")
  expect_refusal(fit_with(eval_metric = function(link, y) link), "must return one number")
  expect_refusal(gbt_fit(train[1:3], train$y, eval_set = test), "Without a formula")
})
