# Sets of boosters, which the core runs side by side where that is quicker; see src/gbt/trainer.h.

# Starts a booster for each of the `tasks`, from booster_task(), in place of any that the session
# had. Returns whether they run side by side.
start_boosters <- function(session, tasks) {
  .Call(ffi_gbt_start, tasks, runtime(session = session))
}

# Adds to each of the session's boosters its number of `rounds`. Returns, for each, all that it has
# trained so far; see src/r/gbt_trained.h.
boost <- function(session, rounds, progress = NULL, with_forest = TRUE, scored_rows = NULL) {
  if (is.null(scored_rows)) scored_rows <- vector("list", length(rounds))
  wanted <- list(rounds = as.integer(rounds), with_forest = with_forest, scored_rows = scored_rows)
  .Call(ffi_gbt_train, wanted, runtime(progress = progress, session = session))
}

# A set of boosters, as a function that takes the arguments of boost() and returns its results, each
# with the name of the `device`. The first call chooses that device. A backend holds one set at a
# time, so the function must not be called once another has started.
new_boosters <- function(backend, tasks) {
  session <- device <- NULL
  function(rounds, ...) {
    rounds <- rep_len(rounds, length(tasks))
    trained <- if (is.null(device)) {
      first <- on_device(
        backend$device, training_seconds_saved(tasks, backend$nthreads),
        function(card) {
          session <<- table_session(backend, tasks[[1]], card)
          start_boosters(session, tasks)
          boost(session, rounds, ...)
        }
      )
      device <<- first$device
      warn_if_imprecise(first$value)
      first$value
    } else {
      boost(session, rounds, ...)
    }
    lapply(trained, c, device = device)
  }
}

# As new_boosters(). If the set turns out not to fit in memory, one booster is held at a time, and
# each call trains it again from its first round. The results are the same.
boosters_within_memory <- function(backend, tasks) {
  together <- new_boosters(backend, tasks)
  done <- integer(length(tasks))
  function(rounds, progress = NULL, with_forest = TRUE, scored_rows = NULL) {
    done <<- done + rounds
    trained <- if (!is.null(together)) {
      tryCatch(
        together(rounds, progress, with_forest, scored_rows),
        espalier_error_memory = function(error) {
          if (length(tasks) == 1) stop(error)
          together <<- NULL
        }
      )
    }
    if (!is.null(trained)) {
      return(trained)
    }
    lapply(seq_along(tasks), function(k) {
      new_boosters(backend, tasks[k])(done[k], NULL, with_forest, scored_rows[k])[[1]]
    })
  }
}

# What the scores, weights and outcomes of a set may take in one process.
set_bytes <- 5e8

# Divides `count` items, each of so many `boosters`, into the sets that wait for each other.
plan_sets <- function(count, dataset, backend, boosters = 1) {
  bytes <- as.double(dataset$table$codes$rows) * (8 * dataset$outcome$objective$outputs + 32)
  room <- max(1, backend$cluster$size) * max(1, set_bytes %/% bytes)
  unname(split(seq_len(count), (seq_len(count) - 1) %/% max(1, room %/% boosters)))
}

warn_if_imprecise <- function(results) {
  if (any(vapply(results, `[[`, NA, "imprecise"))) {
    warn(c(
      "A few rows outweigh the rest so far that the others' gradients lose precision.",
      "Look for extreme values in the outcome and in {.arg weights}."
    ), "espalier_warning_precision")
  }
}

# An estimate of the seconds that a running GPU saves on a set, for device = "auto".
training_seconds_saved <- function(tasks, nthreads) {
  costs <- vapply(tasks, training_cost, c(seconds = 0, steps = 0, doubles = 0))
  seconds <- costs["seconds", ]
  threads <- thread_count(nthreads)
  # On tables small enough for the choice to be close, threads that share a booster gain about their
  # square root.
  on_cpu <- sum(seconds) / max(sqrt(threads), min(threads, length(tasks)))
  # The whole card does the work of about 300 cores, and each of its hundred blocks that of one.
  # About five boosters can wait for their steps together.
  in_turns <- sum(seconds / 300 + costs["steps", ] * 3.5e-5 / overlapping(tasks))
  in_blocks <- seconds + costs["steps", ] * 2e-5
  on_card <- min(in_turns, if (suits_blocks(tasks[[1]])) max(in_blocks, sum(in_blocks) / 100))
  gpu_saving(on_cpu - on_card, busy = sum(seconds) / 300, doubles = sum(costs["doubles", ]))
}

overlapping <- function(tasks) {
  params <- tasks[[1]]$params
  needs_host <- is_dart(params) || params$num_parallel_tree > 1 || params$max_leaves > 0
  if (needs_host || length(tasks) > 32) 1 else min(length(tasks), 5)
}

# Whether a card can run such boosters in a block each.
suits_blocks <- function(task) {
  all(
    !loss_of(task$objective)$joint, !is_dart(task$params), task$params$num_parallel_tree == 1,
    is.null(task$codes$entries), is.null(task$linear), is.null(task$vector_leaves)
  )
}

# The `seconds` that one core takes, the `steps` of growth that wait for each other, and a card's
# operations on `doubles`.
training_cost <- function(task) {
  params <- task$params
  rows <- task$codes$rows
  depth <- min(if (params$max_depth == 0) Inf else params$max_depth, log2(rows) + 1)
  leaves <- min(if (params$max_leaves > 0) params$max_leaves else Inf, 2^depth)
  steps <- if (params$max_leaves > 0) 2 * log2(leaves) else depth
  nodes <- min(2 * leaves, 2^depth, rows / 8)
  cells <- length(task$codes$dense) + length(task$codes$entries)
  adding <- depth * (params$colsample_bytree * params$subsample * cells / 2 + 4 * rows)
  if (!is.null(task$linear)) adding <- adding + 40 * rows
  searching <- 4 * nodes * params$colsample_bytree * sum(task$bins$counts)
  doubles <- 60 * rows + 1500 * nodes * params$colsample_bytree * length(task$bins$counts)
  trees <- round_in_trees(params, task$objective)
  draws <- params$nrounds * as.double(params$num_parallel_tree)
  draws * c(trees * (adding + searching) / 1e9, steps, trees * doubles)
}
