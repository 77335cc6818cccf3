# The arguments that gbt_fit() chooses when it is given no `nrounds`.
#
# Fixed rules give the starting values. Trials on held-out rows, at a high learning rate, improve on
# them and find the best `total_rate`: the learning rate times the rounds. The final fit reaches
# that total with a lower rate and more rounds, which is more accurate and makes the trials cheap by
# comparison.
#
# Nothing here depends on the clock, the device, the threads or how the table is stored.

# Returns all the `params`, and the names of those `chosen` from the data. `given` are the arguments
# that the user set, and `groups` numbers the rows that are held out together.
choose_params <- function(dataset, given, backend, monitoring, groups = dataset$outcome$query) {
  dataset$typical_hessian <- typical_hessian(dataset, given, backend)
  params <- complete_params(given, dataset)
  choice <- if (is.null(given$nrounds)) {
    choose_unset_params(dataset, params, with_implied_params(given), backend, monitoring, groups)
  } else {
    list(params = params)
  }
  warn_of_idle_params(choice$params)
  choice
}

choose_unset_params <- function(dataset, params, given, backend, monitoring, groups) {
  # This stays if there are too few rows for trials.
  params$nrounds <- 100L
  choices <- starting_params(dataset)
  if (!is.null(monitoring$patience)) {
    choices[c("nrounds", "learning_rate")] <- list(10000L, 0.05)
  }
  choices <- choices[!names(choices) %in% names(given)]
  if (count_units(dataset, groups) >= 2) {
    rate <- c(given$learning_rate, choices$learning_rate)
    progress <- if (is.null(monitoring$verbose)) progress_bar("Choosing arguments")
    start <- replace(params, names(choices), choices)
    search <- run_trials(new_search(
      dataset, start, backend, names(given), rate, groups, monitoring$eval_metric, progress
    ))
    found <- c(search$best$changes, final_schedule(search))
    found <- found[!names(found) %in% c(names(given), intersect(names(choices), "nrounds"))]
    choices[names(found)] <- found
  }
  list(
    params = replace(params, names(choices), choices),
    chosen = intersect(names(params), names(choices))
  )
}

starting_params <- function(dataset) {
  hessian <- dataset$typical_hessian
  rules <- list(
    max_depth = 6L, min_child_weight = 0.1 * hessian, subsample = 0.8, max_thresholds = 8L,
    colsample_bynode = if (length(dataset$table$schema$names) > 10) 0.4 else 0.6
  )
  for_factors <- list(
    cat_smooth = 2 * hessian, cat_l2 = 2 * hessian, cat_penalty = 0.7,
    min_data_per_group = if (most_levels(dataset) > many_levels) 3L else 1L
  )
  c(rules, if (most_levels(dataset) > 0) for_factors)
}

many_levels <- 30

most_levels <- function(dataset) {
  max(0L, dataset$table$bins$counts[dataset$table$bins$categorical])
}

# Tries one change at a time. Those likeliest to matter come first, since the budget may run out.
run_trials <- function(search) {
  # A change that makes overfitting easier must gain more than the noise in the held-out loss.
  noise <- 0.4 / sqrt(search$held_rows)
  search <- try_changes(search, list(list(max_thresholds = 0L, colsample_bynode = 0.8)), noise)
  all_thresholds <- search$improved

  # A depth at which a given `max_leaves` has no effect is not tried.
  shallower <- Filter(function(depth) 2^depth > search$params$max_leaves, 3:1)
  depths <- lapply(list(shallower, 9L), lapply, function(depth) list(max_depth = depth))
  if (count_units(search$dataset) >= 20000) depths <- rev(depths)
  search <- try_changes(search, depths[[1]])
  if (!search$improved) search <- try_changes(search, depths[[2]])

  if (most_levels(search$dataset) > many_levels) {
    free <- list(cat_penalty = 0.25, max_cat_threshold = 1024L, min_data_per_group = 1L)
    search <- try_changes(search, list(free), 2 * noise)
    if (!search$improved) search <- try_changes(search, list(list(cat_penalty = 2)), -noise)
  }
  if (all_thresholds) search else try_changes(search, list(list(max_thresholds = 2L)))
}

# The `learning_rate` and `nrounds` of the final fit. It has more rows than the trials and a lower
# rate, so it overfits later, and its total rate is higher; more so where extra rounds cost little.
final_schedule <- function(search) {
  tolerant <- loss_of(search$dataset$outcome$objective)$tolerates_extra_rounds
  total_rate <- search$best$total_rate * if (tolerant) 1.4 else 1.2
  rate <- search$rate
  if (is.null(rate)) {
    cheap <- min(total_rate / 0.02, 2e9 / search$best$round_work[["cpu"]])
    rounds <- max(total_rate / 0.1, cheap, rounds_to_justify(search$spent, search$best))
    rate <- round_down(total_rate / rounds)
  }
  list(learning_rate = rate, nrounds = as.integer(min(ceiling(total_rate / rate), 1e5)))
}

# To two digits, so that print() shows the exact number. signif() uses a long double, and so differs
# between platforms.
round_down <- function(rate) {
  scale <- 100
  while (rate * scale < 10) scale <- scale * 10
  floor(rate * scale) / scale
}
