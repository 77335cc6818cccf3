# The parts of tools/test-ecosystem that run in its R. The argument is "install", or the pattern of
# the test files to run.
source("tools/install.R")

lacking <- function(packages) setdiff(packages, .packages(all.available = TRUE))

# conda-forge's mirai is older than DESCRIPTION asks, and it lacks the others.
install_from_cran <- function(library = Sys.getenv("R_LIBS_SITE")) {
  packages <- setdiff(c("censored", "mirai", "shapviz", "vetiver"), dir(library))
  if (length(packages) > 0) {
    quick <- c("--no-docs", "--no-byte-compile", "--no-test-load")
    utils::install.packages(packages, library, quiet = TRUE, INSTALL_opts = quick)
  }
  # A failed install only warns, and conda-forge's mirai would then be tested instead.
  failed <- setdiff(packages, dir(library))
  if (length(failed) > 0) {
    stop("These did not install: ", toString(failed), call. = FALSE)
  }
}

run_tests <- function(filter, needed) {
  Sys.setenv(NOT_CRAN = "true")
  results <- testthat::test_dir("tests/testthat",
    filter = filter, package = "espalier", load_package = "installed", reporter = "check"
  )
  # A file that skips as a whole leaves no result, so the packages are checked as well.
  if (length(lacking(needed)) > 0 || any(as.data.frame(results)$skipped)) {
    stop("No test may skip here. Lacking: ", toString(lacking(needed)), call. = FALSE)
  }
}

task <- commandArgs(trailingOnly = TRUE)
if (task == "install") {
  ensure_cran_mirror()
  install_from_cran()
} else {
  run_tests(task, described_packages("Config/Needs/ecosystem"))
}
