skip_if_not_installed("jsonlite")

test_that("the model and the coding are written side by side", {
  path <- file.path(withr::local_tempdir(), "teeth.json")
  teeth <- transform(ToothGrowth, long = len > 20)
  fit <- gbt_fit(long ~ supp + dose, teeth, nrounds = 5)
  paths <- gbt_export(fit, path, nrounds = 3)
  expect_identical(basename(paths), c("teeth.json", "teeth.coding.json"))
  learner <- jsonlite::read_json(path)$learner
  expect_identical(learner$objective$name, "binary:logistic")
  expect_length(learner$gradient_booster$model$trees, 3)
  expect_identical(jsonlite::read_json(paths[["coding"]]), list(
    classes = list("FALSE", "TRUE"), event = "TRUE",
    features = list(
      list(name = "supp", kind = "factor", levels = list("OJ", "VC")),
      list(name = "dose", kind = "number")
    )
  ))
})

test_that("what the format cannot hold is an error, and leaves the file as it was", {
  path <- withr::local_tempfile(lines = "earlier")
  expect_unheld <- function(formula, data, pattern) {
    fit <- gbt_fit(formula, data, nrounds = 2)
    expect_refusal(gbt_export(fit, path), paste0("cannot hold .*", pattern))
  }
  expect_unheld(mpg ~ log(wt), mtcars, "log\\(wt\\)")
  expect_unheld(mpg ~ wt + offset(qsec), mtcars, "offset")
  expect_unheld(mpg ~ wt, transform(mtcars, mpg = mpg * 1e40), "leaves")
  expect_unheld(mpg ~ wt, transform(mtcars, wt = wt * 1e40), "thresholds of `wt`")
  expect_unheld(mpg ~ wt, transform(mtcars, wt = wt * 1e-50), "thresholds of `wt`")
  expect_unheld(mpg ~ time, transform(mtcars, time = .POSIXct(1.7e9 + wt)), "thresholds of `time`")
  band <- gbt_fit(mpg ~ wt, mtcars, objective = "quantile", quantile_alpha = 1:2 / 3, nrounds = 1)
  expect_refusal(gbt_export(band, path), "cannot hold the sorting")
  expect_identical(readLines(path), "earlier")
})

test_that("a column that single precision blurs draws a warning, until it is centred", {
  path <- file.path(withr::local_tempdir(), "model.json")
  x <- data.frame(longitude = -93.6 + 1:2000 / 20000, day = as.Date("2020-01-01") + 1:200)
  export <- function(x) gbt_export(gbt_fit(x, sin(1:2000 / 9), nrounds = 30), path)
  expect_warning(export(x), "`longitude`", class = "espalier_warning_single_precision")
  expect_no_warning(export(transform(x, longitude = longitude + 93.6)))
})

test_that("a bad path is an error", {
  fit <- gbt_fit(mpg ~ wt, mtcars, nrounds = 1)
  expect_refusal(gbt_export(fit, NA), "`path` must be")
  expect_refusal(gbt_export(fit, file.path(tempfile(), "model.json")), "Cannot write")
})

# The bytes of both files.
exported <- function(fit) {
  paths <- gbt_export(fit, file.path(withr::local_tempdir(), "model.json"))
  lapply(paths, function(path) readBin(path, "raw", file.size(path)))
}

parsed <- function(bytes) {
  jsonlite::fromJSON(`Encoding<-`(rawToChar(bytes), "UTF-8"), simplifyDataFrame = FALSE)
}

test_that("the model carries the labels, ordered by their signed bytes", {
  x <- data.frame(n = 1:6, f = factor(1:3, labels = c("b", "\u00e9", "ab")), g = c("y", "x"))
  cats <- parsed(exported(gbt_fit(x, 1:6, nrounds = 1))$model)$learner$gradient_booster$model$cats
  expect_equal(cats, list(
    enc = list(
      list(offsets = list(), values = list()),
      list(offsets = c(0, 1, 3, 5), values = c(98, -61, -87, 97, 98)),
      list(offsets = 0:2, values = 120:121)
    ),
    feature_segments = c(0, 0, 3, 5), sorted_idx = c(1, 2, 0, 0, 1)
  ))
})

test_that("the files are the same under any option or locale", {
  skip_if_not_installed("survival")
  x <- data.frame(mtcars["wt"], town = c("Z\u00fcrich", "Zug"))
  times <- survival::Surv(mtcars$mpg, mtcars$am)
  fits <- list(
    gbt_fit(x, mtcars$mpg, objective = "tweedie", tweedie_variance_power = 1.25, nrounds = 3),
    gbt_fit(x, times, objective = "aft", aft_loss_distribution_scale = 0.75, nrounds = 3),
    gbt_fit(x, factor(mtcars$cyl / 8), nrounds = 3)
  )
  expected <- lapply(fits, exported)
  withr::local_options(OutDec = ",", scipen = -9, digits = 1, encoding = "UTF-16LE")
  withr::local_locale(LC_CTYPE = "C")
  # Only some machines have this locale.
  suppressWarnings(Sys.setlocale("LC_NUMERIC", "de_DE"))
  withr::defer(Sys.setlocale("LC_NUMERIC", "C"))
  locale <- Sys.getlocale()
  expect_identical(lapply(fits, exported), expected)
  expect_identical(Sys.getlocale(), locale)
})

test_that("names, labels and classes are UTF-8 that xgboost can read, or are refused", {
  latin <- iconv(c("caf\u00e9", "th\u00e9\f\u0001"), "UTF-8", "latin1")
  named <- function(name, labels = latin) {
    x <- stats::setNames(data.frame(rep(labels, 5)), name)
    exported(gbt_fit(x, rep(latin, 5), nrounds = 1))
  }
  for (name in c("a</b", "a<\\/b \"\t\r\n", latin[1])) {
    files <- named(name)
    expect_identical(parsed(files$model)$learner$feature_names, enc2utf8(name))
    expect_identical(parsed(files$coding), list(
      classes = latin, event = latin[2],
      features = list(list(name = name, kind = "factor", levels = latin))
    ))
  }
  expect_length(grepRaw("\"a</b\"", named("a</b")$model, fixed = TRUE), 1)
  expect_refusal(named("a\fb"), "control character in the name \"a.fb\"")
  expect_refusal(named("town", c("a", `Encoding<-`("caf\xe9", "UTF-8"))), "a label of `town`")
  expect_warning(named("town", c("a", "caf<e9>")), "`town`", class = "espalier_warning_encoding")
})

test_that("a failure at any step leaves the old files whole, and no others", {
  folder <- withr::local_tempdir()
  path <- file.path(folder, "model.json")
  gbt_export(gbt_fit(mpg ~ wt, mtcars, nrounds = 1), path)
  state <- function() tools::md5sum(dir(folder, all.files = TRUE, full.names = TRUE, no.. = TRUE))
  before <- state()
  fit <- gbt_fit(mpg ~ hp, mtcars, nrounds = 1)
  write <- write_bytes
  withr::defer(utils::assignInNamespace("write_bytes", write, "espalier"))
  for (failing in 1:2) {
    # The second of these loses a draft, so that it is the renaming that fails.
    for (fault in list(function(path) warning("No space left"), unlink)) {
      calls <- 0
      utils::assignInNamespace("write_bytes", ns = "espalier", function(lines, path) {
        write(lines, path)
        if ((calls <<- calls + 1) == failing) fault(path)
      })
      expect_refusal(gbt_export(fit, path), "Cannot write")
      expect_identical(state(), before)
    }
  }
  unlink(names(before)[1])
  dir.create(names(before)[1])
  expect_refusal(gbt_export(fit, path), "coding.json\" is a folder")
  expect_identical(tools::md5sum(path), before[2])
})

test_that("an export goes through a link, and keeps the file's permissions", {
  skip_on_os("windows")
  paths <- file.path(withr::local_tempdir(), c("link.json", "target.json"))
  writeLines("earlier", paths[2])
  Sys.chmod(paths[2], "600")
  file.symlink(paths[2], paths[1])
  gbt_export(gbt_fit(mpg ~ wt, mtcars, nrounds = 1), paths[1])
  expect_named(jsonlite::read_json(paths[2]), c("learner", "version"))
  expect_identical(format(file.mode(paths[2])), "600")
})

test_that("100,000 columns are exported in seconds", {
  skip_on_cran()
  withr::local_seed(1)
  x <- matrix(sample.int(9, 1e6, TRUE), 10)
  fit <- gbt_fit(x, 1:10, nrounds = 300, learning_rate = 0.001, colsample_bytree = 0.001)
  expect_lt(system.time(files <- exported(fit))[["user.self"]], 4)
  expect_length(grepRaw("\"num_feature\":\"100000\"", files$model, fixed = TRUE), 1)
})
