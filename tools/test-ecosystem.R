# The part of tools/test-ecosystem that runs in its R.
source("tools/install.R")

# conda-forge lacks shapviz, which needs no compiling.
if (!requireNamespace("shapviz", quietly = TRUE)) {
  ensure_cran_mirror()
  utils::install.packages("shapviz", lib = .Library, quiet = TRUE)
}

Sys.setenv(NOT_CRAN = "true")
results <- testthat::test_dir("tests/testthat",
  filter = "^(ecosystem|cluster$|cluster-failures)",
  package = "espalier", load_package = "installed", reporter = "check"
)
# A file that skips as a whole leaves no result, so the packages are checked as well.
lacking <- setdiff(described_packages("Config/Needs/ecosystem"), .packages(all.available = TRUE))
if (length(lacking) > 0 || any(as.data.frame(results)$skipped)) {
  stop("No test may skip here. Lacking: ", toString(lacking), call. = FALSE)
}
