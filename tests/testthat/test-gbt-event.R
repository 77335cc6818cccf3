data <- patients()
x <- data[c("a", "b")]
fit_with <- function(y, ...) gbt_fit(x, y, nrounds = 10, seed = 1, ...)

test_that("the event is given by place or by label, and is coded as 1", {
  coded <- fit_with(data$z, objective = "logistic", eval_metric = "aucpr")
  for (event in list("first", "ill", factor("ill"))) {
    fit <- fit_with(data$y, event_level = event, eval_metric = "aucpr")
    expect_same_model(model_of(fit, x), model_of(coded, x))
    expect_identical(fit$history, coded$history)
    expect_identical(fit[c("classes", "event")], list(classes = c("ill", "well"), event = "ill"))
  }
  expect_equal(fit$history$aucpr[10], average_precision(predict(fit, x), data$y == "ill"))
  expect_identical(predict(fit, x, "contrib"), predict(coded, x, "contrib"))
  expect_identical(predict(fit, x, "class"), factor(ifelse(predict(fit, x) > 0.5, "ill", "well")))
  expect_output(print(fit), "ill, well, of which the first is the event")
  expect_identical(fit_with(data$y)$event, "well")
  expect_identical(gbt_trees(fit_with(data$y, event_level = "second")), gbt_trees(fit_with(data$y)))
})

test_that("logicals and numbers have an event too", {
  expected <- gbt_trees(fit_with(data$z == 1))
  for (event in list("first", FALSE, "FALSE", 0)) {
    expect_identical(gbt_trees(fit_with(data$z == 0, event_level = event)), expected)
    numbers <- fit_with(1 - data$z, objective = "logistic", event_level = event)
    expect_identical(gbt_trees(numbers), expected)
  }
  expect_identical(gbt_trees(fit_with(factor(2 - data$z), event_level = 1)), expected)
})

test_that("constraints, the base score and R functions are about the event", {
  fit <- fit_with(data$y, event_level = "ill", monotone_constraints = c(a = 1), base_score = 0.2)
  curve <- predict(fit, data.frame(a = seq(-2, 2, 0.1), b = 0))
  expect_false(is.unsorted(curve))
  expect_gt(diff(range(curve)), 0.3)
  expect_equal(predict(fit, x[1, ], nrounds = 0), 0.2)
  loss <- function(link, y) list(plogis(link) - y, dlogis(link))
  share <- function(link, y) mean(y)
  own <- fit_with(data$y, objective = loss, event_level = "ill", eval_metric = share)
  expect_equal(own$history$metric[1], mean(data$z))
  expect_equal(predict(own, x), predict(fit_with(data$z == 1), x, "link"), tolerance = 1e-5)
  expect_identical(predict(own, x, "class") == "ill", predict(own, x) > 0)
})

test_that("tables and pictures name the event", {
  fit <- fit_with(data$y, event_level = "ill")
  expect_identical(class_columns(predict(fit, x), fit)$ill, predict(fit, x))
  expect_identical(yhat.espalier_gbt(fit, x), predict(fit, x))
  well <- structure(fit, predict_function_target_column = "well")
  expect_identical(yhat.espalier_gbt(well, x), 1 - predict(fit, x))
  withr::local_pdf(NULL)
  expect_identical(gbt_plot_shap(fit, x, output = "ill"), gbt_plot_shap(fit, x))
  expect_refusal(gbt_plot_shap(fit, x, output = "well"), "the event, \"ill\"")
})

test_that("a refit, a continued fit, binned data and folds keep the event", {
  fit <- fit_with(data$y, event_level = "first")
  reversed <- factor(data$y, c("well", "ill"))
  expect_identical(gbt_trees(do.call(gbt_fit, c(list(x, reversed), fit$params))), gbt_trees(fit))
  half <- gbt_fit(x, data$y, nrounds = 5, seed = 1, event_level = "first")
  for (y in list(data$y, reversed, as.character(data$y))) {
    expect_identical(gbt_fit(x, y, nrounds = 5, init_model = half)$forest, fit$forest)
  }
  expect_identical(gbt_fit(x, reversed, init_model = half, event_level = "ill")$event, "ill")
  expect_refusal(gbt_fit(x, data$y, init_model = half, event_level = "well"), "cannot differ")
  binned <- gbt_fit(gbt_data(x, data$y), nrounds = 10, seed = 1, event_level = "first")
  expect_identical(gbt_trees(binned), gbt_trees(fit))

  cv <- gbt_cv(x, data$y, nrounds = 5, seed = 1, event_level = "first")
  coded <- gbt_cv(x, data$z == 1, nrounds = 5, seed = 1)
  expect_identical(cv[c("history", "predictions")], coded[c("history", "predictions")])
  expect_identical(cv$params$event_level, "ill")
})

test_that("a fit that names no event has the second", {
  fit <- old <- fit_with(data$y)
  old$event <- NULL
  expect_identical(predict(old, x, "class"), predict(fit, x, "class"))
  longer <- function(init, ...) gbt_fit(x, data$y, nrounds = 2, init_model = init, ...)
  expect_identical(longer(old)[c("forest", "event")], longer(fit)[c("forest", "event")])
  expect_refusal(longer(old, event_level = "first"), "cannot differ")
  old$event <- "other"
  expect_refusal(predict(old, x, "class"), "damaged")
})

test_that("an event that cannot act is refused", {
  for (event in list("third", 1, NA, c("ill", "well"), list("ill"), character(), mean)) {
    expect_refusal(fit_with(data$y, event_level = event), "`event_level` must be .*\"ill\"")
  }
  expect_refusal(gbt_fit(Species ~ ., iris, event_level = "setosa"), "`Species` has 3")
  expect_refusal(fit_with(data$z, event_level = "second"), "not fitted as classes")
  expect_refusal(fit_with(data$y, objective = "softmax", event_level = "ill"), "softmax")
  expect_refusal(fit_with(data$a, init_model = fit_with(data$a), event_level = 1), "`event_level`")
})

test_that("a label may be a place's name", {
  y <- factor(data$z, labels = c("second", "first"))
  expect_refusal(fit_with(y, event_level = "first"), "I\\(\"first\"\\)")
  fit <- fit_with(y, event_level = I("second"))
  expect_identical(fit$event, "second")
  expect_identical(do.call(gbt_fit, c(list(x, y), fit$params))$event, "second")
  expect_identical(gbt_parsnip_fit(y ~ a, cbind(x, y), nrounds = 1)$event, "second")
})

test_that("shards have the event of the whole table", {
  cluster <- local_cluster(2)
  sorted <- transform(data[order(data$z), ], y = as.character(y))
  shards <- shards_of(sorted[1:200, ], sorted[-(1:200), ])
  run <- function(rows, ...) gbt_fit(y ~ a + b, rows, nrounds = 3, seed = 1, eval_set = 0.25, ...)
  local <- run(sorted, event_level = "first")
  expect_same_fit(run(shards, event_level = "first", cluster = cluster), local)
  longer <- run(shards, init_model = local, cluster = cluster)
  expect_same_fit(longer, run(sorted, init_model = local))
  expect_identical(nobs(longer), 300L)
})
