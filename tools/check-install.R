# Installs the package into an empty library outside the checkout, as a user would, and runs the
# examples of the README and of the help pages there. That shows any use of a package that is not
# imported, which the tests miss if testthat brings it along.
#
#   Rscript tools/check-install.R [git]

source("tools/install.R")

install_tarball <- function(checkout) {
  stopifnot(tools::Rcmd(c("build", "--no-build-vignettes", shQuote(checkout))) == 0)
  utils::install.packages("cli", quiet = TRUE)
  utils::install.packages(Sys.glob("espalier_*.tar.gz"), repos = NULL, type = "source")
}

# All R code but the lines that install or need a card.
readme_code <- function(checkout) {
  lines <- readLines(file.path(checkout, "README.md"))
  fences <- startsWith(lines, "```")
  in_r_block <- c("", lines[fences])[cumsum(fences) + 1] == "```r" & !fences
  grep("install.packages|device = \"cuda\"", lines[in_r_block], value = TRUE, invert = TRUE)
}

checkout <- normalizePath(".")
# remotes is loaded while its library is still in reach.
install_git <- if (identical(commandArgs(TRUE), "git")) remotes::install_git
ensure_cran_mirror()

setwd(tempdir())
dir.create("library")
.libPaths("library", include.site = FALSE)
Sys.setenv(R_LIBS = .libPaths()[1])
if (is.null(install_git)) install_tarball(checkout) else install_git(paste0("file://", checkout))

code <- readme_code(checkout)
stopifnot(setequal(dir("library"), c("cli", "espalier")), length(code) > 0)
topics <- unique(readRDS(system.file("help", "aliases.rds", package = "espalier")))
printed <- utils::capture.output({
  source(exprs = str2expression(code), print.eval = TRUE)
  for (topic in topics) {
    # A page without examples draws a warning.
    suppressWarnings(utils::example(topic, "espalier", character.only = TRUE, local = TRUE))
  }
})
cat("The README and", length(topics), "help pages ran, and printed", length(printed), "lines.\n")
