# Installs the checkout and runs its tests: all, or the files that match the first argument.
source("tools/install.R")
# The ecosystem takes long to compile, so its tests skip here. tools/test-ecosystem gets it built.
install_checkout(setdiff(
  described_packages("Suggests"), described_packages("Config/Needs/ecosystem")
))

Sys.setenv(NOT_CRAN = "true")
testthat::test_dir("tests/testthat",
  filter = c(commandArgs(trailingOnly = TRUE), ".")[1], package = "espalier",
  load_package = "installed", reporter = "check"
)
