# Holding out rows by `time`: every model is judged on rows that are later than all it trains on.
#
# A row's "start" is its time, or under groups the first time of its group. A fold tests on the rows
# that start within a period, and trains on those before it. So groups are held out whole, and equal
# times stay together.

read_time <- function(time, rows) {
  if (is.null(time)) {
    return(NULL)
  }
  if (inherits(time, "POSIXlt")) time <- as.POSIXct(time)
  if (!is.atomic(time) || length(time) != rows) {
    abort("{.arg time} must have a value for each of {rows} row{?s}, not {describe(time)}.")
  }
  if (is.character(time) || (is.factor(time) && !is.ordered(time))) {
    abort(c(
      "{.arg time} is text or a factor, whose order need not be that of time.",
      "Make it numbers, dates, date-times or an ordered factor, as with {.code as.Date()}."
    ))
  }
  values <- as.double(unclass(plain_column(time, "time", rows)))
  if (!all(is.finite(values))) {
    abort_at_row("time", "have no missing or infinite values", time, !is.finite(values))
  }
  warn_of_missing_code(time, "time")
  warn_of_misread_dates(time, "time")
  if (is.ordered(time)) warn_of_sorted_labels(levels(time))
  if (is.numeric(time)) warn_of_trailing_years(values)
  values
}

# ordered() sorts text by its spelling. Labels that differ only in their digits are then in the
# order of time, if they hold one number or start with the year.
warn_of_sorted_labels <- function(labels) {
  if (all(is_plain_number(labels)) && !is.unsorted(as.double(labels))) {
    return(warn_of_trailing_years(as.double(labels)))
  }
  alike <- length(unique(gsub("[0-9]", "0", labels, useBytes = TRUE))) == 1
  in_time <- alike && all(has_pattern("^\\D*((1[89]|2[01])\\d\\d(\\D|$)|\\d+\\D*$)", labels))
  if (!in_time && isFALSE(is.unsorted(labels))) {
    warn(c(
      "{.arg time} has its levels in alphabetical order: {quote_all(labels, width = 60)}.",
      "If that is not the order of time, make it dates or numbers, or give the levels in order."
    ), "espalier_warning_column")
  }
}

# A reader of files takes 31122024 for a number.
warn_of_trailing_years <- function(values) {
  latest <- max(values, 0)
  if (latest >= 1e7 && latest < 32e6 && all(values %% 1e4 %in% 1900:2099)) {
    warn(c(
      "{.arg time} looks like dates that end in the year, such as {format(latest)}.",
      "They are taken in their order as numbers. Convert them with {.fn as.Date}."
    ), "espalier_warning_column")
  }
}

# Rows without weight do not start a group, unless it has no others.
row_starts <- function(dataset) {
  groups <- dataset$groups
  if (is.null(groups)) {
    return(dataset$time)
  }
  sorted <- order(!rows_with_weight(dataset), dataset$time)
  dataset$time[sorted][match(groups, groups[sorted])]
}

count_starts <- function(dataset) {
  length(unique(row_starts(dataset)[rows_with_weight(dataset)]))
}

refuse_one_start <- function(dataset) {
  abort(if (is.null(dataset$groups)) {
    "{.arg time} must have at least two different values, so that later rows can be held out."
  } else {
    c(
      "All groups start at the same {.arg time}, so none is later than the rows trained on.",
      "Give {.arg time} to judge later rows, or {.arg fold_by} to judge new groups."
    )
  })
}

# Divides the last `share` of the rows into `nfold` periods, as equal as ties allow.
time_folds <- function(dataset, nfold, share) {
  starts <- row_starts(dataset)
  sorted <- sort(starts[rows_with_weight(dataset)])
  distinct <- unique(sorted)
  if (length(distinct) < 2) refuse_one_start(dataset)
  number <- seq_len(nfold)
  later_rows <- pmax(1, floor(length(sorted) * share * rev(number) / nfold + 0.5))
  places <- match(sorted[length(sorted) + 1 - later_rows], distinct)
  # Each period has a time of its own, and so have the first training rows.
  places <- pmin(cummax(pmax(places - number, 1)), length(distinct) - nfold) + number
  bounds <- c(distinct[places], Inf)
  lapply(number, function(k) {
    list(
      test = which(starts >= bounds[k] & starts < bounds[k + 1]),
      train = which(pmax(dataset$time, starts) < bounds[k])
    )
  })
}
