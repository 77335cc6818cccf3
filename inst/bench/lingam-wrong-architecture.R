# Shows what a package built for another card does: an error under "cuda", and the right order from
# the CPU under "auto". Build for an architecture newer than the card's, whose PTX it cannot run:
#
#   ESPALIER_CUDA_ARCHS=100 R CMD INSTALL --preclean --library=WRONG .
#   R_LIBS=WRONG Rscript inst/bench/lingam-wrong-architecture.R

library(espalier)
sys.source(system.file("bench", "lingam-reference.R", package = "espalier"), environment())

info <- print(gpu_info())
stopifnot("there is no card" = nrow(info$cards) > 0, "the build suits it" = !gpu_available())

x <- simulate_lingam(1e5, 12)
refusal <- tryCatch(lingam_fit(x, device = "cuda"), espalier_error_gpu = identity)
stopifnot(inherits(refusal, "espalier_error_gpu"))
cat("\n\"cuda\":", conditionMessage(refusal), "\n")

# On one thread, this job is large enough for "auto" to try the card.
stopifnot(espalier:::lingam_seconds_saved(dim(x), "pwling", 1, 1) > 0)
fit <- lingam_fit(x, device = "auto", nthreads = 1)
stopifnot(fit$device == "cpu", identical(unname(fit$order), reference_order(x)))
cat("\n\"auto\": the order", fit$order, "on the", fit$device, "is that of the definition.\n")
