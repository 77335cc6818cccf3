# Finding derived columns. Each fold finds its own, from its training rows alone:
#
# 1. A short first fit ranks the predictors.
# 2. The leading ones give a few hundred candidates; see gbt-derive-columns.R.
# 3. A short second fit goes on from the first, with the candidates beside the predictors. It can
#    gain only what the first has left, so a candidate that merely repeats a predictor gains little.
# 4. The candidates whose splits gained most are kept.

derived_kinds <- c("means", "counts", "pairs", "within")

# The most that are kept, and the most bins of one that is kept and of a candidate.
most_derived <- 20
most_derived_bins <- 127L
most_candidate_bins <- 31L

# Returns "auto", "none", or some of the kinds in their order.
check_derive <- function(derive, arg) {
  if (identical(derive, "auto") || identical(derive, "none")) {
    return(derive)
  }
  if (!is.character(derive) || length(derive) == 0 || !all(derive %in% derived_kinds)) {
    abort(paste(
      "{.arg {arg}} must be \"auto\", \"none\", or some of {quote_all(derived_kinds)},",
      "not {describe(if (is.character(derive)) setdiff(derive, derived_kinds) else derive)}."
    ))
  }
  intersect(derived_kinds, derive)
}

# The `folds`, each with a `table` that has the derived columns of the kinds in `params$derive`, and
# the `growth` of the fits that found them.
derive_tables <- function(dataset, folds, params, backend) {
  if (identical(params$derive, "none")) {
    return(folds)
  }
  # Their gradients are those of the fits that follow, which repeat any warning.
  suppressWarnings(classes = "espalier_warning_precision", {
    search <- search_params(dataset, params, backend)
    all_rows <- rep(list(seq_len(dataset$table$codes$rows)), length(folds))
    jobs <- lapply(seq_along(folds), function(k) list(fold = k, params = search$first))
    first <- run_jobs(dataset, folds, jobs, backend, with_forest = FALSE, scored_rows = all_rows)
    learners <- Map(function(fold, trained) {
      column_learner(hold_out(dataset, fold), trained$base_link, backend)
    }, folds, first)
    candidates <- lapply(first, function(trained) {
      candidate_columns(dataset, params, trained$growth$gains)
    })
    second <- try_candidates(dataset, folds, first, learners, candidates, search$second, backend)
  })
  most <- min(most_derived, max(4, dataset$nobs %/% 50))
  Map(function(fold, learn, columns, first, second) {
    gains <- utils::tail(second$growth$gains, length(columns))
    kept <- sort(utils::head(order(-gains), min(most, sum(gains > 0))))
    fold$table <- learn(columns[kept], min(dataset$max_bin, most_derived_bins))
    fold$growth <- list(first$growth, second$growth)
    fold
  }, folds, learners, candidates, first, second)
}

# The arguments of the two fits. They take only the loss, the seed, the constraints and the kind of
# tree from `params`, so that a refit with the chosen arguments finds the same columns.
search_params <- function(dataset, params, backend) {
  kept <- c(
    "objective", names(loss_owners()), "base_score", "monotone_constraints",
    "interaction_constraints", "multi_strategy"
  )
  given <- Filter(Negate(is.null), params[kept])
  dataset$typical_hessian <- typical_hessian(dataset, given, backend)
  params <- complete_params(c(given, starting_params(dataset)), dataset)
  params[c("learning_rate", "max_depth", "subsample")] <- list(0.2, 4L, 0.5)
  second <- list(
    nrounds = 24L, colsample_bytree = 0.3, colsample_bynode = 1, seed = other_seed(params$seed, 1)
  )
  list(first = replace(params, "nrounds", 16L), second = replace(params, names(second), second))
}

try_candidates <- function(dataset, folds, first, learners, candidates, params, backend) {
  # A table of candidates is many times as large as the predictors'.
  cells <- as.double(dataset$table$codes$rows) * max(lengths(candidates), 1)
  sets <- split(seq_along(folds), (seq_along(folds) - 1) %/% max(1, set_bytes %/% (2 * cells)))
  max_bin <- min(dataset$max_bin, most_candidate_bins)
  do.call(c, lapply(unname(sets), function(set) {
    for (k in set) folds[[k]]$table <- learners[[k]](candidates[[k]], max_bin)
    jobs <- lapply(set, function(k) {
      list(fold = k, params = params, changes = list(
        offset = first[[k]]$scores, first_round = 1L, tie_width = first[[k]]$tie_width
      ))
    })
    run_jobs(dataset, folds, jobs, backend, with_forest = FALSE)
  }))
}

# A function from derived `columns` to the dataset's table with them, learnt from its training rows
# and cut into at most `max_bin` bins.
column_learner <- function(dataset, base_link, backend) {
  function(columns, max_bin) {
    if (length(columns) == 0) {
      return(dataset$table)
    }
    learnt <- learn_columns(dataset, columns, base_link, cut_sample(dataset, max_bin), backend)
    bins <- c(learnt$bins, list(derived = learnt$columns))
    list(schema = dataset$table$schema, bins = bins, codes = learnt$codes)
  }
}

# Sorting is most of the cost of a derived column, and evenly spaced rows place its cuts as well.
cut_sample <- function(dataset, max_bin) {
  rows <- which(dataset$weights > 0)
  step <- max(1, length(rows) %/% (16 * max_bin))
  rows <- rows[seq(step, length(rows), step)]
  list(rows = rows, weights = dataset$weights[rows], max_bin = max_bin)
}

# The `columns` as a fit stores them, and the `codes` with which the dataset's rows train. See
# src/r/gbt_learn.c for `cutting` and the other results.
learn_columns <- function(dataset, columns, base_link, cutting, backend) {
  codes <- dataset$table$codes
  task <- c(outcome_task(dataset), dataset$table[c("bins", "codes")], list(
    columns = columns, base_link = base_link, inner_folds = inner_folds(dataset), cutting = cutting
  ))
  # One core takes about 15 ns a cell, and a card 2 ms for the call.
  on_cpu <- 1.5e-8 * codes$rows * length(columns) / thread_count(backend$nthreads)
  result <- on_device(backend$device, gpu_saving(on_cpu - 2e-3), function(card) {
    .Call(ffi_gbt_learn_columns, task, runtime(card, backend$nthreads))
  })$value
  result$codes$unbinned <- codes$unbinned
  result$columns <- Map(function(column, learnt) {
    learnt <- learnt[!vapply(learnt, is.null, NA)]
    replace(column, names(learnt), learnt)
  }, columns, result$learnt)
  result
}

# The folds within the training rows, from which these get their means. Like the outer ones they
# keep groups whole, and under `time` are periods. They do not look at the outcome.
inner_folds <- function(dataset) {
  count <- 10L
  if (is.null(dataset$time)) {
    dataset$outcome$classes <- NULL
    dataset$seed <- other_seed(dataset$seed, 1)
    return(draw_folds(count, dataset, stratified = FALSE))
  }
  starts <- row_starts(dataset)
  sorted <- sort(starts[rows_with_weight(dataset)])
  ends <- sorted[ceiling(length(sorted) * seq_len(count - 1) / count)]
  1L + findInterval(starts, ends, left.open = TRUE)
}

# From the `codes` of the predictors, those of all the features of `bins`.
extend_codes <- function(codes, bins, nthreads) {
  task <- list(codes = codes, bins = bins)
  extended <- .Call(ffi_gbt_extend_codes, task, runtime(nthreads = nthreads))
  extended$unbinned <- codes$unbinned
  extended
}

# The dataset of a final fit, with the derived columns that `params` ask for.
with_derived <- function(dataset, params, backend) {
  if (identical(params$derive, "none")) {
    return(dataset)
  }
  fold <- derive_tables(dataset, list(list(test = integer())), params, backend)[[1]]
  with_table(dataset, fold$table, backend$nthreads)
}

with_table <- function(dataset, table, nthreads) {
  extend <- function(set) {
    if (!is.null(set$codes) && !is.null(table$bins$derived)) {
      set$codes <- extend_codes(set$codes, table$bins, nthreads)
    }
    set
  }
  dataset$eval_set <- extend(dataset$eval_set)
  dataset$watched <- lapply(dataset$watched, extend)
  replace(dataset, "table", list(table))
}

# The dataset that continues `init`, with its derived columns. On the rows of that fit, learning
# them again gives the same columns, and so the values with which it trained. Other rows may be
# among those whose outcomes made its means, so new trees leave the means alone.
with_derived_like <- function(dataset, init, backend) {
  columns <- init$bins$derived
  if (is.null(columns)) {
    return(dataset)
  }
  blank <- lapply(columns, function(column) {
    new_column(column$kind, column$sources, dataset$table$bins, column$output)
  })
  learnt <- learn_columns(dataset, blank, init$base_link, init$bins, backend)
  codes <- learnt$codes
  if (!identical(learnt$columns, columns)) {
    means <- vapply(columns, `[[`, "", "kind") == "mean"
    dataset$column_mask <- c(!logical(length(init$schema$names)), !means)
    codes <- extend_codes(dataset$table$codes, init$bins, backend$nthreads)
  }
  table <- list(schema = init$schema, bins = init$bins, codes = codes)
  with_table(dataset, table, backend$nthreads)
}
