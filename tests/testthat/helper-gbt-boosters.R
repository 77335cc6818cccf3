# Boosters driven by hand, below gbt_fit().

# The dataset and the arguments that gbt_fit() would make of these.
booster_case <- function(x, y, ...) {
  params <- suppressWarnings(gbt_fit(x, y, ..., nrounds = 1, seed = 1, device = "cpu"))$params
  outcome <- read_outcome(y, "y", NROW(y), params$objective)
  table <- suppressWarnings(gbt_data(x, max_bin = params$max_bin))$input$binned
  list(
    dataset = list(table = table, outcome = outcome, eval_set = list(outcome = outcome)),
    params = params
  )
}

# A function that runs one step of growth on `device`; see src/r/gbt_steps.c. `...` are arguments of
# gbt_fit().
step_runner <- function(x, device, ..., nthreads = 2, env = parent.frame()) {
  case <- booster_case(x, as.double(seq_len(nrow(x))), ...)
  task <- booster_task(case$dataset, case$params)
  backend <- new_backend(NULL, device, nthreads, env)
  session <- start_boosters(table_session(backend, task, choose_device(device, 0)), list(task))
  function(step, pairs = matrix(1, 2, nrow(x)), rows = integer(), wide = FALSE, ...) {
    inputs <- list(step = step, pairs = pairs, rows = rows - 1L, wide = wide, ...)
    .Call(ffi_gbt_run_step, inputs, runtime(session = session))
  }
}
