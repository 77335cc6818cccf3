# Runs the tour of the core on the installed package, and prints the digests of its results.
#
#   Rscript tools/tour.R [DEVICE]
library(espalier)
source("tests/testthat/helper-tour.R")
writeLines(tour_digests(c(commandArgs(trailingOnly = TRUE), "cpu")[1]))
