#' @section Where to start:
#' [gbt_fit()] fits boosted trees, and [lingam_fit()] finds a causal graph. The vignettes
#' `"espalier"`, `"gpu"` and `"causal"` work through real data, and [espalier_arguments] translates
#' from other packages.
#'
#' @section Devices and threads:
#' Every fitting function and `predict()` take `device` and `nthreads`. Neither changes a result.
#'
#' * `device = "auto"` uses the GPU where one works and the job is big enough to gain, counting the
#'   first start of CUDA. Otherwise, or if the job does not fit on the card, it uses the CPU.
#' * `"cpu"`, `"cuda"` and `"cuda:1"` (the second card) do as asked. An unusable GPU is an error
#'   that says what is lacking.
#' * `nthreads = NULL` uses every core, or as many as the environment variables `OMP_NUM_THREADS`
#'   and `OMP_THREAD_LIMIT` allow. In a forked process, as in [parallel::mclapply()], it uses one.
#'
#' The options `espalier.device` and `espalier.nthreads` change these defaults.
#'
#' @section Progress:
#' In an interactive session, a call that lasts more than a few seconds shows a progress bar. Set
#' the option `espalier.progress` to `TRUE` or `FALSE` to decide otherwise. Knitted documents never
#' show one.
#'
#' @section Conditions:
#' Errors have class `espalier_error` and warnings `espalier_warning`. A failure of the GPU also has
#' class `espalier_error_gpu`, and with it `espalier_error_gpu_memory` if the job is too large for
#' the card, or `espalier_error_gpu_lost` if CUDA cannot work again until R restarts. A call that
#' fails or is interrupted gives back all its memory, on the host and on the card.
#'
#' @keywords internal
#' @useDynLib espalier, .registration = TRUE
"_PACKAGE"
