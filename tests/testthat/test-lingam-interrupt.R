test_on_devices("an interrupt stops long calls within a second", function(device) {
  skip_on_cran()
  skip_on_os("windows")
  skip_if_not_installed("callr")
  skip_if(
    device == "cuda" && Sys.getenv("ESPALIER_LARGE_TESTS") != "true",
    "it needs a card to itself: set ESPALIER_LARGE_TESTS=true"
  )
  session <- callr::r_session$new()
  withr::defer(session$kill())
  session$run(function(device) {
    library(espalier)
    options(espalier.device = "cpu", espalier.nthreads = 1)
    x <- matrix(stats::runif(4e6), 4e3)
    fit <- lingam_fit(matrix(x[1:2.5e6], 5e5), edges = "ols")
    series <- lingam_var_fit(x[, 1:10], lags = 30, edges = "ols")
    # Starting CUDA cannot be interrupted.
    lingam_fit(x[1:9, 1:2], device = device)
    options(espalier.device = device)
    list2env(list(x = x, fit = fit, series = series), globalenv())
    NULL
  }, list(device))
  calls <- expression(
    lingam_fit(x),
    lingam_fit(x[, 1:100], measure = "kernel"),
    lingam_var_fit(x[, 1:800], lags = 2),
    lingam_bootstrap(fit, times = 1e4),
    lingam_bootstrap(series, times = 1e4),
    lingam_independence(fit),
    predict(series, n_ahead = 1e6)
  )
  # The session's CPU time, which waiting for a card also spends, is unmoved by a busy machine.
  spent <- function() sum(session$get_cpu_times()[c("user", "system")])
  for (call in calls) {
    start <- spent()
    session$call(function(call) tryCatch(eval(call), interrupt = function(i) "stopped"), list(call))
    while (spent() < start + 0.3 && session$poll_process(20) == "timeout") next
    session$interrupt()
    interrupted <- spent()
    session$poll_process(60000)
    expect_lt(spent() - interrupted, 1, label = deparse(call))
    expect_identical(session$read()$result, "stopped", label = deparse(call))
  }
})
