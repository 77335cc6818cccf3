# Fits the `sampled` workload three times on the GPU and once on the CPU, in this new process, and
# fails unless all four are the same model and its trees split.

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in c("workloads.R", "harness.R")) source(file.path(here, file))

work <- read_workload(workload_paths(read_options(workloads = "sampled", scale = 1)))
models <- lapply(c("cuda", "cuda", "cuda", "cpu"), function(device) {
  fitted <- timed(function() fit_workload(work, device))
  trees <- espalier::gbt_trees(fitted$result)
  report(device, list(fit_s = fitted$seconds, splits = sum(!is.na(trees$feature))))
  list(trees = trees, links = predict(fitted$result, work$test$x, "link", device = device))
})
stopifnot(vapply(models, identical, NA, models[[1]]), !all(is.na(models[[1]]$trees$feature)))
cat("All four are the same model.\n")
