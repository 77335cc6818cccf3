# Times a workload on clusters of local workers, and shows where the time goes.
#
#   Rscript cluster.R workloads=tall workers=1,4 threads=4 depth=6 rounds=100
#
# `seconds` is the whole call of gbt_fit() on a binned table, with the dealing of the rows. The
# figures for a tree are in milliseconds and megabytes. `best_workers` is an estimate, which
# docs/cluster.md explains. `engine=mirai` takes mirai's clusters, and `nagle=TRUE` leaves a socket
# cluster's connections as R opens them.

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in c("workloads.R", "harness.R")) source(file.path(here, file))

settings <- read_options(
  workloads = "tall", scale = 1, workers = c(1, 4), threads = 4, depth = 6, rounds = 100,
  device = "cpu", engine = "parallel", nagle = FALSE
)

with_cluster <- function(size, work) {
  if (settings$engine == "mirai") {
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

for (path in workload_paths(settings)) {
  work <- read_workload(path)
  work$train <- list(do.call(espalier::gbt_data, work$train))
  work$test <- NULL
  invisible(gc())
  first <- NULL
  for (size in settings$workers) {
    run <- with_cluster(size, function(cluster) {
      timed(function() {
        fit_workload(work, settings$device,
          nrounds = settings$rounds, max_depth = settings$depth, nthreads = settings$threads,
          cluster = cluster
        )
      })
    })
    if (is.null(first)) first <- run
    stopifnot(identical(run$result$forest, first$result$forest))
    told <- run$result$cluster
    trees <- length(run$result$forest$size)
    report(c(basename(path), sprintf("%dx%d", size, settings$threads)), c(
      seconds = run$seconds, speedup = first$seconds / run$seconds,
      tree = 1000 * sum(told$seconds) / trees, 1000 * told$seconds / trees,
      megabytes = told$bytes / trees / 1e6, exchanges = told$exchanges / trees,
      best_workers = size * sqrt(told$seconds[[1]] / sum(told$seconds[-1]))
    ))
  }
}
