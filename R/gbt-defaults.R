# The arguments that gbt_fit() chooses when it is given no `nrounds`.
#
# Rules set most of them. Trials on held-out rows, at a high learning rate, then find the depth and
# the distance to go: the learning rate times the rounds. The final fit covers that distance in many
# small steps, which is more accurate, and makes the trials cheap beside it.
#
# Nothing here depends on the clock, the device, the threads or how the table is stored.

# Returns `params` with the choices in it, and the names of the `chosen`. `given` are the arguments
# that the user set.
choose_params <- function(job, params, given, monitoring, groups = NULL) {
  if (!is.null(given$nrounds)) {
    return(list(params = params))
  }
  unset <- function(choices) choices[!names(choices) %in% names(given)]
  ruled <- unset(ruled_params(job))
  params[names(ruled)] <- ruled
  found <- unset(if (!is.null(monitoring$patience)) {
    list(nrounds = 10000L, learning_rate = 0.05)
  } else if (count_units(job, groups) >= 2) {
    final_pace(run_trials(job, params, given, groups), given$learning_rate)
  })
  params[names(found)] <- found
  list(params = params, chosen = intersect(names(params), c(names(ruled), names(found))))
}

ruled_params <- function(job) {
  weight <- typical_weight(job$weights)
  list(
    min_child_weight = 0.1 * weight, cat_smooth = 2 * weight, cat_l2 = 2 * weight,
    min_data_per_group = 1L, cat_penalty = 0.7, subsample = 0.8,
    colsample_bynode = if (length(job$binned$schema$names) > 10) 0.4 else 0.6, max_thresholds = 8L
  )
}

# Enough of five folds to hold out 400 rows, and more while the table is small enough for them to
# be cheap.
trial_folds <- function(job, groups, seed) {
  rows <- count_units(job)
  cells <- as.double(rows) * (length(job$binned$schema$names) + 10) * job$outcome$objective$outputs
  folds <- draw_folds(min(5L, count_units(job, groups)), job, groups, seed)
  replace(folds, folds > max(ceiling(2000 / rows), 5e5 %/% cells), NA)
}

run_trials <- function(job, params, given, groups) {
  folds <- trial_folds(job, groups, params$seed)
  params$learning_rate <- 0.15
  params$nrounds <- 500L
  try_depth <- function(depth) run_trial(job, folds, replace(params, "max_depth", depth))
  if (!is.null(given$max_depth)) {
    return(list(try_depth(given$max_depth)))
  }
  trials <- lapply(c(3L, 6L), try_depth)
  for (depth in if (best_trial(trials)$max_depth == 3) 2:1 else 9L) {
    trials <- c(trials, list(try_depth(depth)))
    if (best_trial(trials)$max_depth != depth) break
  }
  trials
}

run_trial <- function(job, folds, params) {
  trained <- suppressWarnings(
    train_folds(job, folds, params, read_metrics(NULL, job$outcome), patience = 20),
    classes = "espalier_warning_precision"
  )
  work <- Reduce(`+`, lapply(trained$fits, estimate_work))
  rounds <- length(trained$fits) * rounds_held(trained$fits[[1]])
  list(
    max_depth = params$max_depth, loss = trained$loss,
    distance = trained$best * params$learning_rate,
    work = work + 1e6 * trained$stages * length(trained$fits), round_work = work / rounds
  )
}

best_trial <- function(trials) {
  trials[[which.min(vapply(trials, `[[`, 0, "loss"))]]
}

# Roughly in nanoseconds of one core. The sums are of whole numbers, and so exact.
estimate_work <- function(fit) {
  columns <- length(fit$schema$names)
  sum(as.double(fit$forest$rows)) * (columns + 10) / 2 +
    sum(as.double(fit$forest$size)) * 250 * columns
}

final_pace <- function(trials, learning_rate) {
  best <- best_trial(trials)
  distance <- 1.2 * best$distance
  if (is.null(learning_rate)) {
    spent <- Reduce(`+`, lapply(trials, `[[`, "work"))
    affordable <- min(distance / 0.02, 2e9 / best$round_work)
    learning_rate <- distance / max(distance / 0.1, affordable, spent / 4 / best$round_work)
  }
  rounds <- min(ceiling(distance / learning_rate), 1e5)
  list(max_depth = best$max_depth, learning_rate = learning_rate, nrounds = as.integer(rounds))
}

# For print(): the chosen arguments as they would be typed, three to a line.
describe_chosen <- function(params, chosen) {
  if (length(chosen) == 0) {
    return(NULL)
  }
  pairs <- paste(chosen, "=", vapply(params[chosen], format, "", digits = 3))
  paste(tapply(pairs, (seq_along(pairs) - 1) %/% 3, toString), collapse = ",\n")
}
