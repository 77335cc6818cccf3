# Tables as files and other packages deliver them.

clean_table <- function(rows = 80) {
  i <- seq_len(rows)
  x <- data.frame(count = replace(i %% 9, 4, NA), town = c("Bern", "chur", "Z\u00fcrich", NA))
  cbind(x, y = i %% 9 + 3 * (i %% 4))
}

table_fit <- function(data) gbt_fit(y ~ ., data, nrounds = 3, min_data_per_group = 1, seed = 1)

with_column <- function(name, column, data = clean_table()) {
  data[[name]] <- column
  data
}

# As training data and as new rows, in every pairing.
expect_as_clean <- function(data, clean = clean_table()) {
  expected <- model_of(table_fit(clean), clean)
  expect_setequal(expected$trees$feature, c("count", "town", NA))
  expect_same_model(model_of(expect_no_warning(table_fit(data)), clean), expected)
  expect_identical(expect_no_warning(predict(table_fit(clean), data)), expected$links)
}

test_that("tibbles and data.tables are data frames", {
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  expect_as_clean(tibble::as_tibble(clean_table()))
  table <- data.table::as.data.table(clean_table())
  expect_as_clean(table)
  fit <- gbt_fit(table[, 1:2], table$y, nrounds = 1)
  data.table::setnames(table, "count", "renamed")
  expect_identical(fit$schema$names, c("count", "town"))
})

test_that("numbers count by their values, however they are stored", {
  count <- clean_table()$count
  for (column in list(as.integer(count), I(count), matrix(count), array(count), ts(count))) {
    expect_as_clean(with_column("count", column))
  }
  skip_if_not_installed("bit64")
  expect_as_clean(with_column("count", bit64::as.integer64(count)))
  large <- with_column("count", bit64::as.integer64(count) + bit64::as.integer64(2)^60)
  expect_refusal(table_fit(large), "`count` holds 64-bit integers")
})

test_that("labelled columns count by their values, and declared codes are missing", {
  labelled <- function(values, code, ...) {
    class <- c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", typeof(values))
    structure(replace(values, is.na(values), code), labels = c(refused = code), ..., class = class)
  }
  clean <- clean_table()
  expect_as_clean(with_column("count", labelled(clean$count, NA)))
  expect_as_clean(with_column("count", labelled(clean$count, 99, na_values = 99)))
  expect_as_clean(with_column("count", labelled(clean$count, -7, na_range = c(-9, -1))))
  expect_as_clean(with_column("town", labelled(clean$town, "?", na_values = "?")))
})

test_that("a class that stores something else than its values is asked for them", {
  registerS3method("as.double", "espalier_tenths", function(x, ...) unclass(x) / 10)
  tenths <- structure(10 * clean_table()$count, class = "espalier_tenths")
  expect_as_clean(with_column("count", tenths))
})

test_that("a column in another unit than in training is refused", {
  in_unit <- function(unit) {
    units <- list(numerator = unit, denominator = "h")
    with_column("count", structure(clean_table()$count, units = units, class = "units"))
  }
  expect_as_clean(in_unit("km"))
  fit <- table_fit(in_unit("km"))
  expect_identical(predict(fit, in_unit("km")), predict(fit, clean_table()))
  expect_refusal(predict(fit, in_unit("m")), "`count` must be in km/h.* not m/h")
})

test_that("an empty label is missing, unless the column has NA too", {
  town <- clean_table()$town
  blank <- replace(town, is.na(town), "")
  expect_as_clean(with_column("town", blank))
  expect_as_clean(with_column("town", factor(blank, sorted_labels(blank))))
  both <- with_column("town", replace(town, town == "Bern", ""))
  expect_equal(predict(table_fit(both), both), predict(table_fit(clean_table()), clean_table()))
})

test_that("a row predicts the same from a file of its own, where empty columns are logical", {
  read <- function(rows) utils::read.csv(text = c("count,town,y", lines[rows]))
  lines <- rep(c("1,a,1", "2.5,,7", ",b,3", "4,b,9"), 5)
  fit <- table_fit(read(1:20))
  expect_identical(vapply(1:4, function(row) predict(fit, read(row)), 0), predict(fit, read(1:4)))
})

test_that("a column that was empty in training may hold anything later", {
  fit <- table_fit(with_column("note", NA))
  expected <- predict(table_fit(clean_table()), clean_table())
  for (note in list(NA, 1.5, "text", Sys.Date())) {
    expect_identical(predict(fit, with_column("note", note)), expected)
  }
})

test_that("a stray cell or a header read wrongly is pointed to", {
  clean <- clean_table()
  fit <- table_fit(clean)
  stray <- with_column("count", replace(clean$count, 7, "n/a"))
  expect_refusal(predict(fit, stray), "`count` must hold numbers.*\nRow 7 is \"n/a\"")
  expect_refusal(predict(fit, list2DF(list("count;town" = 1))), "`count`.\nIt has \"count;town\"")
})

test_that("numbers and dates that arrived as text, and identifiers, draw a warning", {
  i <- 1:80
  warns <- function(name, column, pattern) {
    expect_warning(table_fit(with_column(name, column)), paste0("`", name, "` ", pattern),
      class = "espalier_warning_column"
    )
  }
  comma <- paste0(i %% 3, ",5")
  numbers <- list(
    comma, factor(comma), as.character(i %% 5), c("n/a", i[-1] %% 30), sprintf("$%d,000.50", i),
    paste0(i %% 4, "%"), paste(i, "\u20ac")
  )
  for (column in numbers) warns("value", column, "holds numbers as text")
  warns("day", format(as.Date("2024-01-01") + i %% 9), "holds dates as text")
  warns("day", format(as.Date("2024-01-01") + i %% 9, "%d.%m.%Y"), "holds dates as text")
  warns("y", paste0(i %% 20, ",5"), "holds numbers as text")
  warns("person", paste0("p", i), "looks like an identifier")
  for (name in c("id", "user_id", "PassengerId", "X")) warns(name, i, "looks like an identifier")
})

test_that("labels and numbers that are meant as such draw none", {
  i <- 1:80
  meant <- list(
    dose = factor(i %% 4 / 2), zip = sprintf("%05d", i %% 12), doors = c("2", "3", "4", "5+"),
    day = i, paid = i, group_id = i %% 7, X = i / 7
  )
  expect_no_warning(table_fit(cbind(clean_table(), meant)))
})

test_that("a column that read.csv() renamed is the first that the error offers", {
  data <- list2DF(list(rooms = 1:9, "area (m2)" = 9:1))
  fit <- gbt_fit(data, 1:9, nrounds = 1)
  expect_refusal(predict(fit, data.frame(id = 1, data)), 'It has "area..m2.", "id", "rooms"')
})

test_that("the model does not depend on the locale's sort order", {
  data <- with_column("town", c("a", "B", "c", "D"))
  expected <- withr::with_collate("C", table_fit(data))
  suppressWarnings(withr::local_collate("C.UTF-8"))
  # R may lack ICU, or ICU its tables.
  try_quietly <- function(code) suppressWarnings(try(code, silent = TRUE))
  try_quietly(icuSetCollate(locale = "en_US"))
  withr::defer(try_quietly(icuSetCollate(locale = "default")))
  sorted <- try_quietly(sort(c("B", "a")))
  skip_if_not(identical(sorted, c("a", "B")), "no locale that sorts a before B")
  expect_identical(table_fit(data), expected)
})

test_that("dates and times draw the warning however they are written", {
  withr::local_locale(c(LC_TIME = "C"))
  times <- .POSIXct(1580459400 + (1:80 %% 16) * 1234567, "UTC")
  fit <- function(column) table_fit(with_column("when", column))
  dates <- c(
    "%m/%d/%y", "%d.%m.%y", "%y-%m-%d", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%e %B %Y",
    "%a, %d %b %Y %T", "%b-%y", "%Y-%m", "%m/%d/%y %I:%M %p", "%Y%m%dT%H%M%S", " %F", "%c"
  )
  for (form in dates) expect_warning(fit(format(times, form)), "`when` holds dates", info = form)
  for (form in c("%T", "%H:%M", "%I:%M %p")) {
    expect_warning(fit(format(times, form)), "`when` holds times", info = form)
  }
  labels <- list(month.abb, c("Mar A", "Mar B"), c("18-24", "25-34"), c("4-4-2", "4-3-3"), "1:2")
  for (column in labels) expect_no_warning(fit(rep_len(column, 80)))
})

test_that("labels that differ only in case or spaces draw a warning", {
  fit <- function(...) table_fit(with_column("town", rep_len(c(...), 80)))
  for (other in c("BERN", "Bern ", " bern", "Bern\u00a0")) {
    expect_warning(fit("Bern", "Chur", other), "`town` has labels that differ.*\"Bern\"")
  }
  expect_warning(fit("Z\u00fcrich", "z\u00fcrich"), class = "espalier_warning_column")
  expect_no_warning(fit("AA", "Aa", "aa"))
})

test_that("a header that was read as one name is shown", {
  expect_refusal(table_fit(utils::read.csv(text = "count;y\n1;2")), "`y`.\nIt has \"count.y\"")
})
