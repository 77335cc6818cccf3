# Times a cross-validation on one thread and on several, beside processes that keep the cores busy.
#
#   Rscript busy.R others=0,3 threads=1,2 repeats=5

library(espalier)

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "harness.R"))

options <- read_options(others = c(0, 3), threads = c(1, 2), repeats = 5)
for (others in options$others) {
  spinning <- lapply(seq_len(others), function(k) parallel::mcparallel(repeat NULL))
  for (threads in options$threads) {
    validate <- function() {
      gbt_cv(Status ~ ., modeldata::credit_data,
        nrounds = 200, seed = 1, device = "cpu", nthreads = threads
      )
    }
    seconds <- timed(validate, options$repeats)$seconds
    report("cv", list(others = others, threads = threads, seconds = seconds))
  }
  for (process in spinning) tools::pskill(process$pid)
}
