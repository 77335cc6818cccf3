# Derived columns.

shop <- withr::with_seed(1, {
  rows <- data.frame(
    a = sample(40, 2000, TRUE), b = sample(40, 2000, TRUE), f = factor(sample(30, 2000, TRUE)),
    g = factor(sample(12, 2000, TRUE)), id = factor(1:2000)
  )
  cells <- matrix(rnorm(360), 30)
  rows$y <- (rows$a > rows$b) * 2 + cells[cbind(rows$f, rows$g)] + rnorm(2000, sd = 0.3)
  rows
})
x <- shop[1:4]

fit_derived <- function(x, y = shop$y, ..., derive = derived_kinds, nrounds = 30) {
  gbt_fit(x, y, derive = derive, nrounds = nrounds, seed = 1, ...)
}

# What the core learns of one column: its `row_values`, and the column as a fit stores it.
learn_one <- function(kind, sources, y = shop$y, weights = NULL, data = x, ..., device = "cpu") {
  backend <- new_backend(NULL, device, 1)
  form <- list(x = data, y = y, weights = weights, ...)
  dataset <- suppressWarnings(read_dataset(form, list(seed = 1L), backend))
  every_row <- list(rows = seq_along(y), weights = rep(1, length(y)), max_bin = 127L)
  column <- new_column(kind, sources, dataset$table$bins)
  learnt <- learn_columns(dataset, list(column), 0, every_row, backend)
  c(learnt$columns[[1]], learnt[c("bins", "codes")], list(
    row_values = learnt$sampled, inner = inner_folds(dataset)
  ))
}

test_that("each kind has the values that its help gives", {
  expect_identical(learn_one("difference", 1:2)$row_values, as.double(x$a - x$b))
  expect_identical(learn_one("ratio", 1:2)$row_values, x$a / x$b)
  expect_identical(learn_one("product", 1:2)$row_values, as.double(x$a * x$b))
  expect_equal(learn_one("within", c(1L, 3L))$row_values, x$a - ave(as.double(x$a), x$f))
  expect_equal(learn_one("count", 3:4)$row_values, ave(x$a, x$f, x$g, FUN = length) - 1)

  weights <- rep(c(0, 1, 2, 3), 500)
  learnt <- learn_one("mean", 3L, weights = weights)
  expected <- vapply(1:40, function(row) {
    others <- weights * (weights[row] == 0 | learnt$inner != learnt$inner[row])
    own <- others * (x$f == x$f[row])
    sum(own * (shop$y - weighted.mean(shop$y, others))) / (sum(own) + 5 * mean(others[others > 0]))
  }, 0)
  expect_equal(learnt$row_values[1:40], expected)
  expect_identical(learnt$values[match(as.integer(x$f[1]), learnt$keys)], learnt$row_values[1])
})

test_that("a card learns the same values and codes, or leaves them to the host if it lacks room", {
  skip_without_gpu()
  data <- shop[1:5]
  data$a[1:40 * 7] <- NA
  data$b[1:50] <- 0
  weights <- ifelse(data$f == 3, 0, 1:2000 %% 7 / 3)
  cases <- list(
    mean = 3L, mean = 3:4, mean = 5L, count = 4:5, within = c(1L, 3L), within = c(2L, 5L),
    difference = 1:2, ratio = 1:2, product = 1:2
  )
  learn_all <- function(...) Map(learn_one, names(cases), cases, MoreArgs = list(data = data, ...))
  expect_identical(learn_all(device = "cuda"), learn_all())
  expect_identical(learn_all(weights = weights, device = "cuda"), learn_all(weights = weights))
  long <- shop[rep(1:2000, 20), ]
  learn_long <- function(...) learn_one("mean", 3:4, long$y, data = long[1:4], ...)
  withr::local_options(espalier.gpu_memory = 1e6)
  expect_identical(learn_long(device = "cuda"), learn_long())
})

test_that("a row's outcome does not reach its own value, nor that of its group", {
  before <- learn_one("mean", 3:4, fold_by = x$a)$row_values
  after <- learn_one("mean", 3:4, y = shop$y + 100 * (x$a == 7), fold_by = x$a)$row_values
  expect_identical(after[x$a == 7], before[x$a == 7])
  expect_gt(mean(after != before), 0.5)
  expect_identical(unique(learn_one("mean", 5L, data = shop[1:5])$row_values), 0)
})

test_that("a fold's model knows nothing of the outcomes that judge it", {
  folds <- rep_len(1:4, 2000)
  run <- function(y) gbt_cv(x, y, folds = folds, derive = derived_kinds, nrounds = 1, seed = 1)$fits
  before <- run(shop$y)
  after <- run(replace(shop$y, folds == 2, 0))
  expect_identical(after[[2]][c("bins", "forest")], before[[2]][c("bins", "forest")])
  expect_false(identical(after[[1]]$bins, before[[1]]$bins))
})

test_that("with an identifier and a shuffled outcome, nothing beats the constant", {
  y <- withr::with_seed(2, sample(shop$y))
  constant <- sqrt(mean((y - mean(y))^2))
  suppressWarnings(classes = "espalier_warning_column", {
    cv <- gbt_cv(shop[1:5], y, derive = derived_kinds, nrounds = 50, seed = 1)
    tuned <- gbt_tune(shop[1:5], y, derive = derived_kinds, configs = 6, nfold = 4, seed = 1)
  })
  expect_gt(sqrt(mean((cv$predictions - y)^2)), constant)
  expect_gt(tuned$estimate, constant)
})

test_that("\"auto\" keeps them where they help, and a refit finds the same", {
  train <- 1:1500
  error <- function(fit) sqrt(mean((predict(fit, x[-train, ]) - shop$y[-train])^2))
  fit <- gbt_fit(x[train, ], shop$y[train], seed = 1)
  expect_identical(fit$params$derive, derived_kinds)
  expect_true(all(c("a - b", "mean(outcome | f, g)") %in% feature_names(fit)))
  expect_lt(error(fit), 0.95 * error(gbt_fit(x[train, ], shop$y[train], seed = 1, derive = "none")))
  refit <- do.call(gbt_fit, c(list(x[train, ], shop$y[train]), fit$params))
  expect_same_model(model_of(refit, x), model_of(fit, x))
  additive <- withr::with_seed(1, x$a / 20 + rnorm(2000))
  expect_identical(gbt_fit(x, additive, seed = 1)$params$derive, "none")
  expect_identical(fit_derived(x, derive = "auto")$params$derive, derived_kinds)
  expect_identical(fit_derived(x, additive, derive = "auto")$params$derive, "none")
  expect_null(gbt_fit(x, shop$y, nrounds = 2)$bins$derived)
})

test_that("only the kinds that are asked for are made", {
  kinds <- function(derive) {
    unique(vapply(fit_derived(x, derive = derive)$bins$derived, `[[`, "", "kind"))
  }
  expect_identical(kinds("means"), "mean")
  expect_setequal(kinds(c("within", "counts")), c("count", "within"))
  expect_refusal(kinds("mean"), "`derive` must be.*\"means\"")
  expect_refusal(kinds(c("none", "means")), "`derive`")
  expect_null(fit_derived(x["a"])$bins$derived)
})

test_on_devices("every loss takes them, in an eval set as in predict()", function(device) {
  cases <- loss_cases((shop$y[1:400] - 1) / 2)
  for (case in cases) {
    own <- c(list(x = x[1:400, ]), case[intersect(names(case), c("y", "query"))])
    run <- function(device) do.call(fit_derived, c(own[1], case, device = device, nrounds = 3))
    expect_same_model(model_of(run(device), x), model_of(run("cpu"), x))
    expect_gt(length(run(device)$bins$derived), 0)
  }
  held <- list(x = x[1:500, ], y = shop$y[1:500])
  fit <- fit_derived(x[-(1:500), ], shop$y[-(1:500)], eval_set = held, device = device)
  expect_equal(fit$history$rmse[30], sqrt(mean((predict(fit, held$x) - held$y)^2)))
})

test_that("a sparse table gives the dense one's model", {
  skip_if_not_installed("Matrix")
  dense <- cbind(a = x$a, b = x$b, rare = as.integer(x$f) * (x$g == 1))
  sparse <- Matrix::Matrix(dense, sparse = TRUE)
  y <- shop$y + dense[, "rare"] * x$a / 200
  fit <- fit_derived(sparse, y)
  expect_true(any(grepl("[-*/|].* rare", gbt_trees(fit)$feature)))
  expect_same_model(model_of(fit, sparse), model_of(fit_derived(dense, y), dense))
})

test_that("importance and SHAP values come back in the user's columns", {
  fit <- fit_derived(x, factor(shop$y %/% 2 %% 3), nrounds = 5, offset = cbind(x$a / 50, 0, 0))
  explain <- function(type) predict(fit, x[1:20, ], type, offset = cbind(x$a[1:20] / 50, 0, 0))
  shap <- explain("contrib")
  expect_identical(colnames(shap), c(names(x), "(Intercept)"))
  expect_equal(apply(shap, c(1, 3), sum), explain("link"))
  pairs <- explain("interaction")
  expect_identical(pairs, aperm(pairs, c(1, 3, 2, 4)))
  expect_equal(apply(pairs, c(1, 2, 4), sum), shap)

  stump <- fit_derived(x, as.double(x$a > x$b), nrounds = 1, max_depth = 1, derive = "pairs")
  expect_identical(gbt_importance(stump)$gain, c(0.5, 0.5, 0, 0))
  shap <- unname(predict(stump, x[1:9, ], "contrib"))
  expect_equal(shap[, 1:4], outer(predict(stump, x[1:9, ]) - shap[, 5], c(0.5, 0.5, 0, 0)))
})

test_that("constraints hold", {
  rising <- fit_derived(x, monotone_constraints = c(b = 1))
  expect_gt(length(rising$bins$derived), 0)
  links <- vapply(1:40, function(b) predict(rising, replace(x[1:50, ], "b", b)), numeric(50))
  expect_true(all(diff(t(links)) >= 0))
  apart <- fit_derived(x, interaction_constraints = list(c("a", "f"), c("b", "g")))
  expect_gt(length(apart$bins$derived), 0)
  pairs <- predict(apart, x[1:50, ], "interaction")
  expect_identical(max(abs(pairs[, c("a", "f"), c("b", "g")])), 0)
})

test_that("a fit goes on as if it had never stopped, and on other rows leaves its means alone", {
  first <- fit_derived(x, nrounds = 4)
  more <- gbt_fit(x, shop$y, init_model = first, nrounds = 3)
  expect_same_model(model_of(more, x), model_of(fit_derived(x, nrounds = 7), x))
  other <- gbt_trees(gbt_fit(x[1:900, ], shop$y[1:900], init_model = first, nrounds = 3))
  expect_identical(unique(other$round[startsWith(other$feature, "mean(") %in% TRUE]), 1:4)
  expect_refusal(gbt_fit(x, shop$y, init_model = first, derive = "none"), "`derive` cannot differ")
})

test_that("the export refuses them by name, and damage to them is an error", {
  skip_if_not_installed("jsonlite")
  fit <- fit_derived(x)
  path <- withr::local_tempfile(fileext = ".json")
  expect_refusal(gbt_export(fit, path), "derived column `.+`.*derive = \"none\"")
  expect_false(file.exists(path))
  damages <- list(sources = 9L, sources = NA_integer_, first = 1, kind = "sum", values = numeric())
  for (k in seq_along(damages)) {
    broken <- fit
    broken$bins$derived[[1]][names(damages)[k]] <- damages[k]
    expect_refusal(predict(broken, x), "damaged")
  }
  fit$bins$derived[[1]] <- NULL
  expect_refusal(predict(fit, x), "damaged")
})
