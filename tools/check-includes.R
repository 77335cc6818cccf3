# Checks that the sources depend on each other in one direction: that a folder includes only the
# folders that docs/architecture.md allows, and that no modules include each other in a circle.

# For each part, the parts that it may include besides itself. The first pattern that matches a
# file names its part.
parts <- list(
  "^base/" = character(),
  "^cuda/" = "base",
  "^gbt/data/" = "base",
  "^gbt/loss/" = "base",
  "^gbt/tree/" = c("base", "gbt/data", "gbt/loss"),
  "^gbt/metric/" = c("base", "gbt/loss", "gbt/tree"),
  "^gbt/predict/" = c("base", "cuda", "gbt/data")
)
parts[["^gbt/[^/]+$"]] <- c("base", "gbt/data", "gbt/loss", "gbt/tree", "gbt/metric", "gbt/predict")
parts[["^gbt/cpu/"]] <- c(parts[["^gbt/[^/]+$"]], "gbt")
parts[["^gbt/cuda/"]] <- c(parts[["^gbt/cpu/"]], "cuda")
parts[["^gbt/cluster/"]] <- c(parts[["^gbt/cpu/"]], "gbt/cpu")

files <- dir("src", "[.](c|h|cu|cuh)$", recursive = TRUE)
includes <- lapply(stats::setNames(nm = files), function(file) {
  lines <- grep('^#include "', readLines(file.path("src", file)), value = TRUE)
  unique(sub('^#include "([^"]+)".*', "\\1", lines))
})
folder_of <- function(file) sub("^(gbt/[^/]+)/.*", "\\1", dirname(file))

problems <- character()
for (pattern in names(parts)) {
  for (file in grep(pattern, files, value = TRUE)) {
    included <- includes[[file]]
    wrong <- included[!folder_of(included) %in% c(folder_of(file), parts[[pattern]])]
    problems <- c(problems, sprintf("%s may not include %s", file, wrong))
  }
}

# A module is a header with its source file. Those that include no other, or that no other includes,
# are dropped until only circles are left.
module_of <- function(file) sub("[.][a-z]+$", "", file)
needs <- lapply(split(includes, module_of(files)), function(own) module_of(unlist(own)))
repeat {
  needs <- Map(setdiff, lapply(needs, intersect, names(needs)), names(needs))
  kept <- lengths(needs) > 0 & names(needs) %in% unlist(needs)
  if (all(kept)) break
  needs <- needs[kept]
}
if (length(needs) > 0) problems <- c(problems, paste("A circle among:", toString(names(needs))))

writeLines(problems)
quit(status = length(problems) > 0)
