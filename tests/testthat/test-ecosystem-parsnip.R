skip_if_not_installed("parsnip")

engine <- function(mode, ..., engine_arguments = list()) {
  spec <- parsnip::boost_tree(mode = mode, ...)
  do.call(parsnip::set_engine, c(list(spec, "espalier", seed = 1), engine_arguments))
}

chicks <- data.frame(ChickWeight[c("weight", "Time", "Diet")], row.names = NULL)
chicks$Time[c(3, 50)] <- NA

test_that("every main argument reaches gbt_fit(), and factors stay factors", {
  spec <- engine("regression",
    trees = 12, tree_depth = 3, learn_rate = 0.3, mtry = 1, min_n = 7, loss_reduction = 2,
    sample_size = 0.8, engine_arguments = list(reg_lambda = 3)
  )
  fitted <- parsnip::fit(spec, weight ~ ., chicks)
  direct <- gbt_fit(weight ~ ., chicks,
    nrounds = 12, max_depth = 3, learning_rate = 0.3, colsample_bynode = 0.5, min_data_in_leaf = 7,
    min_split_loss = 2, subsample = 0.8, reg_lambda = 3, seed = 1
  )
  expect_identical(fitted$fit$params, direct$params)
  expect_identical(gbt_trees(fitted$fit), gbt_trees(direct))
  expect_identical(predict(fitted, chicks), tibble::tibble(.pred = predict(direct, chicks)))
  expect_identical(
    predict(fitted, chicks, type = "raw", opts = list(type = "contrib")),
    predict(direct, chicks, "contrib")
  )
  from_xy <- parsnip::fit_xy(spec, chicks[-1], chicks$weight)
  expect_identical(predict(from_xy, chicks), predict(fitted, chicks))
})

test_that("mtry is a count, or a share if so declared", {
  share <- function(...) {
    gbt_parsnip_fit(Species ~ ., iris, nrounds = 1, ...)$params$colsample_bynode
  }
  expect_identical(share(mtry = 3), 0.75)
  expect_identical(share(mtry = 9), 1)
  expect_identical(share(mtry = 0.5, counts = FALSE), 0.5)
  expect_refusal(share(mtry = 0.5), "`mtry` must be a whole number")
  expect_refusal(share(mtry = 2, colsample_bynode = 0.5), "not both")
})

test_that("classes and probabilities have tidymodels' shapes, also for one row", {
  two <- droplevels(iris[51:150, ])
  two$Species <- factor(two$Species, labels = c("not virginica", "a virginica"))
  for (flowers in list(iris, two)) {
    fitted <- parsnip::fit(engine("classification", trees = 10), Species ~ ., flowers)
    for (rows in list(flowers, flowers[60, -5])) {
      probabilities <- predict(fitted, rows, type = "prob")
      expect_named(probabilities, paste0(".pred_", levels(flowers$Species)))
      expect_equal(rowSums(probabilities), rep(1, nrow(rows)))
      likeliest <- factor(levels(flowers$Species)[max.col(probabilities)], levels(flowers$Species))
      expect_identical(predict(fitted, rows), tibble::tibble(.pred_class = likeliest))
    }
    expect_gt(mean(predict(fitted, flowers)$.pred_class == flowers$Species), 0.9)
  }
})

test_that("metrics, constraints and SHAP values are about the first level, or the event given", {
  data <- patients()
  for (event in c("ill", "well")) {
    sign <- if (event == "ill") 1 else -1
    given <- list(eval_metric = "aucpr", monotone_constraints = c(a = sign))
    if (event == "well") given$event_level <- "second"
    spec <- engine("classification", trees = 10, engine_arguments = given)
    for (fitted in list(parsnip::fit(spec, y ~ a, data), parsnip::fit_xy(spec, data[1], data$y))) {
      chances <- predict(fitted, data, type = "prob")[[paste0(".pred_", event)]]
      expect_equal(fitted$fit$history$aucpr[10], average_precision(chances, data$y == event))
      expect_false(is.unsorted(chances[order(sign * data$a)]))
      expect_gt(cor(predict(fitted$fit, data, "contrib")[, "a"], chances), 0.9)
      expect_gt(mean(predict(fitted, data)$.pred_class == data$y), 0.8)
    }
  }
})

test_that("case weights are used", {
  weights <- rep_len(c(1L, 5L, 2L), nrow(chicks))
  direct <- gbt_fit(weight ~ ., chicks, weights = weights, nrounds = 5, seed = 1)
  for (kind in c(parsnip::frequency_weights, parsnip::importance_weights)) {
    fitted <- parsnip::fit(engine("regression", trees = 5), weight ~ ., chicks, kind(weights))
    expect_identical(gbt_trees(fitted$fit), gbt_trees(direct))
  }
})

test_that("multi_predict() gives what shorter fits do", {
  fit_trees <- function(trees) {
    parsnip::fit(engine("classification", trees = !!trees, sample_size = 0.7), Species ~ ., iris)
  }
  rows <- iris[c(1, 71, 134), ]
  for (type in c("class", "prob")) {
    nested <- parsnip::multi_predict(fit_trees(20), rows, type, trees = c(20, 4))$.pred
    expect_length(nested, 3)
    expect_identical(nested[[2]]$trees, c(4L, 20L))
    expect_identical(nested[[2]][1, -1], predict(fit_trees(4), rows[2, ], type = type))
    expect_identical(nested[[3]][2, -1], predict(fit_trees(20), rows[3, ], type = type))
  }
  expect_refusal(parsnip::multi_predict(fit_trees(4), rows, trees = 5), "`trees`")
})

test_that("stop_iter stops early, and that fit stands for longer ones", {
  fitted <- parsnip::fit(engine("regression", trees = 500, stop_iter = 5), weight ~ ., chicks)
  expect_lt(fitted$fit$best_round, 200)
  nested <- parsnip::multi_predict(fitted, chicks[1, ], trees = 400)$.pred
  expect_identical(nested[[1]]$.pred, predict(fitted, chicks[1, ])$.pred)
})

test_that("every main argument has a range to tune over", {
  skip_if_not_installed("dials")
  names <- setdiff(names(formals(parsnip::boost_tree)), c("mode", "engine"))
  tuned <- sapply(names, function(name) parsnip::tune(), simplify = FALSE)
  spec <- do.call(engine, c("regression", tuned))
  ranges <- dials::finalize(parsnip::extract_parameter_set_dials(spec), chicks[-1])
  expect_setequal(ranges$id, names)
  grid <- withr::with_seed(1, dials::grid_random(ranges, size = 3))
  for (row in 1:3) {
    values <- as.list(grid[row, ])
    spec <- do.call(engine, c("regression", values))
    fitted <- allow_constant(parsnip::fit(spec, weight ~ ., chicks))
    expect_identical(fitted$fit$params$subsample, values$sample_size)
  }
})

test_that("tune_grid() fits once for all values of trees, and the same on parallel workers", {
  for (package in c("tune", "rsample", "workflows", "future")) skip_if_not_installed(package)
  skip_on_cran()
  spec <- parsnip::boost_tree("regression", trees = tune::tune(), tree_depth = tune::tune()) |>
    parsnip::set_engine("espalier", reg_lambda = tune::tune(), nthreads = 1, seed = 1)
  grid <- expand.grid(trees = c(2, 10, 40), tree_depth = c(1, 3), reg_lambda = 5)
  folds <- withr::with_seed(1, rsample::vfold_cv(chicks, 2))
  run <- function() {
    note <- function(fitted) {
      params <- workflows::extract_fit_engine(fitted)$params
      c(Sys.getpid(), params$nrounds, params$reg_lambda)
    }
    tune::tune_grid(workflows::workflow(weight ~ ., spec), folds,
      grid = grid, control = tune::control_grid(extract = note)
    )
  }
  noted <- function(tuned) do.call(rbind, tune::collect_extracts(tuned)$.extracts)
  serial <- run()
  expect_setequal(noted(serial)[, 2], 40)
  expect_setequal(noted(serial)[, 3], 5)
  best <- tune::select_best(serial, metric = "rmse")
  expect_identical(best$trees, 40)

  future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(future::sequential))
  parallel <- run()
  expect_false(Sys.getpid() %in% noted(parallel)[, 1])
  expect_identical(tune::collect_metrics(parallel), tune::collect_metrics(serial))
})

test_that("the frameworks may be loaded before espalier, which does not load them", {
  skip_if_not_installed("callr")
  skip_if_not_installed("mlr3")
  skip_on_cran()
  found <- callr::r(function() {
    loadNamespace("parsnip")
    loadNamespace("mlr3")
    loadNamespace("espalier")
    c(parsnip::show_engines("boost_tree")$engine, mlr3::mlr_learners$keys())
  })
  expect_true(all(c("espalier", "regr.espalier", "classif.espalier") %in% found))
  loaded <- callr::r(function() c(getNamespaceName(loadNamespace("espalier")), loadedNamespaces()))
  expect_false(any(c("parsnip", "mlr3") %in% loaded))
})
