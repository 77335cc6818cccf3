# Many boosters at once: ten folds beside one fit, and 200 configurations on 8 folds beside the
# peers.
#
#   Rscript many.R [jobs=folds,configs] [devices=cuda,cpu] [peers=PYTHON] [folder=PATH]
#
# With `peers`, a Python that has xgboost and lightgbm, they train a sample of the same boosters:
# xgboost on the GPU, and LightGBM in a process for each core.

library(espalier)

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "harness.R"))
source(file.path(here, "tuned_tables.R"))

# The two jobs take turns, so that a machine whose speed drifts slows both alike.
time_folds <- function(device, repeats = 9) {
  rows <- get(data("credit_data", package = "modeldata", envir = environment()))
  seconds <- function(train, ...) {
    timed(function() train(Status ~ ., rows, nrounds = 500, seed = 1, device = device, ...))$seconds
  }
  pairs <- replicate(repeats, c(
    seconds(gbt_cv, nfold = 10),
    if (device == "cpu") seconds(gbt_cv, nfold = 10, nthreads = 1) else seconds(gbt_fit)
  ))
  medians <- apply(pairs, 1, stats::median)
  report(c("folds", device), if (device == "cpu") {
    list(seconds = medians[1], one_thread = medians[2], speed_up = medians[2] / medians[1])
  } else {
    list(seconds = medians[1], one_fit = medians[2], times_one_fit = medians[1] / medians[2])
  })
}

# Arguments that all three libraries have.
draw_grid <- function(count) {
  set.seed(1)
  data.frame(
    learning_rate = exp(runif(count, log(0.02), log(0.1))), max_depth = sample(4:8, count, TRUE),
    subsample = runif(count, 0.6, 1), colsample_bytree = runif(count, 0.5, 1),
    reg_lambda = exp(runif(count, log(0.1), log(10))), min_child_weight = runif(count, 1, 5)
  )
}

# This is the step of gbt_tune() that judges configurations, called so that it drops none. Returns
# each one's out-of-fold loss.
judge_grid <- function(x, y, grid, device) {
  given <- list(nrounds = 300L, seed = 1L)
  backend <- new_backend(NULL, device, NULL)
  dataset <- read_dataset(list(x = x, y = y), given, backend)
  dataset$typical_hessian <- 1
  configs <- lapply(read_space(grid, given)$grid, function(own) {
    c(new_config(own, given, dataset), list(folds = 1:8))
  })
  judge <- new_judge(dataset, seq_along(y), read_metrics(NULL, dataset$outcome)[[1]], NULL)
  results <- validate(dataset, as_folds(rep_len(1:8, length(y))), configs, backend, list(judge))
  vapply(results, function(result) result$best[[1]]$loss, 0)
}
environment(judge_grid) <- asNamespace("espalier")

time_configs <- function(name, options, sampled = 16) {
  work <- tuned_table(name, options$folder)
  grid <- draw_grid(200)
  ours <- lapply(options$devices, function(device) {
    ours <- timed(function() judge_grid(work$x[!work$test, ], work$y[!work$test], grid, device))
    loss <- mean(ours$result[seq_len(sampled)])
    report(c(name, device), list(seconds = ours$seconds, loss = loss))
    ours$seconds
  })
  paths <- tempfile(fileext = c(".csv.gz", ".csv"))
  write_for_peers(work, paths[1])
  write.csv(grid[seq_len(sampled), ], paths[2], row.names = FALSE)
  for (peer in if (length(options$peers) > 0) c("xgboost", "lightgbm")) {
    arguments <- shQuote(c(file.path(here, "many_peers.py"), peer, paths))
    figures <- as.numeric(system2(options$peers, arguments, stdout = TRUE))
    seconds <- figures[1] * nrow(grid) * 8
    report(
      c(name, peer), list(seconds = seconds, loss = figures[2], times_ours = seconds / ours[[1]])
    )
  }
}

options <- read_options(
  jobs = c("folds", "configs"), devices = c("cuda", "cpu"), peers = character()
)
if ("folds" %in% options$jobs) for (device in options$devices) time_folds(device)
if ("configs" %in% options$jobs) for (name in c("adult", "kc_housing")) time_configs(name, options)
