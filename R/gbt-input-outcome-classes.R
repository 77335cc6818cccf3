# Which class is the event, and which class a row of another table has.
#
# An outcome or fit keeps its `classes` in the order of their levels. If two of them share one
# score, `event` is the label of the one that `y` codes as 1, and so of the one that the link, the
# response, the metrics and the constraints are about.

has_event <- function(outcome) {
  !is.null(outcome$classes) && outcome$objective$outputs == 1
}

# The event's place among the classes. In a fit that names none, it is the second.
event_number <- function(outcome) {
  event <- outcome[["event"]]
  number <- if (is.null(event)) 2L else if (is.character(event)) match(event, outcome$classes)
  if (!is_number(number)) {
    abort("The fit is damaged: its {.field event} is not one of its classes.")
  }
  number
}

# The event's label, or NULL if there is none.
event_class <- function(outcome) {
  if (has_event(outcome)) outcome$classes[event_number(outcome)]
}

event_places <- c("first", "second")

# The `event_level` that means this label, however the classes are ordered.
as_event_level <- function(label) {
  if (label %in% event_places) I(label) else label
}

# Takes an outcome whose `y` codes the second class as 1.
set_event <- function(outcome, event_level, name) {
  if (is.null(event_level) && !has_event(outcome)) {
    return(outcome)
  }
  number <- if (is.null(event_level)) 2L else find_event(event_level, outcome, name)
  if (number == 1) outcome$y <- 1 - outcome$y
  outcome$event <- outcome$classes[number]
  outcome
}

find_event <- function(event_level, outcome, name) {
  if (!has_event(outcome)) refuse_event_level(outcome, name)
  classes <- outcome$classes
  single <- is.atomic(event_level) && length(event_level) == 1
  labelled <- if (single) match_classes(plain_labels(event_level, "event_level"), classes)
  placed <- if (single && !is.object(event_level)) match(event_level, event_places)
  number <- setdiff(c(labelled, placed), NA)
  if (length(number) == 0) {
    abort(paste(
      "{.arg event_level} must be \"first\", \"second\" or one of the classes",
      "{quote_all(classes)}, not {describe(event_level)}."
    ))
  }
  if (length(number) > 1) {
    abort(c(
      "{.arg event_level} {describe(event_level)} is one class's place and the other's label.",
      "Give the label in {.fn I}, as in {.code I({describe(event_level)})}."
    ))
  }
  number
}

refuse_event_level <- function(outcome, name) {
  count <- length(outcome$classes)
  abort(paste("{.arg event_level} picks one of two classes, but", if (count > 2) {
    "{.var {name}} has {count}: {quote_all(outcome$classes, width = 80)}."
  } else if (count == 2) {
    "the softmax loss gives each its own probability. Use {.code objective = \"logistic\"}."
  } else {
    "{.var {name}} is not fitted as classes. Give a factor, or {.code objective = \"logistic\"}."
  }))
}

refuse_other_event <- function(event_level, init, name) {
  if (!is.null(event_level) && find_event(event_level, init, name) != event_number(init)) {
    abort(paste(
      "{.arg event_level} cannot differ from that of {.arg init_model},",
      "which is {describe(event_class(init))}. Leave it out."
    ))
  }
}

# The `given` arguments with `event_level` as a label, so that a refit with them keeps the event.
name_event <- function(given, outcome) {
  if (!is.null(given$event_level)) given$event_level <- as_event_level(event_class(outcome))
  given
}

# `values` with the event given by a modelling framework, unless the user or `init_model` has one.
with_default_event <- function(values, y, label = levels(y)[1]) {
  decided <- !is.null(values[["event_level"]]) || !is.null(values[["init_model"]])
  if (is.factor(y)) y <- without_blank_levels(y)
  if (nlevels(y) == 2 && !decided && !identical(values[["objective"]], "softmax")) {
    values$event_level <- as_event_level(label)
  }
  values
}

# The number that each label spells, or NA. No and yes spell 0 and 1.
label_numbers <- function(labels) {
  numbers <- rep(NA_real_, length(labels))
  plain <- is_plain_number(labels)
  numbers[plain] <- as.double(labels[plain])
  numbers[has_pattern("(?i)^(false|no)$", labels)] <- 0
  numbers[has_pattern("(?i)^(true|yes)$", labels)] <- 1
  numbers
}

# The place among `classes` of each value from plain_labels(), or NA. One number has several
# spellings, such as 100000 and 1e+05, so a label that is not found is sought by its value.
match_classes <- function(y, classes) {
  values <- if (is.factor(y)) levels(y) else unique(y)
  known <- label_numbers(classes)
  known[known %in% known[duplicated(known)]] <- NA
  if (is.character(values)) {
    # As text, "1.10" and "1.1" may be different codes, and so may integers that a double rounds.
    numbers <- label_numbers(values)
    numbers[which(numbers != trunc(numbers) | abs(numbers) >= 2^53)] <- NA
    found <- match(values, classes)
    other <- match(numbers, known, incomparables = NA)
  } else {
    found <- match(as.double(values), known, incomparables = NA)
    other <- match(number_labels(values), classes)
  }
  found[is.na(found)] <- other[is.na(found)]
  found[if (is.factor(y)) unclass(y) else match(y, values)]
}

# As factor() labels them, unless that would round a whole number.
number_labels <- function(values) {
  labels <- as.character(values)
  if (is.double(values)) {
    rounded <- which(values == trunc(values) & as.double(labels) != values)
    labels[rounded] <- sprintf("%.0f", values[rounded])
  }
  labels
}

class_places <- function(y, name, classes) {
  places <- match_classes(plain_labels(y, name), classes)
  if (anyNA(places)) {
    hint <- paste0("These are ", quote_all(utils::head(classes, 40), width = 120), ".")
    abort_at_row(name, "hold the classes that training saw", y, is.na(places), hint)
  }
  places
}

# The `y` of other rows, coded as that of `like` is.
code_like_classes <- function(y, name, like) {
  if (!has_event(like)) {
    return(class_places(y, name, like$classes) - 1)
  }
  event <- event_number(like)
  numbers <- label_numbers(like$classes)
  if (!is.numeric(y) || !setequal(numbers, 0:1)) {
    return(as.double(class_places(y, name, like$classes) == event))
  }
  # Numbers may be shares of the class that stands for 1.
  shares <- check_values(y, name, "lie between 0 and 1 for these classes", min = 0, max = 1)
  if (numbers[event] == 1) shares else 1 - shares
}
