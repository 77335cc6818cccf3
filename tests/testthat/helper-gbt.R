# What makes two fits the same model.
model_of <- function(fit, x, ...) {
  links <- suppressWarnings(predict(fit, x, "link", ...), classes = "espalier_warning_unseen_level")
  list(trees = gbt_trees(fit), links = links)
}

# Names the first node that differs, since a diff of whole forests is slow and unreadable.
expect_same_model <- function(actual, expected, label = "The model") {
  if (identical(actual, expected)) {
    return(testthat::succeed())
  }
  parts <- names(expected)[!mapply(identical, actual, expected)]
  nodes <- seq_len(min(nrow(actual$trees), nrow(expected$trees)))
  same <- Map(function(a, b) mapply(identical, a[nodes], b[nodes]), actual$trees, expected$trees)
  first <- utils::head(which(!Reduce(`&`, same)), 1)
  shown <- rbind(actual = actual$trees[first, ], expected = expected$trees[first, ])
  report <- if (length(first) > 0) utils::capture.output(print(shown, digits = 17))
  testthat::fail(paste(c(paste(label, "differs in", toString(parts)), report), collapse = "\n"))
}

allow_constant <- function(code) {
  suppressWarnings(code, classes = "espalier_warning_no_splits")
}

allow_idle <- function(code) {
  suppressWarnings(code, classes = "espalier_warning_no_effect")
}

allow_identifiers <- function(code) {
  suppressWarnings(code, classes = "espalier_warning_column")
}

# `case` is a list of arguments to gbt_fit() with `x` among them.
fit_case <- function(case, device, nthreads) {
  arguments <- c(case[names(case) != "more_rounds"], list(device = device, nthreads = nthreads))
  # Rows of weight zero may hold levels that the fit does not know, and eval sets may lack weights.
  allowed <- paste0("espalier_warning_", c("unseen_level", "unweighted", "no_effect"))
  fit_with <- function(arguments) {
    allow_identifiers(allow_constant(
      suppressWarnings(do.call(gbt_fit, arguments), classes = allowed)
    ))
  }
  fit <- fit_with(arguments)
  if (!is.null(case$more_rounds)) {
    arguments[c("init_model", "nrounds")] <- list(fit, case$more_rounds)
    fit <- fit_with(arguments)
  }
  fit
}

case_model <- function(fit, case, device = "cpu", nthreads = 2) {
  model <- model_of(fit, case$x, offset = case$offset, device = device, nthreads = nthreads)
  model$history <- fit$history
  model
}

# Fits and predicts on one device.
fit_model <- function(case, device = "cpu", nthreads = 2) {
  fit <- fit_case(case, device, nthreads)
  stopifnot(fit$device == device)
  case_model(fit, case, device, nthreads)
}

expect_same_on_gpu <- function(case, label = "The GPU's model") {
  threads <- several_threads(min(8, thread_count(NULL)))
  expect_same_model(fit_model(case, "cuda", threads), fit_model(case, "cpu", threads), label)
}

# For each node, the features that the splits above it use.
paths_of <- function(trees) {
  paths <- vector("list", nrow(trees))
  for (i in which(!is.na(trees$feature))) {
    children <- i - trees$node[i] + c(trees$left[i], trees$right[i])
    paths[children] <- list(c(paths[[i]], trees$feature[i]))
  }
  paths
}

count_splits <- function(trees) {
  sum(!is.na(trees$feature))
}

expect_refusal <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "espalier_error")
}

# CRAN's checks allow two.
several_threads <- function(wanted) {
  if (identical(Sys.getenv("NOT_CRAN"), "true")) wanted else 2
}
