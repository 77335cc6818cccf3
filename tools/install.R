# Installs this checkout, and the packages that it lacks, into .library. Run from the root.

described_packages <- function(fields) {
  entries <- unlist(strsplit(stats::na.omit(c(read.dcf("DESCRIPTION", fields))), ","))
  trimws(sub("[(].*", "", entries))
}

ensure_cran_mirror <- function() {
  if ("@CRAN@" %in% getOption("repos")) utils::chooseCRANmirror(ind = 1, local.only = TRUE)
}

install_checkout <- function(extra_packages) {
  dir.create(".library", showWarnings = FALSE)
  .libPaths(c(".library", .libPaths()))
  Sys.setenv(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))
  wanted <- c(described_packages("Imports"), extra_packages)
  lacking <- function() setdiff(wanted, .packages(all.available = TRUE))
  if (length(lacking()) > 0) {
    ensure_cran_mirror()
    utils::install.packages(lacking(), Ncpus = 2)
  }
  if (length(lacking()) > 0) {
    stop("Could not install ", toString(lacking()), ".", call. = FALSE)
  }
  if (tools::Rcmd(c("INSTALL", "--clean", ".")) != 0) {
    stop("Could not install espalier.", call. = FALSE)
  }
}
