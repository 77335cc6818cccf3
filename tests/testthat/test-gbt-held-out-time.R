# Holding out rows by `time` and `fold_by`, and folds with their own training rows.

ordered_rows <- withr::with_seed(1, {
  day <- sample(40, 400, TRUE)
  data.frame(
    day = as.Date("2024-01-01") + day, site = paste0("s", day %/% 2 + sample(0:2, 400, TRUE)),
    a = rnorm(400), y = rnorm(400) + day / 10
  )
})

# The training and test rows of every fold that `code` holds out.
splits_in <- function(code) {
  splits <- list()
  record <- function(own) {
    split <- list(train = which(own$weights > 0), test = which(own$eval_set$weights > 0))
    if (length(split$test) > 0) splits <<- c(splits, list(split))
  }
  package <- asNamespace("espalier")
  tracer <- bquote(.(record)(dataset))
  suppressMessages(trace("booster_task", tracer, print = FALSE, where = package))
  on.exit(suppressMessages(untrace("booster_task", where = package)))
  force(code)
  expect_gt(length(splits), 0)
  unique(splits)
}

# Every way in which rows are held out.
holding_calls <- expression(
  trials = gbt_fit(y ~ a, ordered_rows),
  derive = gbt_fit(y ~ a + site, ordered_rows, nrounds = 5, derive = "auto"),
  fraction = gbt_fit(y ~ a, ordered_rows, nrounds = 5, eval_set = 0.3),
  both = gbt_fit(y ~ a, ordered_rows, eval_set = 0.3, early_stopping_rounds = 3),
  folds = gbt_cv(y ~ a, ordered_rows, nfold = 3),
  tuning = gbt_tune(y ~ a + site, ordered_rows, configs = 2, nfold = 3)
)

test_that("no model trains on a row that is as late as, or of the group of, one that judges it", {
  for (units in list(alist(time = day), alist(fold_by = site), alist(time = day, fold_by = site))) {
    for (call in holding_calls) {
      splits <- splits_in(eval(as.call(c(as.list(call), units, seed = 1))))
      for (split in splits) {
        parts <- lapply(split, function(rows) ordered_rows[rows, ])
        if (!is.null(units$time)) expect_lt(max(parts$train$day), min(parts$test$day))
        if (!is.null(units$fold_by)) expect_false(any(parts$test$site %in% parts$train$site))
      }
    }
  }
})

test_that("periods are as equal as ties allow, and the first is never tested", {
  cv <- gbt_cv(y ~ a, ordered_rows, time = seq_len(400), nfold = 3, nrounds = 2)
  expect_identical(cv$folds, rep(c(NA, 1:3), each = 100))
  expect_identical(vapply(cv$fits, nobs, 0), c(100, 200, 300))
  expect_identical(is.na(cv$predictions), is.na(cv$folds))
  tied <- gbt_cv(y ~ a, ordered_rows, time = rep(1:4, c(388, 4, 4, 4)), nrounds = 2)
  expect_identical(tied$folds, rep(c(NA, 1:3), c(388, 4, 4, 4)))
  last <- gbt_fit(y ~ a, ordered_rows, time = 400:1, eval_set = 0.25, nrounds = 3, seed = 1)
  expect_identical(
    gbt_trees(last), gbt_trees(gbt_fit(y ~ a, ordered_rows[-(1:100), ], nrounds = 3))
  )
})

test_that("a time is any ordered value, and `.` keeps it but not the groups", {
  folds <- function(time) gbt_cv(ordered_rows["a"], ordered_rows$y, time = time, nrounds = 1)$folds
  day <- ordered_rows$day
  spellings <- list(as.numeric(day), as.POSIXct(day), as.POSIXlt(day), day - day[1], ordered(day))
  for (time in spellings) {
    expect_identical(folds(time), folds(day))
  }
  expect_refusal(folds(format(day)), "`time` is text")
  expect_refusal(folds(replace(day, 7, NA)), "`time`.*row 7")
  expect_refusal(folds(day[-1]), "`time` must have a value for each")
  expect_refusal(folds(rep(1, 400)), "`time` must have at least two")
  fit <- gbt_fit(y ~ ., ordered_rows, time = day, fold_by = site, eval_set = 0.2, nrounds = 1)
  expect_identical(fit$schema$names, c("day", "a"))
})

test_that("a time that is sorted by its spelling draws a warning, unless that is its order", {
  folds <- function(time) gbt_cv(ordered_rows["a"], ordered_rows$y, time = time, nrounds = 1)$folds
  warns <- function(time, why) expect_warning(folds(time), why, class = "espalier_warning_column")
  day <- as.Date("2023-09-01") + 0:399
  month <- as.POSIXlt(day)$mon + 1
  week <- 1 + 0:399 %/% 7
  unsorted <- list(
    format(day, "%d/%m/%Y"), format(day, "%m/%d/%y"), month.abb[month],
    paste(format(day, "%Y"), month), paste("week", week), as.character(week),
    paste(quarters(day), format(day, "%Y"))
  )
  for (text in unsorted) warns(ordered(text), "alphabetical order")
  warns(ordered(format(day, "%d%m%Y")), "end in the year")
  for (form in c("%d%m%Y", "%m%d%Y")) warns(as.integer(format(day, form)), "end in the year")

  for (text in list(format(day), format(day, "%Y%m%d"), sprintf("day %03d", 1:400))) {
    expect_identical(expect_silent(folds(ordered(text))), folds(day))
  }
  for (form in c("%Y%m%d", "%Y%j")) {
    expect_identical(expect_silent(folds(as.integer(format(day, form)))), folds(day))
  }
  expect_identical(expect_silent(folds(ordered(month.abb[month], month.abb))), folds(month))
  for (numbers in list(week, 1 + week %/% 8, week / 4 + 2)) {
    expect_identical(expect_silent(folds(ordered(numbers))), folds(numbers))
  }
})

test_that("`time` and `fold_by` act or are refused", {
  run <- function(...) gbt_fit(y ~ a, ordered_rows, nrounds = 2, ...)
  expect_warning(run(time = 1:400), "`time` has no effect", class = "espalier_warning_no_effect")
  expect_refusal(
    run(time = rep(1:40, 10), fold_by = rep(1:10, each = 40), eval_set = 0.2), "same `time`"
  )
  expect_refusal(run(init_model = run(time = 1:400, eval_set = 0.2)), "by `time`. Give that again")
  cv <- function(...) gbt_cv(y ~ a, ordered_rows, nrounds = 1, ...)
  expect_refusal(cv(time = 1:400, repeats = 2), "`repeats`")
  expect_refusal(cv(time = 1:400, folds = rep(1:2, 200)), "`time`")
})

test_that("choosing by time overfits a drifting outcome less than choosing at random", {
  withr::local_seed(1)
  rows <- data.frame(t = 1:3000, a = rnorm(3000))
  # The season is seen again only with other noise, which random folds let the trees memorise.
  rows$season <- rows$t %% 1000
  rows$y <- rows$a + rep(rnorm(300, sd = 2), each = 10) + rnorm(3000, sd = 0.3)
  error <- function(...) {
    fit <- gbt_fit(y ~ a + season, rows[1:2000, ], seed = 1, ...)
    sqrt(mean((predict(fit, rows[2001:3000, ]) - rows$y[2001:3000])^2))
  }
  expect_lt(error(time = 1:2000), 0.92 * error())
})

test_that("a fold may have its own training rows, which count as often as they are listed", {
  folds <- list(list(train = c(1:50, 1:10), test = 51:80), list(train = 300:400, test = 71:90))
  cv <- gbt_cv(y ~ a, ordered_rows,
    folds = folds, nrounds = 1, reg_lambda = 1, min_child_weight = 1
  )
  expect_equal(cv$fits[[1]]$base_link, mean(ordered_rows$y[folds[[1]]$train]))
  expect_identical(cv$folds[c(50, 51, 71, 90), ], cbind(c(NA, 1L, 1L, 2L), c(NA, NA, 2L, NA)))
  each <- vapply(cv$fits, predict, 0, ordered_rows[75, ])
  expect_identical(cv$predictions[75], (each[1] + each[2]) / 2)
  one <- gbt_cv(y ~ a, ordered_rows, folds = folds[[2]], nrounds = 1)
  expect_identical(nobs(one$fits[[1]]), 101L)
  refused <- function(fold, pattern) {
    expect_refusal(gbt_cv(y ~ a, ordered_rows, folds = list(fold), nrounds = 1), pattern)
  }
  refused(list(train = 1:9, test = 9:12), "both trains and tests on row 9")
  refused(list(train = 1:9, test = 401), "row numbers from 1 to 400")
  refused(list(train = 1:9, valid = 10), "list\\(train =, test =\\)")
  refused(list(train = integer(), test = 10), "to train on")
})

test_that("repeats draw other folds, of which the first are those without repeats", {
  run <- function(...) gbt_cv(y ~ a, ordered_rows, nfold = 4, nrounds = 2, seed = 1, ...)
  thrice <- run(repeats = 3)
  expect_length(thrice$fits, 12)
  expect_identical(thrice$folds[, 1], run()$folds)
  expect_setequal(thrice$folds[, 3], 9:12)
  expect_lt(mean(thrice$folds[, 2] + 4 == thrice$folds[, 3]), 0.4)
})
