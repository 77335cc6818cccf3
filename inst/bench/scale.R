# How the time of a fit grows with its rows, from the first rows of `tall` to copies of it, and the
# size from which the GPU is quicker.
#
#   Rscript scale.R devices=cuda rows=1e6,1e7,1e8
#   Rscript scale.R devices=cpu,cuda rows=1e3,1e4,1e5 nrounds=100 max_depth=6

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in c("workloads.R", "harness.R")) source(file.path(here, file))

options <- read_options(
  devices = "cuda", rows = c(1e6, 1e7, 1e8), nrounds = 500, max_depth = 8, repeats = 1,
  workloads = "tall", scale = 1
)
work <- read_workload(workload_paths(options))
whole <- work$train
for (rows in options$rows) {
  work$train <- list(x = list2DF(lapply(whole$x, rep_len, rows)), y = rep_len(whole$y, rows))
  for (device in options$devices) {
    fit <- function(nrounds) {
      fit_workload(work, device, nrounds = nrounds, max_depth = options$max_depth)
    }
    if (rows == options$rows[1]) fit(2)
    fitted <- timed(function() fit(options$nrounds), options$repeats)
    # The first tree's counts of rows show whether training read the last cells rightly.
    first_tree <- espalier::gbt_trees(fitted$result)
    first_tree <- first_tree[first_tree$round == 1, ]
    goes_left <- work$train$x[[first_tree$feature[1]]] <= first_tree$threshold[1]
    stopifnot(first_tree$rows[first_tree$left[1]] == sum(goes_left))
    report(c(sprintf("%.0f", rows), device), list(fit_s = fitted$seconds))
  }
}
