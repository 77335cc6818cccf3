# The sanitizers slow vector loops many times over. test-faults.R takes them through the same exits.
skip_if_sanitized <- function() {
  testthat::skip_if(grepl("libasan", Sys.getenv("LD_PRELOAD")), "it measures time")
}

# Sends Ctrl-C to each of `calls` in a new session, where `prepare()` has returned the list of
# variables that they use.
expect_interruptible <- function(device, prepare, calls) {
  skip_if_sanitized()
  testthat::skip_on_cran()
  testthat::skip_on_os("windows")
  testthat::skip_if_not_installed("callr")
  testthat::skip_if(
    device == "cuda" && Sys.getenv("ESPALIER_LARGE_TESTS") != "true",
    "it needs a card to itself: set ESPALIER_LARGE_TESTS=true"
  )
  session <- callr::r_session$new(wait_timeout = 60000)
  withr::defer(session$kill())
  environment(prepare) <- globalenv()
  session$run(function(device, prepare) {
    library(espalier)
    options(espalier.device = "cpu", espalier.nthreads = 1)
    list2env(prepare(), globalenv())
    # Starting CUDA cannot be interrupted.
    gbt_fit(mpg ~ ., datasets::mtcars, nrounds = 1, device = device)
    options(espalier.device = device)
    NULL
  }, list(device, prepare))
  # The session's CPU time, which waiting for a card also spends, is unmoved by a busy machine.
  spent <- function() sum(session$get_cpu_times()[c("user", "system")])
  for (call in calls) {
    start <- spent()
    session$call(function(call) tryCatch(eval(call), interrupt = function(i) "stopped"), list(call))
    while (spent() < start + 0.3 && session$poll_process(20) == "timeout") next
    session$interrupt()
    interrupted <- spent()
    session$poll_process(60000)
    testthat::expect_lt(spent() - interrupted, 1, label = deparse1(call))
    testthat::expect_identical(session$read()$result, "stopped", label = deparse1(call))
  }
}
