# What a running GPU saves on the CPU, in seconds, for device = "auto". The constants are fitted to
# the crossover tables of inst/bench/lingam.R.

# Sixteen threads were about nine times as fast as one.
on_threads <- function(seconds, nthreads) {
  seconds / thread_count(nthreads)^0.8
}

# The devices draw level where rows times columns squared is about this. Threads hardly move the
# point, since so small a job cannot keep them busy.
lingam_crossover <- 4e5

lingam_seconds_saved <- function(dims, measure, times, nthreads) {
  work <- times * dims[1] * dims[2]^2 * if (measure == "kernel") 13 * dims[2] else 1
  on_threads(8e-9 * (work - lingam_crossover), nthreads)
}

# The card takes the pairs of columns in tiles of 4 by 4, each in one sweep of the rows.
hsic_seconds_saved <- function(dims, nthreads) {
  tiles <- choose(ceiling(dims[2] / 4) + 1, 2)
  cpu <- on_threads(1.3e-9 * dims[1]^2 * dims[2] * (2 + dims[2] / 4), nthreads)
  cpu - (1.5e-3 + 1e-6 * tiles * dims[1])
}
