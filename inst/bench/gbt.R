# Times gbt_fit(), predict() and SHAP values from a data frame, beside the peers in the same run.
#
#   Rscript gbt.R device=cuda peers=xgboost workloads=tall,wide scale=1 repeats=3 \
#     predict_on=cuda,cpu shap_rows=10000,500
#
# `peers` may be empty, and needs python3 with the peers' packages. `shap_rows` has a count for
# each device of `predict_on`, and predictions are the median of three. `nrounds` shortens the fits.

library(espalier)

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in c("workloads.R", "harness.R")) source(file.path(here, file))

# RMSE for regression, else log loss.
test_loss <- function(objective, y, predicted) {
  switch(objective,
    squared = sqrt(mean((y - predicted)^2)),
    logistic = -mean(log(pmax(ifelse(y == 1, predicted, 1 - predicted), 1e-15))),
    softmax = -mean(log(pmax(predicted[cbind(seq_along(y), as.integer(y))], 1e-15)))
  )
}

time_espalier <- function(path, options) {
  work <- read_workload(path)
  if (options$nrounds > 0) work$params$nrounds <- options$nrounds
  fit_workload(work, options$device, nrounds = 2)
  fitted <- timed(function() fit_workload(work, options$device), options$repeats)
  model <- fitted$result
  predicted <- predict(model, work$test$x, device = options$device)
  trees <- gbt_trees(model)
  figures <- list(
    fit_s = fitted$seconds, loss = test_loss(work$params$objective, work$test$y, predicted),
    leaves = sum(is.na(trees$feature)) / sum(trees$node == 1)
  )
  for (i in seq_along(options$predict_on)) {
    device <- options$predict_on[i]
    time_type <- function(rows, type) {
      timed(function() predict(model, rows, type, device = device), 3)$seconds
    }
    figures[[paste0(device, "_predict_s")]] <- time_type(work$test$x, "response")
    explained <- head(work$test$x, options$shap_rows[i])
    figures[[paste0(device, "_shap_s")]] <- time_type(explained, "contrib")
  }
  figures
}

time_peer <- function(path, peer, options) {
  predictions <- sprintf("%s=%d", options$predict_on, options$shap_rows)
  counts <- as.integer(c(options$repeats, options$nrounds))
  arguments <- c(file.path(here, "peers.py"), path, options$device, peer, counts)
  printed <- system2("python3", shQuote(c(arguments, predictions)), stdout = TRUE)
  if (is.null(attr(printed, "status"))) jsonlite::fromJSON(tail(printed, 1)) else list(failed = 1)
}

options <- read_options(
  device = "cpu", peers = "xgboost", workloads = c("tall", "wide", "cats", "multi", "small"),
  scale = 1, repeats = 3, nrounds = 0, predict_on = character(), shap_rows = 1000
)
paths <- workload_paths(options)
for (name in options$workloads) {
  report(c(name, "espalier", options$device), time_espalier(paths[[name]], options))
  for (peer in options$peers) {
    report(c(name, peer, options$device), time_peer(paths[[name]], peer, options))
  }
}
