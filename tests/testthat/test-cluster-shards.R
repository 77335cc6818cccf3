data <- sharded_frame()
cluster <- local_cluster(3)
thirds <- unname(split(data, rep(1:3, each = 1000)))

# Fits the `parts` as shards, and bound together.
expect_as_bound <- function(formula, parts, ..., nrounds = 3) {
  fit <- function(data, ...) gbt_fit(formula, data, ..., nrounds = nrounds, seed = 1)
  sharded <- fit(gbt_shards(parts, identity), ..., cluster = cluster)
  expect_same_fit(sharded, fit(do.call(rbind, parts), ...))
  invisible(sharded)
}

test_that("workers read files, and the caller does not", {
  files <- file.path(withr::local_tempdir(), paste0(1:5, ".csv"))
  parts <- split(data[c("amount", "count", "town", "band", "y")], rep(1:4, each = 750))
  parts[[2]]$town <- NA
  Map(utils::write.csv, c(parts[1:2], list(parts[[1]][0, ]), parts[3:4]), files, row.names = FALSE)
  caller <- Sys.getpid()
  read <- function(file) if (Sys.getpid() != caller) utils::read.csv(file)
  environment(read) <- list2env(list(caller = caller), parent = baseenv())
  shards <- gbt_shards(files, read)
  expect_output(print(shards), "5 shards")
  bound <- do.call(rbind, lapply(files, utils::read.csv))
  for (formula in c(y ~ ., band ~ . - amount)) {
    local <- gbt_fit(formula, bound, nrounds = 3, seed = 1)
    for (workers in list(cluster, cluster[1:2], cluster[3])) {
      expect_same_fit(gbt_fit(formula, shards, nrounds = 3, seed = 1, cluster = workers), local)
    }
  }
})

test_that("shards may lack levels, classes, weight or rows", {
  dropped <- lapply(thirds, droplevels)
  expect_false(identical(levels(dropped[[1]]$band), levels(dropped[[3]]$band)))
  expect_as_bound(y ~ ., dropped)
  expect_as_bound(band ~ ., dropped, eval_set = 0.2)
  expect_as_bound(round(amount) ~ ., thirds, objective = "softmax")
  expect_as_bound(amount > 1 ~ ., thirds, eval_metric = c("error", "logloss"))
  dropped[[1]]$w <- 0
  expect_as_bound(y ~ ., dropped, weights = w, eval_set = 0.2)
  alone <- expect_as_bound(y ~ ., list(data[0, ], data))
  expect_identical(alone$cluster$workers$rows, c(0L, 3000L, 0L))
})

test_that("bin edges are those of the whole table's sample", {
  withr::local_seed(1)
  rows <- 2e5
  big <- data.frame(
    smooth = rnorm(rows), tied = rexp(rows) * (runif(rows) < 0.3), w = rpois(rows, 2) * runif(rows),
    # Few values in each shard, but too many in all.
    stepped = sort(sample(400, rows, TRUE)), rare = c(1, rep(0, rows - 2), 2)
  )
  big$y <- big$smooth + big$tied
  parts <- unname(split(big, findInterval(seq_len(rows), c(70001, 130003))))
  expect_as_bound(y ~ ., parts, nrounds = 1, max_depth = 2)
  expect_as_bound(y ~ ., parts, nrounds = 1, max_depth = 2, weights = w, max_bin = 300)
})

test_that("terms, offsets and a separate eval_set work as they do locally", {
  fit <- expect_as_bound(count > 4 ~ log(w + 1) + I(amount^2) + town + offset(amount / 9),
    lapply(thirds, stats::na.omit),
    offset = -w, weights = w + 1, eval_set = stats::na.omit(data[1:500, ]), eval_metric = "auc"
  )
  expect_length(predict(fit, data), 3000)
})

test_that("a shard of censored times may have no event", {
  skip_if_not_installed("survival")
  data$y <- survival::Surv(exp(data$y), rep(c(0, 1, 1), each = 1000) * (data$w > 0.5))
  shards <- shards_of(data[1:1000, ], data[1001:3000, ])
  fit <- function(data, ...) gbt_fit(y ~ ., data, nrounds = 3, eval_set = 0.2, seed = 1, ...)
  expect_same_fit(fit(shards, objective = "aft", cluster = cluster), fit(data, objective = "aft"))
  expect_refusal(fit(shards, cluster = cluster), "\"cox\"")
})

test_that("shards continue a fit", {
  fit <- function(data, ...) gbt_fit(y ~ ., data, eval_metric = c("mae", "rmse"), ...)
  first <- fit(data, nrounds = 2, eval_set = 0.3, subsample = 0.5, seed = 1)
  more <- fit(gbt_shards(thirds, identity), init_model = first, nrounds = 2, cluster = cluster)
  expect_same_fit(more, fit(data, init_model = first, nrounds = 2))
  expect_identical(more$history$round, 1:4)
})

test_that("the caller warns of a column only if the whole table calls for it", {
  parts <- lapply(1:3, function(k) data.frame(shop_id = k, key = paste(k, letters), y = 1:26))
  shards <- gbt_shards(parts, identity)
  fit <- function(formula) gbt_fit(formula, shards, nrounds = 1, cluster = cluster)
  expect_warning(allow_constant(fit(y ~ .)), "`key` looks like an identifier")
  expect_silent(allow_constant(fit(y ~ shop_id)))
})

test_that("shards that do not fit together are refused, on one worker or several", {
  for (workers in list(cluster, cluster[1])) {
    fit <- function(other) gbt_fit(y ~ ., shards_of(data, other), nrounds = 1, cluster = workers)
    expect_refusal(fit(data[-2]), "Shard 2 is not like Shard 1.\n.* the column `count`")
    expect_refusal(fit(rev(data)), "another order")
    expect_refusal(fit(transform(data, count = paste(count))), "`count` is not of one kind")
    expect_refusal(fit(transform(data, y = NaN)), "`y` must have no missing values")
    expect_refusal(fit("text"), "Shard 2 must be a data frame")
  }
})

test_that("bad uses of shards are refused", {
  shards <- shards_of(data)
  fit <- function(..., nrounds = 1) gbt_fit(..., nrounds = nrounds, cluster = cluster)
  expect_refusal(gbt_shards(character(), readRDS), "`files`")
  expect_refusal(gbt_shards("a.rds"), "`read`")
  expect_refusal(gbt_fit(y ~ ., shards, nrounds = 1), "needs a `cluster`")
  expect_refusal(fit(y ~ ., shards, nrounds = NULL), "`nrounds` must be given")
  expect_refusal(fit(shards, data$y), "alone or with a formula")
  expect_refusal(fit(shards), "must be `list\\(x =, y =\\)`")
  expect_refusal(fit(shards_of(list(x = data, y = 1))), "one y for each of its 3000 rows")
  expect_refusal(fit(y ~ scale(amount), shards), "`scale\\(amount\\)` may depend on other rows")
  expect_refusal(fit(y ~ ., shards, weights = w / sum(w)), "`sum\\(w\\)`")
  expect_refusal(fit(y ~ ., shards, weights = c(1, 2)), "`weights` must name a column")
  expect_refusal(fit(y ~ ., shards, weights = 0 * w), "must not all be zero")
  expect_refusal(fit(y > 0 ~ ., shards, query = town), "\"lambdarank\"")
  expect_refusal(fit(y > 0 ~ ., shards, eval_metric = "auc"), "\"auc\" needs its rows together")
  expect_refusal(fit(y ~ ., shards_of(data[0, ])), "at least one row")
  absent <- gbt_shards(file.path(tempdir(), "absent.rds"), readRDS)
  expect_refusal(suppressWarnings(fit(y ~ ., absent)), "Shard 1 \\(.*absent.rds\\) cannot be read")
})
