# The time to predict one row of a data frame, through no trees and through all.
#
#   Rscript latency.R workloads=tall,cats scale=0.001

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in c("workloads.R", "harness.R")) source(file.path(here, file))

options <- read_options(workloads = c("tall", "cats"), scale = 0.001, calls = 1000)
paths <- workload_paths(options)
for (name in options$workloads) {
  work <- read_workload(paths[[name]])
  fit <- fit_workload(work, "cpu")
  row <- work$train$x[1, ]
  milliseconds <- function(nrounds) {
    calls <- function() for (i in seq_len(options$calls)) predict(fit, row, nrounds = nrounds)
    1000 * timed(calls, 3)$seconds / options$calls
  }
  report(name, c(
    call_ms = milliseconds(0), all_ms = milliseconds(NULL), nodes = nrow(espalier::gbt_trees(fit))
  ))
}
