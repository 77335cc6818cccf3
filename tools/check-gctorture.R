# Calls every entry point of the installed package under gctorture(), which collects garbage at each
# allocation and so exposes a value that C left unprotected. R's own code runs at full speed.
namespace <- asNamespace("espalier")

# A copy of the package's functions that finds this file's .Call() before R's.
copy <- new.env(parent = namespace)
for (name in ls(namespace)) {
  f <- namespace[[name]]
  if (is.function(f)) copy[[name]] <- as.function(c(formals(f), body(f)), envir = copy)
}

# A call whose result has a shape seen before would make the same allocations again.
shape_of <- function(x) {
  if (is.list(x)) paste0("(", toString(unique(vapply(x, shape_of, ""))), ")") else typeof(x)
}

tortured <- list()
copy$.Call <- function(entry, arguments, runtime) {
  expected <- .Call(entry, arguments, runtime)
  shape <- paste(shape_of(expected), is.function(arguments$params$objective))
  if (!shape %in% tortured[[entry$name]]) {
    tortured[[entry$name]] <<- c(tortured[[entry$name]], shape)
    gctorture(TRUE)
    actual <- .Call(entry, arguments, runtime)
    gctorture(FALSE)
    if (!identical(actual, expected)) stop(entry$name, " gives another result under gctorture().")
  }
  expected
}

# Compiling a callback under torture would take minutes.
invisible(compiler::enableJIT(0))
sys.source("tests/testthat/helper-tour.R", copy)
evalq(envir = copy, {
  device <- if (gpu_available()) "cuda" else "cpu"
  for (job in core_tour(100)) suppressWarnings(job(device), classes = "espalier_warning")
  .Call(ffi_plan_fault, list(kind = "none", step = 0L), runtime())
  drawn <- list(seed = 1L, replicate = 1L, rows = 9L, group = 1L, count = 9L)
  invisible(.Call(ffi_lingam_drawn_rows, drawn, runtime()))
})

missed <- setdiff(ls(namespace, pattern = "^ffi_"), names(tortured))
if (copy$device == "cpu") missed <- grep("^ffi_gpu_", missed, value = TRUE, invert = TRUE)
if (length(missed) > 0) stop("The tour does not reach ", toString(missed), ".")
cat(length(tortured), "entry points passed under gctorture(), in", sum(lengths(tortured)), "calls\n")
