# What the table in gbt-args.R gives: checks, suggestions, defaults and help.

# Returns the value in the type that the core expects.
check_argument <- function(x, name, entry = gbt_arguments[[name]]) {
  switch(entry$type,
    number = check_number(x, name, entry$min, entry$max, entry$above, entry$below),
    count = check_count(x, name, entry$min, as.integer(min(entry$max, .Machine$integer.max))),
    choice = check_choice(x, name, entry$choices),
    quantiles = check_quantiles(x, name, entry),
    objective = check_objective(x, name),
    any = x
  )
}

check_quantiles <- function(x, arg, entry) {
  if (!is.numeric(x) || length(x) == 0) {
    abort("{.arg {arg}} must be one or more probabilities, not {describe(x)}.")
  }
  x <- vapply(x, check_number, 0, arg, above = entry$above, below = entry$below, USE.NAMES = FALSE)
  if (is.unsorted(x, strictly = TRUE)) {
    abort("{.arg {arg}} must be in increasing order, without repeats.")
  }
  x
}

check_base_score <- function(base_score, objective) {
  if (is.null(base_score)) {
    return(NULL)
  }
  if (!is.numeric(base_score) || !length(base_score) %in% c(1, objective$outputs)) {
    abort("{.arg base_score} must be a number, or one for each output, not {describe(base_score)}.")
  }
  bounds <- response_ranges[[loss_of(objective)$link]]
  checked <- vapply(base_score, check_number, 0, "base_score", above = bounds[1], below = bounds[2])
  rep_len(unname(checked), objective$outputs)
}

# Checks a named list of arguments, and drops those that are NULL: they are unset.
check_params <- function(given) {
  given <- given[!vapply(given, is.null, NA)]
  Map(check_argument, given, names(given))
}

# The model's arguments in the `...` of a function whose own arguments are `others`.
read_dots_params <- function(dots, others) {
  names <- if (is.null(names(dots))) character(length(dots)) else names(dots)
  unknown <- dots[!names %in% names(model_arguments)]
  known <- with_synonyms(c(others, names(model_arguments)))
  do.call(check_dots_empty, c(unknown, list(.known = known)), quote = TRUE)
  if (anyDuplicated(names)) {
    abort("{.arg {names[anyDuplicated(names)]}} is given more than once.")
  }
  check_params(dots)
}

# A function's argument `names` and their synonyms, as check_dots_empty() takes them.
with_synonyms <- function(names) {
  synonyms <- lapply(gbt_arguments[names(gbt_arguments) %in% names], `[[`, "synonyms")
  meant <- stats::setNames(rep(names(synonyms), lengths(synonyms)), unlist(synonyms))
  c(names, meant, params = "do.call()")
}

# For each argument that only one loss takes, the name of that loss.
loss_owners <- function() {
  owners <- vapply(model_arguments, `[[`, "", "loss")
  owners[!is.na(owners)]
}

# The constant defaults under the loss of `objective`. The arguments of other losses are NULL.
default_params <- function(objective, typical_weight = 1) {
  params <- lapply(model_arguments, function(entry) {
    if (!entry$loss %in% c(NA, objective$name)) {
      return(NULL)
    }
    if (entry$per_weight) entry$default * typical_weight else entry$default
  })
  params$max_delta_step <- loss_of(objective)$max_delta_step
  params
}

# Fills in the arguments that were not `given`, all but `nrounds`: choose_params() finds that.
complete_params <- function(given, dataset) {
  outcome <- dataset$outcome
  params <- default_params(outcome$objective, dataset$typical_weight)
  params[names(given)] <- given
  params[c("seed", "max_bin")] <- dataset[c("seed", "max_bin")]
  params$objective <- if (is.null(outcome$loss)) {
    outcome$objective$name
  } else {
    detach_function(outcome$loss)
  }
  params["base_score"] <- list(check_base_score(params$base_score, outcome$objective))
  params
}

# The `@param` lines of gbt_fit(), for roxygen. It runs this without the compiled code.
argument_help <- function() {
  unlist(Map(function(name, entry) {
    default <- if (is.character(entry$default)) '`"%s"`' else "%s"
    paste(collapse = " ", c(
      "@param", name, gsub("\n +", "\n", entry$help),
      if (!is.na(entry$loss)) sprintf('Only for `objective = "%s"`.', entry$loss),
      describe_range(entry), sprintf(paste0("Default ", default, "."), entry$default)
    ))
  }, names(model_arguments), model_arguments), use.names = FALSE)
}

describe_range <- function(entry) {
  bounds <- describe_bounds(entry$min, entry$max, entry$above, entry$below)
  switch(entry$type,
    number = sprintf("A number %s.", sub("^at ", "of at ", bounds)),
    count = sprintf("A whole number %s.", sub("^at ", "of at ", bounds)),
    quantiles = sprintf("Numbers %s.", bounds),
    choice = sprintf("One of %s.", toString(sprintf('`"%s"`', entry$choices)))
  )
}
