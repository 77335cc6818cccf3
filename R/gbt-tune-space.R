# The configurations that gbt_tune() tries.
#
# A space is a named list with, for each argument, a range c(low, high) or a list of choices. A grid
# is a list of configurations.

# All configurations must have the same loss, and keep the same constraints.
tunable_arguments <- function() {
  setdiff(names(model_arguments), c(
    "objective", names(loss_owners()), "base_score", "event_level", "seed", "monotone_constraints",
    "interaction_constraints", "class_weights"
  ))
}

# The user's `space`, checked as far as no data is involved: list(space) or list(grid). `given` are
# the arguments that are held fixed.
read_space <- function(space, given) {
  if (!is.null(space) && (!is.list(space) || (length(space) > 0 && is.null(names(space))))) {
    abort("{.arg space} must be a named list or a data frame, not {describe(space)}.")
  }
  check_each(seq_along(space), function(j) check_space_name(names(space), j, given))
  if (!is.data.frame(space)) {
    return(list(space = check_each(stats::setNames(nm = names(space)), function(name) {
      check_dimension(space[[name]], name)
    })))
  }
  if (min(dim(space)) == 0) abort("A data frame in {.arg space} must have a row and a column.")
  columns <- check_each(stats::setNames(nm = names(space)), function(name) {
    check_choices(space[[name]], name)
  })
  list(grid = lapply(seq_len(nrow(space)), function(row) lapply(columns, `[[`, row)))
}

check_space_name <- function(names, j, given) {
  name <- names[j]
  if (name %in% c(names[-j], names(given))) {
    abort("{.arg space} has {.arg {name}}, which is also given elsewhere. Give it once.")
  }
  if (name %in% setdiff(names(model_arguments), tunable_arguments())) {
    abort("{.arg space} cannot vary {.arg {name}}, which all configurations share. Give it apart.")
  }
  if (!name %in% tunable_arguments()) {
    entry <- stats::setNames(list(1), name)
    tryCatch(read_dots_params(entry, NULL), espalier_error = function(error) {
      abort(c(
        "{.arg space} has an entry that is not an argument of the model.",
        "{conditionMessage(error)}"
      ))
    })
  }
}

refuse_varied_schedule <- function(given, varied) {
  if (has_rates_by_round(given) && "nrounds" %in% varied) {
    abort("{.arg space} cannot vary {.arg nrounds} beside a {.arg learning_rate} for each round.")
  }
}

check_choices <- function(values, name) {
  if (is.factor(values)) values <- as.character(values)
  entry <- model_arguments[[name]]
  if (entry$type == "rates") entry$type <- "number"
  lapply(unname(as.list(values)), check_argument, paste0("space$", name), entry)
}

check_dimension <- function(values, name) {
  is_range <- is.numeric(values) && length(values) > 1
  if (length(values) == 0 || (is_range && length(values) > 2)) {
    abort(paste(
      "{.arg space${name}} must be a range {.code c(low, high)} or a {.fn list} of choices,",
      "not {describe(values)}."
    ))
  }
  if (is_range && isTRUE(values[1] > values[2])) {
    abort("{.arg space${name}} must be {.code c(low, high)}, but {values[1]} is above {values[2]}.")
  }
  checked <- check_choices(values, name)
  if (is_range) unlist(checked) else checked
}

# What a round costs, as a multiple of that on 10,000 rows by 20 columns.
table_cost <- function(dataset) {
  columns <- length(dataset$table$schema$names)
  trees_per_round(dataset$outcome$objective) * (dataset$nobs + 2000) / 12000 * (columns + 30) / 50
}

# Its configurations differ in kind as well as in degree, since a blend gains from their
# differences.
default_space <- function(dataset, derives) {
  hessian <- dataset$typical_hessian
  space <- list(
    learning_rate = c(0.035, 0.08) * min(max(sqrt(table_cost(dataset)), 0.7), 4),
    max_depth = if (dataset$nobs < 3000) c(1L, 7L) else list(2L, 3L, 4L, 5L, 5L, 6L, 6L, 7L, 8L),
    max_leaves = list(0L, 0L, 0L, 16L, 40L),
    reg_lambda = c(0.2, 30) * hessian, min_child_weight = c(0.02, 10) * hessian,
    subsample = c(0.5, 1), colsample_bytree = c(0.45, 1), colsample_bynode = c(0.25, 0.9),
    max_thresholds = list(0L, 0L, 1L, 2L, 4L, 8L, 32L),
    derive = c(if (derives) list(derived_kinds, derived_kinds, c("pairs", "within")), list("none"))
  )
  for_factors <- list(
    max_cat_to_onehot = list(4L, 4L, 16L, 100L), max_cat_threshold = c(4L, 128L),
    cat_smooth = c(1, 30) * hessian, cat_l2 = c(0.5, 20) * hessian, min_data_per_group = c(1L, 30L),
    cat_penalty = c(0.2, 3)
  )
  c(space, if (most_levels(dataset) > 0) for_factors)
}

# DART shrinks each new tree by the rounds that it drops. At the usual rates it needs thousands of
# rounds, whose cost grows with the square of their number.
dart_rates <- c(0.25, 0.75)

tunes_derive <- function(space, given) {
  identical(given$derive, "auto") || !any(c("derive", "nrounds") %in% c(names(space), names(given)))
}

# The arguments that the first `count` configurations set. Each depends only on the seed and its
# number.
draw_configs <- function(count, space, given, dataset) {
  named <- c(names(space), names(given))
  derives <- tunes_derive(space, given)
  defaults <- c(default_space(dataset, derives), linear_space(space, given, dataset))
  if ("max_leaves" %in% named) defaults$max_depth <- NULL
  space <- c(space, defaults[!names(defaults) %in% setdiff(named, if (derives) "derive")])
  # Steps of an irrational size fill each range evenly, however early the sequence is cut short.
  places <- match(names(space), names(model_arguments))
  steps <- sqrt(first_primes(length(model_arguments))[places])
  starts <- uniforms(length(model_arguments), dataset$seed)[places]
  lapply(seq_len(count), function(number) {
    at <- starts + number * steps
    shares <- stats::setNames(at - floor(at), names(space))
    config <- Map(draw_value, space, shares)
    if (is_dart(c(given, config)) && !"learning_rate" %in% named) {
      config$learning_rate <- draw_value(dart_rates, shares[["learning_rate"]])
    }
    # The kinds of leaf take turns, so that even a few configurations have both.
    kinds <- space$linear_tree
    config$linear_tree <- if (!is.null(kinds)) kinds[[1 + (number - 1) %% length(kinds)]]
    if ("max_leaves" %in% named) config else with_own_leaves(config, given, named)
  })
}

first_primes <- function(count) {
  numbers <- 2:(10 * count)
  numbers[!numbers %in% outer(numbers, numbers)][seq_len(count)]
}

# A limit on the leaves that was drawn stays only where it acts, and then the best nodes split
# first.
with_own_leaves <- function(config, given, named) {
  depth <- c(given, config)$max_depth
  if (depth > 0 && config$max_leaves >= 2^depth) config$max_leaves <- 0L
  if (!"grow_policy" %in% named) {
    config$grow_policy <- if (config$max_leaves > 0) "lossguide" else "depthwise"
  }
  config
}

# `share` is from 0 to 1. A range of positive numbers that spans a factor of four is on a log scale.
draw_value <- function(dimension, share) {
  if (is.list(dimension)) {
    return(dimension[[1 + floor(share * length(dimension))]])
  }
  whole <- is.integer(dimension)
  ends <- as.double(dimension) + c(0, whole)
  value <- if (ends[1] > 0 && dimension[2] >= 4 * ends[1]) {
    ends[1] * exact_power(ends[2] / ends[1], share)
  } else {
    ends[1] + share * (ends[2] - ends[1])
  }
  value <- min(max(if (whole) floor(value) else round_down(value, 3), dimension[1]), dimension[2])
  if (whole) as.integer(value) else value
}

# `^` differs between platforms in the last place, and square roots do not.
exact_power <- function(base, share) {
  power <- 1
  for (bit in seq_len(12)) {
    base <- sqrt(base)
    if (floor(share * 2^bit) %% 2 == 1) power <- power * base
  }
  power
}

# Without `nrounds` among its arguments, a configuration stops by itself, or else at this total
# rate.
longest_total_rate <- 150

new_config <- function(own, given, dataset) {
  set <- replace(given, names(own), own)
  # Where the booster varies, DART's arguments are for the configurations that use it.
  if (identical(own$booster, "gbtree")) set$rate_drop <- set$skip_drop <- NULL
  if (identical(set$derive, "auto")) set$derive <- derived_kinds
  if (isFALSE(own$linear_tree)) set$linear_lambda <- NULL
  params <- complete_params(set, dataset)
  params$max_bin <- c(own$max_bin, params$max_bin)[1]
  if (is.null(set$nrounds)) {
    params$nrounds <- as.integer(min(ceiling(longest_total_rate / params$learning_rate), 1e5))
  }
  list(params = params, fixed = !is.null(set$nrounds), varied = names(own))
}
