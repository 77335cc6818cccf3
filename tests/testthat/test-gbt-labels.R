data <- patients()
x <- data[c("a", "b")]
fit_with <- function(y, ...) gbt_fit(x, y, nrounds = 3, seed = 1, ...)
history_on <- function(y, eval_y, ...) fit_with(y, eval_set = list(x = x, y = eval_y), ...)$history
folds_of <- function(...) gbt_cv(x, data$a, nrounds = 1, seed = 1, ...)$folds
ids <- rep(1:20, each = 20)

test_that("codes that SPSS declares missing are missing in every argument", {
  coded <- function(values) spss_column(replace(as.double(values), 7, 999), na_values = 999)
  refused <- function(code, name) {
    expect_refusal(code, paste0(name, "` must .* row 7 is 999, which is declared missing"))
  }
  refused(fit_with(coded(data$a)), "y")
  refused(fit_with(coded(data$z), objective = "softmax"), "y")
  refused(gbt_fit(gbt_data(x, coded(data$a)), nrounds = 1), "y")
  refused(fit_with(data$a, weights = coded(ids)), "weights")
  refused(gbt_parsnip_fit(a ~ b, data, coded(ids), nrounds = 1), "weights")
  refused(fit_with(data$a, offset = coded(ids)), "offset")
  refused(fit_with(data$z, query = coded(ids)), "query")
  refused(folds_of(fold_by = coded(ids)), "fold_by")
  refused(history_on(data$a, coded(data$a)), "eval_set\\$y")
  in_range <- spss_column(replace(data$a, 3, -9), na_range = c(-9, -8))
  expect_refusal(fit_with(in_range), "row 3 is -9")
  text <- spss_column(replace(as.character(data$y), 3, "DK"), na_values = "DK")
  expect_refusal(fit_with(text), "row 3 is DK, which is declared missing")
  expect_identical(folds_of(folds = coded(ids %% 2)), replace(ids %% 2L + 1L, 7, NA))
  clean <- function(values) spss_column(values, na_values = 999)
  expect_identical(
    fit_with(clean(data$a), weights = clean(ids), offset = clean(data$b)),
    fit_with(data$a, weights = ids, offset = data$b)
  )
})

test_that("a blank is a missing label", {
  for (blank in c("", " ", "\t", "\u00a0")) {
    y <- replace(as.character(data$y), 5, blank)
    expect_refusal(fit_with(y), "`y` must have no missing values, but row 5 is \"")
    expect_refusal(fit_with(factor(y)), "row 5")
    expect_refusal(history_on(data$y, y), "no missing values, but row 5")
    expect_refusal(fit_with(data$z, query = y), "`query`.* row 5")
    expect_refusal(folds_of(fold_by = factor(y)), "`fold_by`.* row 5")
    expect_identical(folds_of(folds = y), replace(as.integer(data$y), 5, NA))
    expect_identical(fit_with(factor(data$y, c(blank, "ill", "well"))), fit_with(data$y))
  }
})

test_that("labels that differ only in case or spaces are shown", {
  for (variant in c("Well", "well ", "\u00a0well", "WELL")) {
    y <- replace(as.character(data$y), 5, variant)
    expect_odd_labels(fit_with(y), "`y` has labels that differ .*\"well\"")
    expect_odd_labels(fit_with(factor(y)), "differ only in case or spaces")
    expect_odd_labels(fit_with(ordered(y)), "differ only in case or spaces")
    expect_odd_labels(fit_with(data$z, query = y), "`query` has labels")
    expect_odd_labels(folds_of(fold_by = y), "`fold_by` has labels")
    expect_odd_labels(folds_of(folds = y), "`folds` has labels")
    expect_refusal(history_on(data$y, y), "classes that training saw, but row 5")
  }
})

test_that("numbers as text, and cells that stand for no value, are shown", {
  ratings <- replace(as.character(rep(1:5, 80)), 9, "N/A")
  expect_odd_labels(fit_with(ratings), "numbers as text.*\"N/A\", \"1\"")
  expect_odd_labels(fit_with(factor(ratings)), "numbers as text.*\"N/A\"")
  expect_odd_labels(fit_with(replace(data$z, 2, "unknown")), "numbers as text.*\"unknown\"")
  expect_odd_labels(fit_with(rep(c("1,5", "2", "2,5", "3"), 100)), "numbers as text")
  expect_odd_labels(fit_with(replace(as.character(data$y), 2, "#N/A")), "\"#N/A\", which is taken")
  expect_refusal(fit_with(ratings, objective = "squared"), "Row 9 is \"N/A\"")
  expect_refusal(fit_with(data$a, weights = ratings), "Row 9 is \"N/A\"")
  expect_refusal(history_on(data$a, ratings), "Row 9 is \"N/A\"")
  for (y in list(factor(ids %% 4), factor(ids %% 3, labels = c("1", "2", "3+")), paste(data$z))) {
    expect_no_warning(fit_with(y))
  }
})

test_that("classes match by label, whatever the type of either column", {
  z <- data$z
  spellings <- list(
    z, as.double(z), z == 1, paste(z), factor(z, 0:1), factor(z, 1:0), factor(z == 1),
    factor(z, 1:0, c("Yes", "No")), spss_column(z)
  )
  for (y in spellings) {
    expected <- fit_with(y, objective = "logistic", eval_metric = c("auc", "aucpr"))$history
    expect_gt(expected$auc[3], 0.9)
    for (other in spellings) {
      found <- history_on(y, other, objective = "logistic", eval_metric = c("auc", "aucpr"))
      expect_identical(found, expected)
    }
  }
  half <- fit_with(factor(z, 1:0))
  expect_identical(fit_with(z, init_model = half), fit_with(factor(z), init_model = half))
  expect_identical(history_on(factor(z + 1, 2:1), z + 1), history_on(factor(z, 1:0), z))
  expect_identical(history_on(factor(z, 1:0), 0.25 + z / 2), history_on(z == 0, 0.75 - z / 2))
})

test_that("codes are not guessed for labels that they do not spell", {
  expect_refusal(history_on(data$y, data$z), "training saw, but row 1 is 0.*\"ill\", \"well\"")
  expect_refusal(history_on(data$y, data$z == 1), "training saw")
  expect_refusal(history_on(factor(data$z + 1), data$z), "training saw")
  versions <- factor(data$z, labels = c("1.1", "1.2"))
  expect_refusal(history_on(versions, rep("1.10", 400)), "training saw")
})

test_that("large numbers are classes as small ones are", {
  codes <- ids %% 3L + 1L
  expected <- history_on(codes, codes, objective = "softmax")
  spellings <- list(codes * 100000L, codes * 1e5, factor(codes * 1e5), factor(codes * 100000L))
  for (y in spellings) {
    expect_identical(fit_with(y, objective = "softmax")$classes, levels(factor(y)))
    for (other in spellings) expect_identical(history_on(y, other, objective = "softmax"), expected)
  }
  expect_identical(history_on(1e15 + codes, 1e15 + codes, objective = "softmax"), expected)
  expect_odd_labels(folds_of(fold_by = 2^60 + 1024 * ids), "`fold_by` has numbers too large")
})

test_that("64-bit integers count by their values", {
  skip_if_not_installed("bit64")
  long <- bit64::as.integer64
  ranked <- fit_with(data$z, query = ids)
  for (start in list(long(-100), long(-1), long("9007199254740992"), -long("9007199254741992"))) {
    expect_identical(fit_with(data$z, query = start + ids), ranked)
    expect_identical(folds_of(fold_by = start + ids), folds_of(fold_by = ids))
    expect_identical(folds_of(folds = start + ids), ids)
    classes <- start + ids %% 3L
    expect_identical(
      history_on(classes, classes, objective = "softmax"),
      history_on(ids %% 3, ids %% 3, objective = "softmax")
    )
  }
  expect_identical(
    fit_with(long(-ids), weights = long(ids), offset = long(data$z)),
    fit_with(-ids, weights = ids, offset = data$z)
  )
  expect_identical(folds_of(folds = list(long(1:50))), folds_of(folds = list(1:50)))
  expect_refusal(fit_with(data$z, query = long(replace(ids, 4, NA))), "`query`.* row 4 is NA")
  expect_refusal(fit_with(long(replace(ids, 4, NA))), "`y`.* row 4 is NA")
})

test_that("times a moment apart are different groups", {
  times <- as.POSIXct("2020-01-01", tz = "UTC") + ids / 100
  expect_identical(folds_of(fold_by = times), folds_of(fold_by = ids))
})

test_that("grades of relevance match by label", {
  grades <- ordered(data$z + (data$b > 0), labels = c("poor", "fair", "good"))
  run <- function(y) {
    fit_with(grades, query = ids, eval_set = list(x = x, y = y, query = ids))$history
  }
  for (y in list(ordered(grades, rev(levels(grades))), paste(grades), as.integer(grades) - 1)) {
    expect_identical(run(y), run(grades))
  }
})

test_that("negative times are not taken for events", {
  times <- exp(data$a) * ifelse(data$z == 1, -1, 1)
  for (objective in c("cox", "aft")) {
    expect_refusal(fit_with(times, objective = objective), "positive times.*Surv\\(abs")
  }
  skip_if_not_installed("survival")
  expect_refusal(fit_with(survival::Surv(times, times > 0)), "Surv\\(abs")
  expect_identical(
    gbt_trees(fit_with(survival::Surv(data$a, data$z))),
    gbt_trees(fit_with(survival::Surv(exp(data$a), data$z)))
  )
})

test_that("shards read their outcome and weights with the same care", {
  cluster <- local_cluster(2)
  run <- function(y, weights = NULL, ...) {
    part <- function(rows) {
      list(x = x[rows, ], y = pick_values(y, rows), weights = pick_values(weights, rows))
    }
    gbt_fit(shards_of(part(1:200), part(201:400)), nrounds = 3, seed = 1, cluster = cluster, ...)
  }
  coded <- spss_column(replace(ids, 207, 999L), na_values = 999)
  expect_refusal(run(coded), "declared missing")
  expect_refusal(run(data$a, coded), "declared missing")
  expect_refusal(run(replace(paste(data$y), 300, "")), "no missing values")
  expect_odd_labels(run(replace(paste(data$y), 300, "Ill")), "\"Ill\", \"ill\"")
  large <- (ids %% 3L + 1L) * 100000L
  expect_same_fit(run(large, objective = "softmax"), fit_with(large, objective = "softmax"))
  expect_warning(
    run(data$a, rep(1:2, each = 200), eval_set = list(x = x, y = data$a)),
    class = "espalier_warning_unweighted"
  )
  skip_if_not_installed("bit64")
  negative <- bit64::as.integer64(-ids %/% 7)
  expect_same_fit(run(negative, objective = "softmax"), fit_with(negative, objective = "softmax"))
})

test_that("a declared code is missing inside a term too", {
  data <- data.frame(a = 1:20)
  data$t <- spss_column(replace(as.double(1:20), 7, 999), na_values = 999)
  fit_with <- function(formula, ...) gbt_fit(formula, data, nrounds = 1, ...)
  expect_refusal(fit_with(log(unclass(t)) ~ a), "row 7")
  expect_refusal(fit_with(a ~ t + offset(log(unclass(t)))), "row 7")
  expect_refusal(gbt_fit(a ~ t, data, weights = 2 * unclass(t), nrounds = 1), "row 7")
  fit <- fit_with(a ~ log(unclass(t)))
  expect_identical(predict(fit, data)[7], predict(fit, data.frame(t = NA_real_)))
})
