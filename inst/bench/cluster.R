# Times a workload on clusters of local workers, and shows where the time goes.
#
#   Rscript cluster.R workloads=tall workers=1,4 threads=4 depth=6 rounds=100 engine=mirai,parallel
#
# `seconds` is the whole call of gbt_fit() on a binned table, with the dealing of the rows. The
# figures for a tree are in milliseconds and megabytes. `best_workers` is an estimate, which
# docs/cluster.md explains. `nagle=TRUE` leaves a socket cluster's connections as R opens them.
# `engine=none` gives all the threads to one local fit, to show what the machine gains from them.

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in c("workloads.R", "harness.R")) source(file.path(here, file))

settings <- read_options(
  workloads = "tall", scale = 1, workers = c(1, 4), threads = 4, depth = 6, rounds = 100,
  device = "cpu", engine = "parallel", nagle = FALSE
)

with_cluster <- function(engine, size, work) {
  if (engine == "mirai") {
    cluster <- mirai::make_cluster(size)
  } else {
    prompt <- quote(options(socketOptions = "no-delay"))
    if (!settings$nagle) eval(prompt)
    cluster <- parallel::makeCluster(
      size,
      master = "localhost", rscript_args = if (!settings$nagle) c("-e", shQuote(deparse(prompt)))
    )
  }
  on.exit(parallel::stopCluster(cluster))
  # Loading the package and starting CUDA are not timed.
  espalier::gbt_fit(cars[1], cars[[2]], nrounds = 1, cluster = cluster, device = settings$device)
  work(cluster)
}

time_fit <- function(work, engine, size) {
  fit_on <- function(...) {
    timed(function() {
      fit_workload(work, settings$device,
        nrounds = settings$rounds, max_depth = settings$depth, ...
      )
    })
  }
  if (engine == "none") {
    return(fit_on(nthreads = size * settings$threads))
  }
  with_cluster(engine, size, function(cluster) {
    fit_on(nthreads = settings$threads, cluster = cluster)
  })
}

describe_traffic <- function(fit, size) {
  told <- fit$cluster
  trees <- length(fit$forest$size)
  c(
    tree = 1000 * sum(told$seconds) / trees, 1000 * told$seconds / trees,
    megabytes = told$bytes / trees / 1e6, exchanges = told$exchanges / trees,
    best_workers = size * sqrt(told$seconds[[1]] / sum(told$seconds[-1]))
  )
}

compare_sizes <- function(work, name, engine) {
  first <- NULL
  for (size in settings$workers) {
    run <- time_fit(work, engine, size)
    if (is.null(first)) first <- run
    stopifnot(identical(run$result$forest, first$result$forest))
    report(c(name, engine, sprintf("%dx%d", size, settings$threads)), c(
      seconds = run$seconds, speedup = first$seconds / run$seconds,
      if (engine != "none") describe_traffic(run$result, size)
    ))
  }
}

for (path in workload_paths(settings)) {
  work <- read_workload(path)
  work$train <- list(do.call(espalier::gbt_data, work$train))
  work$test <- NULL
  invisible(gc())
  for (engine in settings$engine) compare_sizes(work, basename(path), engine)
}
