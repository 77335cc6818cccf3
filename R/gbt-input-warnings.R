# Warnings about columns that can be fitted as they are, but are seldom what the user meant.

# The patterns are matched against bytes, so that labels need not be valid text.
has_pattern <- function(pattern, text) {
  grepl(pattern, text, perl = TRUE, useBytes = TRUE)
}

is_plain_number <- function(text) {
  has_pattern("^\\s*[-+]?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?\\s*$", text)
}

# With any marks for decimals and thousands, a currency or a percent sign. A leading zero marks a
# code, such as a postal one.
looks_like_number <- function(text) {
  sign <- "([$%]|\\xe2\\x82\\xac|\\xc2\\xa3)?"
  digits <- "(?!0\\d)\\d+(([.,' ]|\\xc2\\xa0|\\xe2\\x80\\xaf)\\d+)*([eE][-+]?\\d+)?"
  has_pattern(paste0("^\\s*[-+]?", sign, " ?", digits, " ?", sign, "\\s*$"), text)
}

# A date as files and spreadsheets write it, with any weekday before it and any time after. Beside a
# day and a full year, any word counts as a month.
looks_like_date <- function(text) {
  day <- "(0?[1-9]|[12]\\d|3[01])"
  month <- paste0("(", paste0(month.abb, "|", month.name, collapse = "|"), "|Sept)\\.?")
  year <- "(\\d{4}|'?\\d\\d)"
  full_year <- "(1[89]|2[01])\\d\\d"
  forms <- c(
    "\\d{4}(?<a>[-/.])\\d\\d?\\k<a>\\d\\d?", "\\d\\d?(?<b>[-/.]|\\. )\\d\\d?\\k<b>\\d{4}",
    paste0(day, "(?<c>[-/])", day, "\\k<c>\\d\\d"), "[0-3]\\d\\.[01]\\d\\.\\d\\d",
    paste0("\\d\\d(?<d>[-/])(0[1-9]|1[0-2])\\k<d>", day),
    paste0(day, "(st|nd|rd|th|\\.)?[-/ ]?", month, "(,?[-/ ]?", year, ")?"),
    paste0(day, "\\.?[- ](de )?[a-z\\x80-\\xff]{3,}\\.?[- ](de )?", full_year),
    paste0(month, "[-/ ] ?", day, "(st|nd|rd|th)?,?[-/ ]", year), paste0(month, "[-/ ]?", year),
    paste0(full_year, "[-/ ]", month, "([-/ ]", day, ")?"),
    paste0(full_year, "[-/](0[1-9]|1[0-2])"),
    paste0("(0?[1-9]|1[0-2])[-/]", full_year), paste0(full_year, "\\d{4}(?=T\\d)"),
    paste0(full_year, "\\xe5\\xb9\\xb4\\d\\d?\\xe6\\x9c\\x88\\d\\d?\\xe6\\x97\\xa5")
  )
  weekday <- "((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*\\.?,? )?"
  ending <- "(,? +(at )?\\d|[T:]\\d|Z?\\s*$)"
  has_pattern(paste0("(?i)^\\s*", weekday, "(", paste(forms, collapse = "|"), ")", ending), text)
}

# A time of day or a duration.
looks_like_time <- function(text) {
  clock <- "\\d{1,3}:[0-5]\\d(:[0-5]\\d([.,]\\d+)?)?"
  has_pattern(paste0("(?i)^\\s*", clock, " ?([ap]\\.?m\\.?|Z|UTC|[-+]\\d\\d:?\\d\\d)?\\s*$"), text)
}

# Among ten labels or more, a few may be stray cells such as "n/a".
nearly_all <- function(found) {
  length(found) > 1 && mean(found) >= if (length(found) < 10) 1 else 0.8
}

# "numbers", "dates" or "times" if that is what the labels are, and otherwise NULL. A factor of
# plain numbers was made on purpose, since no reader of files leaves those as labels.
text_content <- function(labels, is_text) {
  labels <- labels[seq(1, length(labels), length.out = min(length(labels), 200))]
  if (nearly_all(looks_like_date(labels))) {
    if (is_text) "dates"
  } else if (nearly_all(looks_like_time(labels))) {
    if (is_text) "times"
  } else if (nearly_all(looks_like_number(labels))) {
    if (is_text || !all(is_plain_number(labels))) "numbers"
  }
}

# With fewer rows, an ordinary column may have a different label in every row.
min_rows_for_identifier <- 20

warn_of_odd_columns <- function(columns, schema, rows) {
  for (j in which(schema$kinds == "factor" & lengths(schema$levels) > 1)) {
    labels <- schema$levels[[j]]
    content <- text_content(labels, is.character(columns[[j]]))
    if (!is.null(content)) {
      warn_of_text_values(schema$names[j], content, labels)
    } else if (rows >= min_rows_for_identifier && length(labels) > 0.9 * rows) {
      warn_of_identifier(schema$names[j])
    } else {
      # In short codes, such as the genotypes AA and Aa, case has a meaning.
      warn_of_spellings(labels, schema$names[j], longest_code = 2)
    }
  }
  for (j in which(schema$kinds %in% c("date", "time"))) {
    warn_of_misread_dates(columns[[j]], schema$names[j])
  }
  numbers <- which(schema$kinds == "number")
  warn_of_keys(schema$names[numbers], function(k) columns[[numbers[k]]], rows)
}

# Distinct whole numbers count as an identifier only if the column is also named like one.
# `column(j)` gives the values of `names[j]`.
warn_of_keys <- function(names, column, rows) {
  # X and ...1 are what readers of files call a column of row names.
  named_as_key <- has_pattern("((^|[ _.])(id|Id|ID)|[a-z](Id|ID)|^X|^\\.\\.\\.1)$", names)
  for (j in which(named_as_key)) {
    if (rows >= min_rows_for_identifier && are_keys(column(j))) warn_of_identifier(names[j])
  }
}

# The same for shards. Values that repeat from one worker to another are looked for among the
# smallest of each, which bounds the caller's memory.
warn_of_shard_keys <- function(cluster, schema) {
  numbers <- which(schema$kinds == "number")
  column <- function(k) unlist(call_shards(cluster, "smallest_shard_keys", numbers[k]))
  warn_of_keys(schema$names[numbers], column, cluster$layout$weighted_rows)
}

# On a worker. NA unless column `j` holds distinct whole numbers.
smallest_shard_keys <- function(j) {
  x <- worker$input$x
  values <- plain_column(x[[j]], names(x)[j], nrow(x))
  if (are_keys(values)) utils::head(sort(as.vector(values)), 2^14) else NA
}

are_keys <- function(values) {
  isTRUE(all(values == trunc(values))) && !anyDuplicated(values)
}

# An outcome of up to ten classes may be written as digits on purpose. More suggest misread numbers.
warn_of_numeric_classes <- function(labels, name) {
  if (length(labels) > 10 && identical(text_content(labels, is_text = TRUE), "numbers")) {
    warn_of_text_values(name, "numbers", labels)
  }
}

warn_of_text_values <- function(name, content, labels) {
  warn(c(
    paste(
      "Column {.var {name}} holds {content} as text, such as",
      "{describe(labels[which.min(is_plain_number(labels))])}, which are taken as unordered labels."
    ),
    "Convert it to {content}, or to a factor with plain labels if that is what they are."
  ), "espalier_warning_column")
}

warn_of_identifier <- function(name) {
  warn(c(
    "Column {.var {name}} looks like an identifier: nearly every row has a value of its own.",
    "It says nothing about new rows, so leave it out."
  ), "espalier_warning_column")
}
