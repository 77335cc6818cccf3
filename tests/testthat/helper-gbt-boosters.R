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
  session <- table_session(backend, task, choose_device(device, 0))
  start_boosters(session, list(task))
  function(step, pairs = matrix(1, 2, nrow(x)), rows = integer(), wide = FALSE, ...) {
    inputs <- list(step = step, pairs = pairs, rows = rows - 1L, wide = wide, ...)
    .Call(ffi_gbt_run_step, inputs, runtime(session = session))
  }
}

# Six boosters on the table of a random case. They differ in rows, columns, seed and arguments; some
# stop early, and one drops its trees. With `derive`, each fold has a table of its own.
random_set <- function(seed) {
  case <- random_case(seed)
  withr::local_seed(-seed)
  fit <- suppressWarnings(do.call(gbt_fit, c(case, device = "cpu")))
  backend <- new_backend(NULL, "cpu", 1)
  given <- check_params(fit$params)
  of_rows <- c("x", "y", "weights", "offset", "query")
  form <- c(case[intersect(names(case), of_rows)], env = emptyenv())
  dataset <- suppressWarnings(read_dataset(form, given, backend))
  folds <- as_folds(draw_folds(2L, dataset))
  derive <- one_of("none", "none", derived_kinds)
  folds <- derive_tables(dataset, folds, replace(fit$params, "derive", list(derive)), backend)
  metrics <- read_metrics(NULL, dataset$outcome)
  lapply(1:6, function(k) {
    own <- hold_out(dataset, folds[[min(1 + k %% 2, length(folds))]])
    columns <- length(own$table$bins$counts)
    own$column_mask <- sometimes(seq_len(columns) == 1 | runif(columns) < 0.7)
    changes <- check_params(c(random_growth(), random_sampling()))
    params <- replace(fit$params, names(changes), changes)
    task <- booster_task(own, params, metrics, sometimes(1L))
    c(task, if (k == 6) list(drops_trees = TRUE))
  })
}

# Trains each task to its `nrounds`, in `stages`. Returns the results, and whether the boosters ran
# `side_by_side`.
train_set <- function(tasks, device, nthreads, stages = 1) {
  backend <- new_backend(NULL, device, nthreads)
  session <- table_session(backend, tasks[[1]], choose_device(device, 0))
  side_by_side <- start_boosters(session, tasks)
  rounds <- vapply(tasks, function(task) task$params$nrounds, 0)
  rows <- lapply(tasks, function(task) seq_len(task$codes$rows))
  for (stage in seq_len(stages)) {
    more <- (rounds * stage) %/% stages - (rounds * (stage - 1)) %/% stages
    trained <- boost(session, more, scored_rows = rows)
  }
  list(trained = trained, side_by_side = side_by_side)
}
