# Estimates of the seconds that a running GPU saves, for device = "auto".

training_seconds_saved <- function(task, nthreads) {
  params <- task$params
  depth <- min(if (params$max_depth == 0) Inf else params$max_depth, log2(task$codes$rows) + 1)
  levels <- as.double(params$nrounds) * depth
  cells <- length(task$codes$dense) + length(task$codes$entries)
  visits <- levels * task$objective$outputs * (cells / 2 + 4 * task$codes$rows)
  visits / (1e9 * thread_count(nthreads)) - visits / 3e11 - levels * 4e-5
}

prediction_seconds_saved <- function(rows, trees, nthreads) {
  walks <- as.double(rows) * trees
  if (walks < 1e6) 0 else walks / (2e8 * thread_count(nthreads)) - walks / 2e10 - 2e-3
}
