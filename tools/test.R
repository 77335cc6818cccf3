# Installs the checkout and runs its tests: all, or the files that match the first argument.
source("tools/install.R")
install_checkout(described_packages("Suggests"))

Sys.setenv(NOT_CRAN = "true")
testthat::test_dir("tests/testthat",
  filter = c(commandArgs(trailingOnly = TRUE), ".")[1], package = "espalier",
  load_package = "installed", reporter = "check"
)
