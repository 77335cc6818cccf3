# What a running GPU saves on the CPU, in seconds, for device = "auto". The constants are fitted to
# the crossover table of inst/bench/lingam.R.

lingam_seconds_saved <- function(dims, measure, times, nthreads) {
  rows <- dims[1]
  p <- dims[2]
  cpu <- if (measure == "kernel") 4e-7 * rows * p^3 else 3e-9 * rows * p^2
  times * cpu / thread_count(nthreads)^0.8 - (2e-3 + 1e-4 * p)
}

hsic_seconds_saved <- function(dims, nthreads) {
  4e-10 * dims[1]^2 * dims[2] * (2 + dims[2] / 4) / thread_count(nthreads) - 5e-3
}
