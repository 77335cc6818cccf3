rmse_of <- function(fit, x, y) {
  predicted <- suppressWarnings(predict(fit, x), classes = "espalier_warning_unseen_level")
  sqrt(mean((predicted - y)^2))
}

uniform_table <- function(rows, columns) {
  as.data.frame(matrix(round(runif(rows * columns), 2), rows))
}

test_that("every loss gets its arguments chosen, and a refit with them is the same model", {
  withr::local_seed(1)
  x <- data.frame(a = round(rnorm(150), 1), f = gl(5, 1, 150))
  signal <- x$a + rnorm(150, sd = 0.5)
  cases <- loss_cases(signal)
  for (name in names(cases)) {
    data <- c(list(x = x), cases[[name]][intersect(names(cases[[name]]), c("y", "query"))])
    fit <- do.call(gbt_fit, c(list(x = x, max_depth = 2), cases[[name]]))
    expect_identical(fit$chosen[1:2], c("nrounds", "learning_rate"))
    refit <- do.call(gbt_fit, c(data, fit$params))
    expect_same_model(model_of(refit, x), model_of(fit, x), name)
    expect_identical(refit$params, fit$params)
    expect_null(refit$chosen)
    links <- as.matrix(predict(fit, x, "link"))
    expect_gt(abs(cor(links[, ncol(links)], x$a)), 0.7, label = name)
  }
})

test_that("every loss cross-validates to its folds' own predictions", {
  withr::local_seed(1)
  x <- data.frame(a = round(rnorm(150), 1), f = gl(5, 1, 150))
  for (case in loss_cases(x$a + rnorm(150, sd = 0.5))) {
    settings <- list(x = x, nfold = 3, learning_rate = 0.3, early_stopping_rounds = 3)
    cv <- do.call(gbt_cv, c(settings, case))
    held <- which(cv$folds == 2)
    expect_identical(take_rows(cv$predictions, held), predict(cv$fits[[2]], x[held, ]))
    expect_identical(nrow(cv$history), cv$best_round + 3L)
    expect_true(all(is.finite(cv$history[[2]])))
  }
})

test_that("the choice is the same on every device, number of threads and form of table", {
  skip_if_not_installed("Matrix")
  withr::local_seed(1)
  x <- as.matrix(uniform_table(60, 3)) * (runif(180) < 0.3)
  y <- x[, 1] + rnorm(60, sd = 0.3)
  fit <- function(x, ...) model_of(gbt_fit(x, y, seed = 1, ...), x)
  expected <- fit(x, device = "cpu", nthreads = 1)
  expect_same_model(fit(Matrix::Matrix(x, sparse = TRUE), device = "cpu", nthreads = 2), expected)
  skip_without_gpu()
  expect_same_model(fit(x, device = "cuda"), expected)
})

test_that("choosing draws one number from R's generator, and ignores the scale of the weights", {
  after <- function(...) withr::with_seed(1, list(gbt_fit(mpg ~ ., mtcars, ...), runif(1)))
  expect_identical(after()[[2]], after(nrounds = 1)[[2]])
  light <- after(weights = rep(2^-20, 32))[[1]]
  expect_identical(predict(light, mtcars), predict(after()[[1]], mtcars))
})

test_that("what is given stays, and with nrounds nothing is chosen", {
  given <- list(learning_rate = 0.07, max_depth = 4L, subsample = 1, colsample_bynode = 1)
  fit <- do.call(gbt_fit, c(list(mpg ~ ., mtcars, seed = 1), given))
  expect_identical(fit$params[names(given)], given)
  expect_false(any(names(given) %in% fit$chosen))
  expect_output(print(fit), sprintf("Chosen: nrounds = %d, min_child_weight = 0.1", fit$best_round))
  expect_identical(gbt_trees(fit)$rows[1], 32L)

  plain <- gbt_fit(mpg ~ ., mtcars, nrounds = 5)
  constants <- list(learning_rate = 0.1, max_depth = 6L, subsample = 1, max_thresholds = 0L)
  expect_identical(plain$params[names(constants)], constants)
  expect_no_match(capture_output(print(plain)), "Chosen")
})

test_that("early stopping decides the rounds, and an eval_set has no say in the rest", {
  run <- function(...) gbt_fit(Sepal.Length ~ ., iris[c(TRUE, FALSE), ], seed = 1, ...)
  stopped <- run(eval_set = iris[c(FALSE, TRUE), ], early_stopping_rounds = 7)
  expect_identical(nrow(stopped$history), stopped$best_round + 7L)
  expect_identical(stopped$params$nrounds, which.min(stopped$history$rmse))
  expect_identical(run(eval_set = iris)$params, run()$params)
})

test_that("the trials find what the data calls for", {
  withr::local_seed(1)
  x <- uniform_table(1000, 4)
  chosen <- function(y) gbt_fit(x, y)$params
  distance <- function(params) params$nrounds * params$learning_rate
  additive <- chosen(x$V1 + x$V2 + x$V3 + rnorm(1000, sd = 0.5))
  expect_lte(additive$max_depth, 3)
  steps <- chosen((x$V1 > 0.3 & x$V2 < 0.6 & x$V3 > 0.2) + rnorm(1000, sd = 0.05))
  expect_identical(steps$max_thresholds, 0L)
  expect_gte(steps$max_depth, 3)
  expect_lt(distance(chosen(rnorm(1000))), distance(additive) / 3)
})

test_that("a factor of many levels wins splits if it matters, and not if it is noise", {
  withr::local_seed(1)
  x <- data.frame(a = rnorm(15000), f = factor(sample(1000, 15000, TRUE)))
  y <- 0.5 * x$a + rnorm(15000)
  train <- 1:10000
  fit <- gbt_fit(x[train, ], y[train])
  expect_lt(mean(stats::na.omit(gbt_trees(fit)$feature) == "f"), 0.01)
  best <- sqrt(mean((y - 0.5 * x$a)[-train]^2))
  expect_lt(rmse_of(fit, x[-train, ], y[-train]), 1.005 * best)

  y <- y + 2 * rnorm(1000)[x$f]
  expect_lt(rmse_of(gbt_fit(x[train, ], y[train]), x[-train, ], y[-train]), 1.15)
})

test_that("the trials grow at most six times the final fit's rounds and nodes", {
  withr::local_seed(1)
  x <- uniform_table(300, 3)
  grown <- NULL
  record <- function(growth) {
    for (own in growth) grown <<- cbind(grown, c(own$rounds, own$nodes))
  }
  growth_of <- function(results) do.call(c, lapply(results, `[[`, "growth"))
  size_of <- function(fit) {
    list(list(rounds = length(fit$forest$size), nodes = sum(fit$forest$size)))
  }
  package <- asNamespace("espalier")
  exits <- list(
    validate = bquote(.(record)(.(growth_of)(returnValue()))),
    derive_tables = bquote(.(record)(.(growth_of)(returnValue()))),
    train_trees = bquote(.(record)(.(size_of)(returnValue())))
  )
  for (name in names(exits)) {
    suppressMessages(trace(name, exit = exits[[name]], print = FALSE, where = package))
  }
  withr::defer(for (name in names(exits)) suppressMessages(untrace(name, where = package)))
  for (y in list(rnorm(300), x$V1 + rnorm(300, sd = 0.2), x$V1 * x$V2 > 0.3)) {
    for (rate in list(NULL, 0.02, 0.1)) {
      grown <- NULL
      gbt_fit(x, y, learning_rate = rate)
      expect_gt(ncol(grown), 2)
      final <- grown[, ncol(grown)]
      # Under a given learning rate, the first trial's wait may add 60 rounds of up to 127 nodes.
      wait <- if (is.null(rate)) 0 else c(60, 60 * 127)
      expect_lte(max((rowSums(grown) - wait) / final - 1), 6)
    }
  }
})

test_that("an R loss is measured by the integral of its gradient", {
  withr::local_seed(1)
  x <- uniform_table(200, 2)
  y <- rpois(200, exp(1 + 2 * x$V1))
  poisson <- function(link, y) list(exp(link) - y, exp(link))
  weights <- runif(200)
  value <- integrated_loss(poisson, start = 0)(2 * x$V1, y, weights)
  expect_equal(value, weighted.mean(exp(2 * x$V1) - y * 2 * x$V1 - 1, weights), tolerance = 1e-4)

  choice <- function(objective) {
    fit <- gbt_fit(x, y, objective = objective, max_delta_step = 2, learning_rate = 0.05, seed = 1)
    fit$params[c("nrounds", "max_depth", "max_thresholds")]
  }
  expect_equal(choice(poisson), choice("poisson"), tolerance = 0.1)
})

test_that("tiny and degenerate tables get a model", {
  expect_gt(cor(predict(gbt_fit(mpg ~ ., mtcars, seed = 1), mtcars), mtcars$mpg), 0.9)
  expect_gt(cor(predict(gbt_fit(am ~ ., mtcars, objective = "logistic"), mtcars), mtcars$am), 0.8)
  for (rows in 1:3) {
    fit <- allow_constant(gbt_fit(mpg ~ ., mtcars[2 + 1:rows, ], seed = 1))
    expect_true(all(abs(predict(fit, mtcars) - 21) < 3))
  }
  expect_warning(gbt_fit(mtcars, rep(1, 32)), class = "espalier_warning_no_splits")
  unused <- predict(gbt_fit(Species ~ ., iris[1:101, ], seed = 1), iris[1, ])
  expect_gt(unused[, "setosa"], 0.9)
})
