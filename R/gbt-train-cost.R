# Estimates of the seconds that a running GPU saves, for device = "auto".

training_seconds_saved <- function(task, nthreads) {
  params <- task$params
  rows <- task$codes$rows
  depth <- min(if (params$max_depth == 0) Inf else params$max_depth, log2(rows) + 1)
  # A tree with a limit on its leaves splits one node at a time.
  steps <- if (params$max_leaves > 0) min(params$max_leaves, 2^depth) else depth
  nodes <- min(if (params$max_leaves > 0) 2 * steps else Inf, 2^depth, rows / 8)
  cells <- length(task$codes$dense) + length(task$codes$entries)
  adding <- depth * (params$colsample_bytree * params$subsample * cells / 2 + 4 * rows)
  searching <- 4 * nodes * params$colsample_bytree * sum(task$bins$counts)
  nanoseconds <- task$objective$outputs * (adding + searching)
  # On tables small enough for the choice to be close, threads gain about their square root. The
  # card does the work of about 300 cores.
  on_cpu <- nanoseconds / (1e9 * sqrt(thread_count(nthreads)))
  params$nrounds * (on_cpu - nanoseconds / 3e11 - steps * 4e-5)
}

prediction_seconds_saved <- function(rows, trees, nthreads) {
  walks <- as.double(rows) * trees
  if (walks < 1e6) 0 else walks / (2e8 * thread_count(nthreads)) - walks / 2e10 - 2e-3
}
