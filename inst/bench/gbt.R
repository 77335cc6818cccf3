# Times gbt_fit(), predict() and SHAP values from a data frame, beside the peers in the same run.
#
#   Rscript gbt.R device=cuda peers=xgboost workloads=tall,wide scale=1 repeats=3 shap_rows=0
#
# `peers` may be empty, and needs python3 with the peers' packages. `folder=PATH` keeps the
# generated tables for later runs.

library(espalier)

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "workloads.R"))

read_options <- function(...) {
  options <- list(...)
  for (argument in strsplit(commandArgs(TRUE), "[=,]")) {
    stopifnot(argument[1] %in% names(options))
    options[[argument[1]]] <- as.vector(argument[-1], mode(options[[argument[1]]]))
  }
  options
}

timed <- function(work, repeats) {
  seconds <- numeric(repeats)
  for (i in seq_len(repeats)) seconds[i] <- system.time(result <- work())[["elapsed"]]
  list(seconds = median(seconds), result = result)
}

# RMSE for regression, else log loss.
test_loss <- function(objective, y, predicted) {
  switch(objective,
    squared = sqrt(mean((y - predicted)^2)),
    logistic = -mean(log(pmax(ifelse(y == 1, predicted, 1 - predicted), 1e-15))),
    softmax = -mean(log(pmax(predicted[cbind(seq_along(y), as.integer(y))], 1e-15)))
  )
}

time_espalier <- function(path, options) {
  work <- readRDS(paste0(path, ".rds"))
  device <- options$device
  fit <- function(params) do.call(gbt_fit, c(work$train, params, seed = 1, device = device))
  fit(modifyList(work$params, list(nrounds = 2)))
  fitted <- timed(function() fit(work$params), options$repeats)
  model <- fitted$result
  predicted <- timed(function() predict(model, work$test$x, device = device), options$repeats)
  trees <- gbt_trees(model)
  figures <- list(
    fit_s = fitted$seconds, loss = test_loss(work$params$objective, work$test$y, predicted$result),
    leaves = sum(is.na(trees$feature)) / sum(trees$node == 1), predict_s = predicted$seconds
  )
  if (options$shap_rows > 0) {
    rows <- head(work$test$x, options$shap_rows)
    explain <- function() predict(model, rows, "contrib", device = device)
    figures$shap_s <- timed(explain, options$repeats)$seconds
  }
  figures
}

time_peer <- function(path, peer, options) {
  counts <- as.integer(c(options$repeats, options$shap_rows))
  arguments <- c(file.path(here, "peers.py"), path, options$device, peer, counts)
  jsonlite::fromJSON(tail(system2("python3", shQuote(arguments), stdout = TRUE), 1))
}

options <- read_options(
  device = "cpu", peers = "xgboost", workloads = c("tall", "wide", "cats", "multi", "small"),
  scale = 1, repeats = 3, shap_rows = 0, folder = tempdir()
)
dir.create(options$folder, showWarnings = FALSE)
paths <- file.path(options$folder, paste0(options$workloads, "-", options$scale))
names(paths) <- options$workloads
invisible(parallel::mclapply(
  options$workloads[!file.exists(paste0(paths, ".json"))],
  function(name) write_workload(workload(name, options$scale), paths[[name]]),
  mc.cores = parallel::detectCores(), mc.preschedule = FALSE
))

for (name in options$workloads) {
  for (contender in c("espalier", options$peers)) {
    figures <- if (contender == "espalier") {
      time_espalier(paths[[name]], options)
    } else {
      time_peer(paths[[name]], contender, options)
    }
    shown <- paste0(names(figures), "=", signif(unlist(figures), 5))
    cat(format(name, width = 8), format(contender, width = 8), options$device, shown, "\n")
  }
}
