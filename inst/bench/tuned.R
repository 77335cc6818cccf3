# gbt_tune() and gbt_fit() with no arguments, beside tuned peers.
#
#   Rscript tuned.R [tables=adult,flights] [device=cuda] [nthreads=2] [jobs=tune,fit] [folder=PATH]
#
# The peers' test losses are read from tuned_peers.csv, which is the report of tuned_peers.py.

library(espalier)

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in c("harness.R", "tables.R", "tuned_tables.R")) source(file.path(here, file))

quietly <- function(code) suppressWarnings(code, classes = "espalier_warning")

peak_megabytes <- function() {
  line <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("[^0-9]", "", line)) / 1024
}

measure_blend <- function(tuned, rows) {
  path <- tempfile()
  saveRDS(tuned, path)
  single <- split(rows[1:200, ], 1:200)
  predict(tuned, single[[1]])
  list(
    estimate = tuned$estimate, configs = tuned$configs, saved_mb = file.size(path) / 1e6,
    row_ms = 5 * timed(function() for (row in single) predict(tuned, row))$seconds
  )
}

# Returns the test loss over that of the peers: of their blend for gbt_tune(), and of the best
# single tuned peer for gbt_fit().
measure <- function(name, job, options) {
  work <- tuned_table(name, options$folder)
  peers <- read.csv(file.path(here, "tuned_peers.csv"), row.names = 1)[name, ]
  train <- list(tune = gbt_tune, fit = gbt_fit)[[job]]
  ours <- timed(function() {
    train(
      work$x[!work$test, ], work$y[!work$test],
      seed = 1, device = options$device, nthreads = options$nthreads
    )
  })
  peak <- peak_megabytes()
  predicted <- predict(ours$result, work$x[work$test, ], device = options$device)
  loss <- held_out_loss(work$y[work$test], predicted)
  ratio <- loss / min(peers[endsWith(names(peers), c(tune = "all_blend", fit = "_tuned")[[job]])])
  report(c(name, job), c(
    list(loss = loss, over_peers = ratio, seconds = ours$seconds, peak_mb = peak),
    if (job == "tune") measure_blend(ours$result, work$x[work$test, ])
  ))
  ratio
}

options <- read_options(
  tables = names(tuned_sets), device = "auto", nthreads = parallel::detectCores(),
  jobs = c("tune", "fit")
)
for (job in options$jobs) {
  ratios <- vapply(options$tables, function(name) quietly(measure(name, job, options)), 0)
  report(c("all", job), list(geometric_mean = exp(mean(log(ratios))), worst = max(ratios)))
}
