# Where boosters train. The core's side of this is src/r/gbt_train.c.

# The `device` and `nthreads` of this process, and the connection to any `cluster`. A backend serves
# one table, which its `sessions` keep on each device that is used. All of it closes when the frame
# `env` ends.
new_backend <- function(cluster, device, nthreads, env = parent.frame()) {
  cluster <- connect_cluster(cluster, device, nthreads, env)
  if (is.null(cluster)) {
    # An unusable GPU is reported now, before any time goes into the data.
    choose_device(device, seconds_saved = 0)
  } else {
    # `device` names the workers' cards, which this machine may not have.
    device <- if (all(device == "cpu")) "cpu" else "auto"
  }
  sessions <- new.env(parent = emptyenv())
  do.call(on.exit, list(as.call(list(close_sessions, sessions)), add = TRUE), envir = env)
  list(device = device, nthreads = nthreads, cluster = cluster, sessions = sessions)
}

without_cluster <- function(backend) {
  replace(backend, "cluster", list(NULL))
}

close_sessions <- function(sessions) {
  for (session in as.list(sessions)) .Call(ffi_close_session, session, runtime(nthreads = 1))
  rm(list = names(sessions), envir = sessions)
}

# The session `name`, with the table of `task` on `card`. Only the first call sends it there.
table_session <- function(backend, task, card, name = device_name(card)) {
  sessions <- backend$sessions
  if (is.null(sessions[[name]])) {
    sessions[[name]] <- .Call(ffi_open_session, NULL, runtime(card, backend$nthreads))
  }
  table <- task[intersect(c("bins", "codes", "objective", "shard"), names(task))]
  .Call(ffi_gbt_open_table, table, runtime(session = sessions[[name]]))
  sessions[[name]]
}

# Starts a booster for each of the `tasks`, from booster_task(), in place of any that the session
# had.
start_boosters <- function(session, tasks) {
  .Call(ffi_gbt_start, tasks, runtime(session = session))
  session
}

# Adds rounds to the session's boosters. Returns, for each, all that it has trained so far.
boost <- function(session, rounds, progress = NULL) {
  rounds <- list(rounds = as.integer(rounds))
  .Call(ffi_gbt_train, rounds, runtime(progress = progress, session = session))
}

# A set of boosters on the backend's table, as a function that adds `rounds` to each. It returns the
# results of boost() as `value`, with the name of the `device`. The first call chooses that device.
# A backend holds one set at a time, so the function must not be called once another has started.
new_boosters <- function(backend, tasks) {
  session <- device <- NULL
  function(rounds, progress = NULL) {
    if (!is.null(device)) {
      return(list(value = boost(session, rounds, progress), device = device))
    }
    first <- tasks[[1]]
    trained <- on_device(
      backend$device, length(tasks) * training_seconds_saved(first, backend$nthreads),
      function(card) {
        session <<- start_boosters(table_session(backend, first, card), tasks)
        boost(session, rounds, progress)
      }
    )
    device <<- trained$device
    warn_if_imprecise(trained$value)
    trained
  }
}

# As new_boosters(). If the set does not fit in memory, one booster is held at a time, and each call
# trains it again from its first round. The results are the same.
boosters_within_memory <- function(backend, tasks) {
  together <- new_boosters(backend, tasks)
  done <- 0L
  function(rounds, progress = NULL) {
    done <<- done + rounds
    trained <- if (!is.null(together)) {
      tryCatch(together(rounds, progress), espalier_error_memory = function(error) {
        if (length(tasks) == 1) stop(error)
        together <<- NULL
      })
    }
    if (!is.null(trained)) {
      return(trained)
    }
    alone <- lapply(tasks, function(task) new_boosters(backend, list(task))(done))
    list(value = lapply(alone, function(one) one$value[[1]]), device = alone[[1]]$device)
  }
}

warn_if_imprecise <- function(results) {
  if (any(vapply(results, `[[`, NA, "imprecise"))) {
    warn(c(
      "A few rows outweigh the rest so far that the others' gradients lose precision.",
      "Look for extreme values in the outcome and in {.arg weights}."
    ), "espalier_warning_precision")
  }
}

# The scores of a dataset's rows under a fit, output by output. A GPU reads the table that training
# has put, or will want, on it.
table_scores <- function(fit, dataset, backend, rounds = fit$best_round, response = FALSE) {
  task <- c(dataset$table[c("bins", "codes")], list(
    fit = fit, objective = fit$objective, rounds = rounds, offset = dataset$outcome$offset,
    response = response
  ))
  run_prediction(task, task$codes$rows, backend$device, backend$nthreads, function(card) {
    if (card != cpu_device) table_session(backend, task, card)
  })
}

# An estimate of the seconds that a running GPU saves, for device = "auto".
training_seconds_saved <- function(task, nthreads) {
  params <- task$params
  rows <- task$codes$rows
  depth <- min(if (params$max_depth == 0) Inf else params$max_depth, log2(rows) + 1)
  # A tree with a limit on its leaves splits one node at a time.
  steps <- if (params$max_leaves > 0) min(params$max_leaves, 2^depth) else depth
  nodes <- min(if (params$max_leaves > 0) 2 * steps else Inf, 2^depth, rows / 8)
  cells <- length(task$codes$dense) + length(task$codes$entries)
  adding <- depth * (params$colsample_bytree * params$subsample * cells / 2 + 4 * rows)
  searching <- 4 * nodes * params$colsample_bytree * sum(task$bins$counts)
  nanoseconds <- trees_per_round(task$objective) * (adding + searching)
  # On tables small enough for the choice to be close, threads gain about their square root. The
  # card does the work of about 300 cores.
  on_cpu <- nanoseconds / (1e9 * sqrt(thread_count(nthreads)))
  params$nrounds * (on_cpu - nanoseconds / 3e11 - steps * 4e-5)
}
