# The held-out loss of gbt_fit() with default arguments on real tables, beside the peers' losses.
#
#   Rscript accuracy.R [groups=core,further,unseen] [nthreads=2] [seed=1] [peers=PYTHON]
#
# The peers' losses are read from accuracy_peers.csv. With `peers`, a Python that has xgboost,
# lightgbm, catboost, scikit-learn and pandas, they are measured instead, and printed as that file.

library(espalier)

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "tables.R"))
source(file.path(here, "harness.R"))

measure_espalier <- function(table, options) {
  figures <- vapply(seq_len(table$folds), function(k) {
    held <- table$fold == k
    fit_with <- function(params) {
      data <- list(table$x[!held, ], table$y[!held], device = "cpu", nthreads = options$nthreads)
      times <- system.time(fit <- do.call(gbt_fit, c(data, params)))
      list(fit = fit, seconds = times[["user.self"]] + times[["sys.self"]])
    }
    chosen <- fit_with(list(seed = options$seed))
    final <- fit_with(chosen$fit$params)
    predicted <- suppressWarnings(
      predict(chosen$fit, table$x[held, ]),
      classes = "espalier_warning_unseen_level"
    )
    c(held_out_loss(table$y[held], predicted), chosen$seconds, chosen$seconds / final$seconds - 1)
  }, numeric(3))
  list(loss = mean(figures[1, ]), seconds = max(figures[2, ]), cost = max(figures[3, ]))
}

measure_peers <- function(table, options) {
  columns <- c(list(y = table$y), stats::setNames(table$x, seq_along(table$x)))
  of_levels <- vapply(columns, function(column) is.factor(column) || is.character(column), NA)
  columns[of_levels] <- lapply(columns[of_levels], factor)
  names(columns) <- paste0(ifelse(of_levels, "f", ""), names(columns))
  path <- tempfile(fileext = ".csv")
  numbers <- list2DF(c(list(fold = table$fold), lapply(columns, as.numeric)))
  write.csv(numbers, path, row.names = FALSE)
  arguments <- c(file.path(here, "accuracy_peers.py"), path, table$folds, options$nthreads)
  as.numeric(system2(options$peers, shQuote(arguments), stdout = TRUE))
}

report_group <- function(group, options) {
  peers <- read.csv(file.path(here, "accuracy_peers.csv"), row.names = 1)
  line <- function(...) cat("|", paste(c(...), collapse = " | "), "|\n")
  line(
    group, "rows", "columns", "espalier", "xgboost", "LightGBM", "CatBoost", "over CatBoost",
    "over the best", "CPU seconds", "choosing"
  )
  line("---", rep("--:", 10))
  ratios <- vapply(names(table_groups[[group]]), function(name) {
    table <- read_table(name)
    ours <- measure_espalier(table, options)
    losses <- c(ours$loss, unlist(peers[name, ]))
    line(
      name, dim(table$x), as.character(signif(losses, 4)),
      sprintf("%.3f", ours$loss / c(losses[4], min(losses[-1]))),
      sprintf("%.1f", c(ours$seconds, ours$cost))
    )
    losses / losses[4]
  }, numeric(4))
  means <- sprintf("%.3f", exp(rowMeans(log(ratios))))
  line("Geometric mean over CatBoost", "", "", means, rep("", 4))
  cat("\n")
}

options <- read_options(groups = names(table_groups), nthreads = 2, seed = 1, peers = character())
if (length(options$peers) == 0) {
  for (group in options$groups) report_group(group, options)
} else {
  cat("table,xgboost,lightgbm,catboost\n")
  for (name in unlist(lapply(table_groups[options$groups], names))) {
    cat(name, signif(measure_peers(read_table(name), options), 5), sep = ",", fill = TRUE)
  }
}
