# What a formula means for evaluation rows, continued fits and shards.

rows <- withr::with_seed(3, {
  data <- data.frame(a = sort(runif(300)), b = runif(300), w = rexp(300) + 0.1)
  transform(data, y = 5 * a + rnorm(300), count = rpois(300, w * exp(a)))
})
early <- rows[1:200, ]
late <- rows[201:300, ]
fit_with <- function(..., nrounds = 3) gbt_fit(..., nrounds = nrounds, seed = 1)

test_that("an eval set's outcome has the training rows' summaries", {
  expected <- fit_with(early["b"], c(scale(early$y)),
    eval_set = list(x = late, y = (late$y - mean(early$y)) / sd(early$y))
  )$history
  for (formula in c(I((y - mean(y)) / sd(y)) ~ b, c(scale(y)) ~ b)) {
    expect_equal(fit_with(formula, early, eval_set = late)$history, expected)
    expect_equal(fit_with(gbt_data(formula, early), eval_set = late)$history, expected)
  }
  expect_no_error(fit_with(rank(y) ~ a, early, eval_set = 0.2))
  expect_refusal(fit_with(rank(y) ~ a, early, eval_set = late), "`rank\\(y\\)`")
  expect_refusal(fit_with(gbt_data(rank(y) ~ a, early), eval_set = late), "`rank\\(y\\)`")
  skip_if_not_installed("survival")
  expect_no_error(fit_with(survival::Surv(w, 1 + (b > 0.3)) ~ a, early, eval_set = late))
  expect_no_error(fit_with(survival::Surv(w, , b > 0.3) ~ a, early, eval_set = late))
})

test_that("a continued fit keeps the first one's summaries", {
  formula <- I(y - mean(y)) ~ I(a / max(a)) + offset(b - mean(b))
  computed <- function(data) {
    data.frame(y = data$y - mean(early$y), a = data$a / max(early$a), b = data$b - mean(early$b))
  }
  continue <- function(formula, first, second) {
    fit_with(formula, second, init_model = fit_with(formula, first), eval_set = first)
  }
  actual <- continue(formula, early, late)
  expected <- continue(y ~ a + offset(b), computed(early), computed(late))
  expect_identical(predict(actual, rows), predict(expected, computed(rows)))
  expect_identical(actual$history, expected$history)
})

test_that("a continued fit keeps a weights column that was among its predictors", {
  first <- fit_with(y ~ . + w, early, weights = w)
  expect_identical(
    fit_with(y ~ ., early, weights = w, init_model = first),
    fit_with(y ~ . + w, early, weights = w, init_model = first)
  )
})

test_that("counts with an offset under the default loss draw a warning", {
  warns <- function(code) expect_warning(code, "squared error", class = "espalier_warning_offset")
  warns(first <- fit_with(count ~ a + offset(log(w)), rows))
  warns(fit_with(rows["a"], rows$count, offset = log(rows$w)))
  warns(fit_with(gbt_data(count ~ a, rows, offset = log(w))))
  warns(gbt_cv(count ~ a, rows, offset = log(w), nrounds = 1))
  expect_no_warning({
    fit_with(count ~ a + offset(log(w)), rows, objective = "squared")
    fit_with(count ~ a + offset(log(w)), rows, objective = "poisson")
    fit_with(count ~ a + offset(log(w)), rows, init_model = first)
    fit_with(count > 0 ~ a + offset(log(w)), rows)
    fit_with(y ~ a + offset(log(w)), rows)
    fit_with(round(1000 * w) ~ a + offset(900 * w), rows)
  })
})

cluster <- local_cluster(2)
on_shards <- shards_of(early, late)

test_that("on shards a column comes before the caller's variable, even a NULL", {
  w <- b <- unset <- NULL
  environment(fit_with) <- environment()
  sharded <- fit_with(y ~ ., on_shards, weights = w, offset = b, cluster = cluster)
  expect_identical(sharded$schema$names, c("a", "count"))
  expect_same_fit(sharded, fit_with(y ~ ., rows, weights = w, offset = b))
  expect_same_fit(
    fit_with(y ~ ., on_shards, weights = unset, offset = unset, cluster = cluster),
    fit_with(y ~ ., rows)
  )
})

test_that("terms on shards may use the caller's constants", {
  environment(fit_with) <- environment()
  limit <- 0.5
  settings <- list(power = 2, table = rows)
  formula <- I(y / limit) ~ I(a > limit) + I(b^settings$power) + offset(limit * a)
  sharded <- fit_with(formula, on_shards, weights = w + limit, eval_set = late, cluster = cluster)
  expect_same_fit(sharded, fit_with(formula, rows, weights = w + limit, eval_set = late))
  limit <- 0.7
  expect_refusal(
    fit_with(formula, on_shards, init_model = sharded, cluster = cluster), "other constants"
  )
  limit <- c(0.2, 0.5)
  expect_refusal(fit_with(y ~ I(a > limit), on_shards, cluster = cluster), "limit")
})

test_that("shards draw the warnings and refusals of a table", {
  fit <- function(formula, shards = on_shards) fit_with(formula, shards, cluster = cluster)
  expect_warning(fit(count ~ a + offset(log(w))), class = "espalier_warning_offset")
  expect_refusal(fit(y ~ a + strata(b)), "Strata cannot")
  with_ids <- function(ids) shards_of(cbind(early, id = 1:200), cbind(late, id = ids))
  expect_warning(fit(y ~ ., with_ids(201:300)), "`id` looks like an identifier")
  expect_no_warning(fit(y ~ ., with_ids(1:100)))
})

test_that("a dot leaves out a column of weights, but not one that they are derived from", {
  d <- data.frame(y = 1:20, a = 20:1, year = rep(2020:2024, 4), w = rep(1:2, 10))
  names_of <- function(fit) fit$schema$names
  fit_with <- function(...) names_of(gbt_fit(y ~ ., d, nrounds = 1, ...))
  expect_identical(names_of(gbt_fit(y ~ ., d, weights = d$w, nrounds = 1)), c("a", "year"))
  expect_identical(
    names_of(gbt_fit(y ~ ., data = d, weights = d[["w"]] / mean(d$w), nrounds = 1)), c("a", "year")
  )
  expect_identical(fit_with(weights = w * 0.9^(2024 - year)), c("a", "year"))
  expect_identical(fit_with(weights = ifelse(a > 5, 2, 1)), c("a", "year", "w"))
})

test_that("a status coded 1 and 2 keeps its meaning in rows that are all censored", {
  skip_if_not_installed("survival")
  lung <- survival::lung[c("time", "status", "age")]
  fit_with <- function(formula) {
    gbt_fit(formula, lung, objective = "aft", eval_set = lung[lung$status == 1, ], nrounds = 1)
  }
  expect_refusal(fit_with(survival::Surv(time, status == 2) ~ age), "at least one event")
  expect_refusal(fit_with(survival::Surv(time, status) ~ age), "at least one event")
  expect_refusal(fit_with(survival::Surv(event = status, time) ~ age), "at least one event")
})
