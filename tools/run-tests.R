# Runs the tests of the installed package: all, or the files that match the first argument.
Sys.setenv(NOT_CRAN = "true")
testthat::test_dir("tests/testthat",
  filter = c(commandArgs(trailingOnly = TRUE), ".")[1], package = "espalier",
  load_package = "installed", reporter = "check"
)
