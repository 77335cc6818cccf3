# A saved fit may have been damaged or edited. This checks the shape of its fields, cheaply enough
# for every prediction. The core checks the trees and bin edges themselves whenever it reads them.

# Returns the fit as a plain list.
check_gbt_fit <- function(fit, arg = "fit") {
  if (!inherits(fit, "espalier_gbt") || !is.list(fit)) {
    abort("{.arg {arg}} must be a result of {.fn gbt_fit}, not {describe(fit)}.")
  }
  fit <- unclass(fit)
  if (!identical(fit$format_version, gbt_format_version)) {
    abort(paste(
      "{.arg {arg}} has format {describe(fit$format_version)}, but this version of espalier reads",
      "format {gbt_format_version}. Update the package."
    ))
  }
  for (field in names(gbt_field_rules)) {
    if (!gbt_field_rules[[field]](fit[[field]], fit)) {
      abort("{.arg {arg}} is damaged: its field {.field {field}} is invalid.")
    }
  }
  fit
}

# For R code that relies on the trees or the loss before the core has read them.
check_whole_fit <- function(fit, arg = "fit") {
  fit <- check_gbt_fit(fit, arg)
  .Call(ffi_gbt_check, list(fit = fit, rounds = .Machine$integer.max), runtime())
  fit
}

is_complete <- function(x, type, length = 1L) {
  typeof(x) == type && length(x) == length && !is.object(x) && !anyNA(x)
}

has_shape <- function(x, types, length) {
  parts <- if (is.list(x)) x[names(types)]
  identical(vapply(parts, typeof, ""), types) && all(lengths(parts) == length)
}

is_sound_objective <- function(objective, fit) {
  is.list(objective) && is_complete(objective$name, "character") &&
    is_complete(objective$outputs, "integer") && objective$outputs > 0
}

is_sound_bins <- function(bins, fit) {
  is.list(bins) && is_complete(bins$counts, "integer", max(1, length(bins$counts))) &&
    is_complete(bins$categorical, "logical", length(bins$counts)) &&
    length(bins$edges) == sum(bins$counts[!bins$categorical] - 1)
}

is_sound_schema <- function(schema, fit) {
  types <- c(
    names = "character", kinds = "character", levels = "list", units = "character", empty = "logical"
  )
  categorical <- fit$bins$categorical
  has_shape(schema, types, length(categorical)) && all(
    !anyNA(schema$names), !anyDuplicated(schema$names), !anyNA(schema$empty),
    schema$kinds %in% names(kind_descriptions), identical(schema$kinds == "factor", categorical),
    lengths(schema$levels[categorical]) == fit$bins$counts[categorical],
    vapply(schema$levels[schema$kinds %in% c("factor", "ordered")], is.character, NA),
    is_complete(schema$named, "logical"), are_calls(schema$calls),
    sum(names(schema$calls) %in% schema$names) == length(schema$calls)
  )
}

are_calls <- function(calls) {
  is.null(calls) || is.list(calls) && all(vapply(calls, is.language, NA))
}

is_sound_forest <- function(forest, fit) {
  types <- c(
    feature = "integer", left = "integer", bin = "integer", missing_left = "logical",
    rows = "integer", value = "double", gain = "double", cover = "double"
  )
  is.list(forest) && is_complete(forest$size, "integer", length(forest$size)) &&
    length(forest$size) %% fit$objective$outputs == 0 &&
    has_shape(forest, types, sum(as.double(forest$size)))
}

is_sound_classes <- function(classes, fit) {
  if (is.null(classes)) {
    return(!fit$objective$name %in% c("logistic", "softmax"))
  }
  is_complete(classes, "character", max(2, fit$objective$outputs))
}

is_sound_history <- function(history, fit) {
  is.null(history) || is.data.frame(history) && is.integer(history$round) &&
    all(vapply(history, is.numeric, NA), lengths(history) == nrow(history), !anyNA(history$round))
}

# Each takes a field and the fit, and may rely on the rules before it.
gbt_field_rules <- list(
  objective = is_sound_objective,
  bins = is_sound_bins,
  schema = is_sound_schema,
  forest = is_sound_forest,
  classes = is_sound_classes,
  history = is_sound_history,
  base_link = function(x, fit) is_complete(x, "double", fit$objective$outputs) && all(is.finite(x)),
  best_round = function(x, fit) is_complete(x, "integer") && x >= 0 && x <= rounds_held(fit),
  offset = function(x, fit) is.null(x) || is.list(x) && are_calls(x$terms),
  ordered = function(x, fit) is_complete(x, "logical"),
  params = function(x, fit) is.list(x) && !is.null(names(x)),
  chosen = function(x, fit) is.null(x) || is.character(x) && all(x %in% names(fit$params)),
  held_out = function(x, fit) is.null(x) || is_number(x),
  rows = function(x, fit) is_number(x),
  seed = function(x, fit) is_complete(x, "integer"),
  device = function(x, fit) is_complete(x, "character")
)
