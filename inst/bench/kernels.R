# Each kernel's time in a round of boosting, from Nsight Compute (ncu), beside its floor: the time
# that the card's ceilings allow for the same work.
#
#   Rscript kernels.R workloads=tall,wide cells_per_s=1672e9 bytes_per_s=4173e9
#
# The ceilings are an H200's best rates of histogram cells and of bytes copied.

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in c("workloads.R", "harness.R")) source(file.path(here, file))

steps <- c(
  row_gradients = "gradients", count_exponents = "quantise", quantise = "quantise",
  find_importance = "quantise", count_buckets = "quantise", draw_rows = "quantise",
  sum_ = "histograms", search = "search", start_trees = "plan", choose = "plan",
  partition = "partition", add_trees = "scores", add_round = "scores"
)

# What the trees needed, from their nodes. The smaller child of a split is summed, and both are
# searched, unless they are at the greatest depth.
floor_seconds <- function(fit, options) {
  nodes <- espalier::gbt_trees(fit)
  root <- which(nodes$node == 1)[cumsum(nodes$node == 1)]
  split <- which(!is.na(nodes$feature))
  left <- root[split] - 1 + nodes$left[split]
  depth <- numeric(nrow(nodes))
  for (i in seq_along(split)) depth[left[i] + 0:1] <- depth[split[i]] + 1
  searched <- depth < fit$params$max_depth
  rows <- as.numeric(nodes$rows)
  summed <- sum(rows[depth == 0], pmin(rows[left], rows[left + 1])[searched[left]])
  cells <- fit$rows * sum(depth == 0)
  share <- fit$params$colsample_bytree
  # With one tree in a round, the gradients' kernel also counts their exponents.
  bytes <- c(
    gradients = 32 * cells, quantise = (if (fit$objective$outputs > 1) 44 else 28) * cells,
    scores = 16 * cells + sum(rows[split]), partition = 9 * sum(rows[split][searched[left]]),
    search = 16 * sum(searched) * share * sum(fit$bins$counts)
  )
  histograms <- summed * share * length(fit$bins$counts) / options$cells_per_s
  c(histograms = histograms, bytes / options$bytes_per_s)
}

kernel_seconds <- function(name, options) {
  log <- tempfile()
  system2("ncu", shQuote(c(
    "--metrics=gpu__time_duration.sum", "--clock-control=none", "--cache-control=none",
    "--target-processes=all", "--csv", "--print-units=base", paste0("--log-file=", log),
    "Rscript", file.path(here, "kernels.R"), commandArgs(TRUE), paste0("workloads=", name),
    "profiled=TRUE"
  )))
  launches <- utils::read.csv(text = grep('^"', readLines(log), value = TRUE))
  step <- rep(NA, nrow(launches))
  for (kernel in names(steps)) step[grepl(kernel, launches$Kernel.Name)] <- steps[[kernel]]
  tapply(as.numeric(gsub(",", "", launches$Metric.Value)) / 1e9, step, sum)
}

options <- read_options(
  workloads = c("tall", "wide", "cats", "multi", "small"), scale = 1, nrounds = 3,
  cells_per_s = 1672e9, bytes_per_s = 4173e9, profiled = FALSE
)
paths <- workload_paths(options)
for (name in options$workloads) {
  saved <- paste0(paths[[name]], ".fit")
  if (options$profiled) {
    saveRDS(fit_workload(read_workload(paths[[name]]), "cuda", nrounds = options$nrounds), saved)
    next
  }
  seconds <- kernel_seconds(name, options)
  floors <- floor_seconds(readRDS(saved), options)
  for (step in names(seconds)) {
    micros <- 1e6 * c(us = seconds[[step]], floor_us = unname(floors[step])) / options$nrounds
    percent <- 100 * seconds[[step]] / sum(seconds)
    report(c(name, format(step, width = 10)), round(c(micros, percent = percent)))
  }
}
