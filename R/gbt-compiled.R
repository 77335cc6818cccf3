# Checking and compiling a large model takes far longer than walking a few rows through it, so the
# last one is kept. While it is held here R copies it on any change, and identical() knows the same
# object by its address.

few_rows <- 100

last_compiled <- new.env(parent = emptyenv())

compiled_trees <- function(task) {
  fit <- task$fit
  source <- list(task$rounds, fit$objective$outputs, fit$bins, fit$forest)
  kept <- last_compiled$kept
  same <- identical(source, kept$source)
  compiled <- if (same) kept$compiled else .Call(ffi_gbt_compile, task, runtime())
  last_compiled$kept <- list(source = source, compiled = compiled)
  compiled
}
