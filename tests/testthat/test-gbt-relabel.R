# Relabelling or reordering classes changes nothing but the labels.

relabelled_case <- function(seed, classes) {
  withr::local_seed(seed)
  rows <- 300
  x <- data.frame(a = rnorm(rows), b = runif(rows), f = sample(letters[1:7], rows, TRUE))
  signal <- x$a + (x$f < "d") + rnorm(rows)
  breaks <- quantile(signal, 1:(classes - 1) / (classes + runif(1)))
  codes <- sample(classes)[findInterval(signal, breaks) + 1]
  pools <- list(c("cat", "Dog", "\u00e9mu", "a b"), c("1", "0", "100000", "-3"))
  labels <- sample(pools[[seed %% 2 + 1]][seq_len(classes)])
  order <- sample(classes)
  if (!is.unsorted(order)) order <- rev(order)
  list(
    x = x, weights = rexp(rows), group = sample(25, rows, TRUE), labels = labels,
    y = factor(codes), other = factor(labels[codes], labels[order])
  )
}

# Every way of holding rows out, each giving the out-of-sample metrics and the predictions.
held_out_results <- function(case, y, eval_y = y, ...) {
  run <- function(f, ...) f(case$x, y, weights = case$weights, seed = 1, ...)
  table <- list(x = case$x, y = eval_y, weights = case$weights)
  fits <- list(run(gbt_fit, eval_set = 0.3, ...), run(gbt_fit, eval_set = table, ...))
  cvs <- list(run(gbt_cv, nfold = 3, ...), run(gbt_cv, nfold = 3, fold_by = case$group, ...))
  list(
    histories = lapply(c(fits, cvs), `[[`, "history"), folds = lapply(cvs, `[[`, "folds"),
    responses = c(lapply(fits, predict, case$x), lapply(cvs, `[[`, "predictions")),
    classes = predict(fits[[1]], case$x, "class"), shap = predict(fits[[1]], case$x, "contrib")
  )
}

expect_relabelled <- function(actual, expected, case) {
  expect_identical(levels(actual$classes), levels(case$other))
  expect_identical(as.character(actual$classes), case$labels[expected$classes])
  expect_identical(actual$folds, expected$folds)
}

test_that("two classes with the same event give the same model, bit for bit", {
  for (seed in 1:6) {
    case <- relabelled_case(seed, 2)
    event <- seed %% 3 %% 2 + 1
    run <- function(...) {
      held_out_results(case, ...,
        nrounds = if (seed > 1) 5, subsample = 0.8, monotone_constraints = c(b = 1),
        eval_metric = c("aucpr", "logloss", "error")
      )
    }
    expected <- run(case$y, event_level = event)
    actual <- run(case$other, as.character(case$other), event_level = case$labels[event])
    expect_relabelled(actual, expected, case)
    same <- c("histories", "responses", "shap")
    expect_identical(actual[same], expected[same])
  }
})

test_that("the other event gives the complement", {
  for (seed in 1:4) {
    case <- relabelled_case(seed, 2)
    expected <- held_out_results(case, case$y, nrounds = 5, max_depth = 2)
    actual <- held_out_results(case, case$other, nrounds = 5, max_depth = 2)
    expect_relabelled(actual, expected, case)
    expect_equal(actual$histories, expected$histories, tolerance = 1e-5)
    expect_equal(actual$responses, lapply(expected$responses, function(p) 1 - p), tolerance = 1e-5)
    expect_equal(actual$shap, -expected$shap, tolerance = 1e-5)
  }
})

test_that("more classes give the same columns in another order", {
  for (seed in 1:4) {
    case <- relabelled_case(seed, 3 + (seed > 2))
    expected <- held_out_results(case, case$y, nrounds = 5, max_depth = 2)
    actual <- held_out_results(case, case$other, paste(case$other), nrounds = 5, max_depth = 2)
    expect_relabelled(actual, expected, case)
    expect_equal(actual$histories, expected$histories, tolerance = 1e-5)
    reordered <- lapply(actual$responses, function(p) unname(p[, case$labels]))
    expect_equal(reordered, lapply(expected$responses, unname), tolerance = 1e-5)
    expect_equal(unname(actual$shap[, , case$labels]), unname(expected$shap), tolerance = 1e-5)
  }
})
