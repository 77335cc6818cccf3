# Which configurations gbt_tune() keeps, and how it weights them.
#
# Every choice is made three times: by all held-out rows, and by each half of them. The first gives
# the blend. The other two give blends that the opposite half has had no say in, and so an estimate of
# the loss that the choosing has not flattered.

# A tuning holds the `dataset`, its `folds`, the `metric` and the `backend`, and `table_at`, which gives
# the table for a `max_bin`. Configurations that derive columns or bin the table differently share a
# variant: the same folds with other tables.
new_tuning <- function(dataset, folds, metric, backend, table_at) {
  halves <- draw_folds(2L, replace(dataset, "seed", other_seed(dataset$seed, 2)))
  list(
    dataset = dataset, folds = folds, metric = metric, backend = backend, table_at = table_at,
    halves = halves, variants = new.env(parent = emptyenv())
  )
}

# The judges of all rows that the folds numbered `which` hold out, and of each half.
judges_of <- function(tuning, which) {
  rows <- tested_rows(tuning$folds[which])
  parts <- list(rows, rows[tuning$halves[rows] == 1], rows[tuning$halves[rows] == 2])
  lapply(parts, function(part) {
    if (!any(rows_with_weight(tuning$dataset)[part])) {
      return(function(links) Inf)
    }
    new_judge(tuning$dataset, part, tuning$metric, tuning$backend$nthreads)
  })
}

variant_name <- function(config) {
  paste(c(config$params$max_bin, config$params$derive), collapse = " ")
}

# The folds numbered `which` of a configuration's variant. Each is made when it is first needed.
variant_folds <- function(tuning, config, which) {
  name <- variant_name(config)
  made <- c(tuning$variants[[name]], vector("list", length(tuning$folds)))[seq_along(tuning$folds)]
  new <- which[lengths(made[which]) == 0]
  if (length(new) > 0) {
    made[new] <- folds_for(tuning, config, tuning$folds[new])
    assign(name, made, tuning$variants)
  }
  made[which]
}

folds_for <- function(tuning, config, folds) {
  dataset <- tuning$dataset
  if (config$params$max_bin != dataset$max_bin) {
    dataset$max_bin <- config$params$max_bin
    dataset$table <- tuning$table_at(dataset$max_bin)
    folds <- lapply(folds, c, list(table = dataset$table))
  }
  derive_tables(dataset, folds, config$params, tuning$backend)
}

# The `folds` of all the variants of `configs`, and those with the numbers of their own. `folds_of_config` gives
# the folds of a configuration.
link_folds <- function(configs, folds_of_config) {
  names <- vapply(configs, variant_name, "")
  variants <- lapply(configs[!duplicated(names)], folds_of_config)
  count <- length(variants[[1]])
  list(folds = do.call(c, variants), configs = Map(function(config, variant) {
    c(config, list(folds = (variant - 1L) * count + seq_len(count)))
  }, configs, match(names, unique(names))))
}

# For each configuration, its best checkpoint by each of the three judges.
judge_configs <- function(tuning, configs, which, progress) {
  linked <- link_folds(configs, function(config) variant_folds(tuning, config, which))
  results <- validate(tuning$dataset, linked$folds, linked$configs, tuning$backend, judges_of(tuning, which), progress)
  lapply(results, `[[`, "best")
}

# The last folds, which are the latest in time: a quarter of all, or enough to hold out 2000 rows. Where
# that is most of them, screening would save nothing.
screening_folds <- function(folds) {
  held <- cumsum(rev(lengths(lapply(folds, `[[`, "test"))))
  count <- max(ceiling(length(folds) / 4), sum(held < 2000) + 1)
  utils::tail(seq_along(folds), if (2 * count > length(folds)) length(folds) else count)
}

# What the screening may take by default, in estimated seconds of one core, and its share of the whole.
screening_seconds <- 80
screening_share <- 0.35

# Judges the configurations on a few folds, in waves. `more` says, from the waves so far, how many more
# to start.
screen_configs <- function(tuning, configs, more, progress) {
  which <- screening_folds(tuning$folds)
  results <- list()
  seconds <- 0
  while ((count <- min(more(length(results), seconds), length(configs) - length(results))) > 0) {
    wave <- configs[length(results) + seq_len(count)]
    share <- progress_within(progress, (length(results) + c(0, count)) / length(configs))
    best <- judge_configs(tuning, wave, which, share)
    seconds <- Reduce(`+`, Map(estimate_seconds, wave, best, list(tuning$dataset), length(which)), seconds)
    # The links of the dropped ones would only take memory.
    if (length(which) < length(tuning$folds)) best <- lapply(best, lapply, `[`, c("rounds", "loss"))
    results <- c(results, best)
  }
  results
}

estimate_seconds <- function(config, best, dataset, folds) {
  params <- config$params
  leaves <- most_leaves(params, dataset)
  columns <- length(dataset$table$schema$names) + if (identical(params$derive, "none")) 0 else most_derived
  columns <- columns * params$colsample_bytree
  cells <- dataset$nobs * params$subsample * (floor(log2(leaves) + 0.1) + 2) / 2
  nanoseconds <- 20 * dataset$nobs + cells * (0.6 * columns + 5) + leaves * columns * 300
  folds * trees_per_round(dataset$outcome$objective) * 1.3 * best[[1]]$rounds * nanoseconds / 1e9
}

# The function `more` of screen_configs(). By default the count follows from the estimated work, and so
# from the table alone.
screening_pace <- function(dataset, is_default, max_seconds, started) {
  first <- if (table_cost(dataset) > 8) 6 else 12
  function(done, seconds) {
    by_work <- if (!is_default) Inf else if (done < first) first - done else floor(done * screening_seconds / seconds) - done
    if (is_default && done > first) by_work <- 0
    if (is.null(max_seconds)) {
      return(by_work)
    }
    spent <- seconds_now() - started
    left <- screening_share * max_seconds - spent
    min(by_work, if (done == 0) 2 else min(2 * done, floor(done * left / spent)))
  }
}

seconds_now <- function() {
  proc.time()[["elapsed"]]
}

# For each judge, the numbers of the configurations that it lets go on to all folds.
survivors_of <- function(screened) {
  kept <- max(3, ceiling(length(screened) / 6))
  best <- lapply(1:3, function(judge) {
    utils::head(order(vapply(screened, function(own) own[[judge]]$loss, 0)), kept)
  })
  replace(best, 1, list(sort(unique(c(utils::head(best[[1]], 3), best[[2]], best[[3]])))))
}

blend_steps <- 16

# Greedy forward selection (Caruana and others, 2004): each step adds the member, perhaps again, whose
# links lower the loss of the mean most, as far as their `sizes` allow. Returns the `weights`, `links`
# and `loss` of the best step.
choose_blend <- function(members, sizes, judge) {
  counts <- numeric(length(members))
  sum <- 0
  best <- NULL
  for (step in seq_len(blend_steps)) {
    open <- Filter(function(k) {
      step == 1 || counts[k] > 0 || fits_in_blend(c(sizes[counts > 0], sizes[k]))
    }, seq_along(members))
    losses <- vapply(members[open], function(links) judge((sum + links) / step), 0)
    added <- open[which.min(losses)]
    counts[added] <- counts[added] + 1
    sum <- sum + members[[added]]
    if (step == 1 || min(losses) < best$loss) {
      best <- list(loss = min(losses), weights = counts / step, links = sum / step)
    }
  }
  best
}

# The blend by each judge, from the `results` of the configurations that it let go on.
choose_blends <- function(tuning, configs, results, survivors) {
  Map(function(judge, number, kept) {
    best <- lapply(results[kept], `[[`, number)
    sizes <- Map(function(config, own) {
      model_size(replace(config$params, "nrounds", own$rounds), tuning$dataset)
    }, configs[kept], best)
    choose_blend(lapply(best, `[[`, "links"), sizes, judge)
  }, judges_of(tuning, seq_along(tuning$folds)), 1:3, survivors)
}

# Each half of the rows takes its links from the blend that the other half chose.
crossed_loss <- function(tuning, blends) {
  if (!all(is.finite(c(blends[[2]]$loss, blends[[3]]$loss)))) {
    return(NA_real_)
  }
  in_first <- rep_len(tuning$halves == 1, length(blends[[1]]$links))
  judges_of(tuning, seq_along(tuning$folds))[[1]](ifelse(in_first, blends[[3]]$links, blends[[2]]$links))
}
