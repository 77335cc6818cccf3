# The arguments that gbt_fit() chooses when it is given no `nrounds`.
#
# Rules give a start. Trials on held-out rows, at a high learning rate, then improve on it and find
# the distance to go: the learning rate times the rounds. The final fit covers that distance in many
# small steps, which is more accurate, and makes the trials cheap beside it.
#
# Nothing here depends on the clock, the device, the threads or how the table is stored.

# Returns `params` with the choices in it, and the names of the `chosen`. `given` are the arguments
# that the user set, and `groups` numbers the rows that are held out together.
choose_params <- function(job, params, given, monitoring, groups = NULL) {
  if (!is.null(given$nrounds)) {
    return(list(params = params))
  }
  choices <- ruled_params(job)
  if (!is.null(monitoring$patience)) {
    choices[c("nrounds", "learning_rate")] <- list(10000L, 0.05)
  }
  choices <- choices[!names(choices) %in% names(given)]
  if (count_units(job, groups) >= 2) {
    rate <- c(given$learning_rate, choices$learning_rate)
    progress <- if (is.null(monitoring$verbose)) progress_bar("Choosing arguments")
    start <- replace(params, names(choices), choices)
    search <- new_search(job, start, names(given), rate, groups, monitoring$eval_metric, progress)
    search <- explore(search)
    found <- c(search$best$changes, final_pace(search))
    found <- found[!names(found) %in% c(names(given), intersect(names(choices), "nrounds"))]
    choices[names(found)] <- found
  }
  list(
    params = replace(params, names(choices), choices),
    chosen = intersect(names(params), names(choices))
  )
}

ruled_params <- function(job) {
  weight <- typical_weight(job$weights)
  rules <- list(
    max_depth = 6L, min_child_weight = 0.1 * weight, subsample = 0.8, max_thresholds = 8L,
    colsample_bynode = if (length(job$binned$schema$names) > 10) 0.4 else 0.6
  )
  for_factors <- list(
    cat_smooth = 2 * weight, cat_l2 = 2 * weight, cat_penalty = 0.7,
    min_data_per_group = if (most_levels(job) > many_levels) 3L else 1L
  )
  c(rules, if (most_levels(job) > 0) for_factors)
}

many_levels <- 30

most_levels <- function(job) {
  max(0L, job$binned$bins$counts[job$binned$bins$categorical])
}

# One thing at a time, the likeliest to matter first, since the trials may be cut short.
explore <- function(search) {
  # What makes a model freer to overfit must gain more than chance might.
  chance <- 0.4 / sqrt(search$held_rows)
  search <- climb(search, list(list(max_thresholds = 0L, colsample_bynode = 0.8)), chance)
  sharp <- search$moved

  depths <- lapply(list(3:1, 9L), lapply, function(depth) list(max_depth = depth))
  if (count_units(search$job) >= 20000) depths <- rev(depths)
  search <- climb(search, depths[[1]])
  if (!search$moved) search <- climb(search, depths[[2]])

  if (most_levels(search$job) > many_levels) {
    free <- list(cat_penalty = 0.25, max_cat_threshold = 1024L, min_data_per_group = 1L)
    search <- climb(search, list(free), 2 * chance)
    if (!search$moved) search <- climb(search, list(list(cat_penalty = 2)), -chance)
  }
  if (sharp) search else climb(search, list(list(max_thresholds = 2L)))
}

# The `learning_rate` and `nrounds` of the final fit. It sees more rows than the trials, in smaller
# steps, and so can go further; the more so under squared error, where too far costs little.
final_pace <- function(search) {
  further <- if (search$job$outcome$objective$name == "squared") 1.4 else 1.2
  distance <- search$best$distance * further
  rate <- search$rate
  if (is.null(rate)) {
    cheap <- min(distance / 0.02, 2e9 / search$best$round_work[["cpu"]])
    rounds <- max(distance / 0.1, cheap, rounds_to_justify(search$spent, search$best))
    rate <- round_down(distance / rounds)
  }
  list(learning_rate = rate, nrounds = as.integer(min(ceiling(distance / rate), 1e5)))
}

# To two digits, so that what print() shows is the number itself. signif() uses a long double.
round_down <- function(rate) {
  scale <- 100
  while (rate * scale < 10) scale <- scale * 10
  floor(rate * scale) / scale
}
