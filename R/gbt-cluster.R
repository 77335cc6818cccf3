# Training on rows that lie on a team's workers. src/gbt/cluster/protocol.h describes the exchange.
#
# A worker's `shard` is list(codes, y, weights, offset, watched), the last being the weights under
# which its rows are measured. `team$place` has the `rows` of each worker, and of all together the
# number of `weighted_rows` and the `heaviest` weight.

refuse_undivided_loss <- function(objective) {
  if (loss_of(objective)$together != "none") {
    abort(c(
      paste(
        if (objective$name == "user") "An R function" else "{.val {objective$name}}",
        "as {.arg objective} needs its rows together, so it cannot train on a {.arg cluster}."
      ),
      "Fit it on one machine. {.fn gbt_cv} can still spread its folds."
    ))
  }
}

# Whether a metric is a mean over the rows, which workers can measure.
is_additive <- function(metric) {
  metric$kind %in% c("deviance", "rmse", "mae", "logloss", "error")
}

# Like the core's training of a `task`, with the `device` that on_device() would add. If a worker
# fails after the first round, this returns the rounds so far and sets `team$failure`.
train_on_team <- function(team, task, init, settings) {
  if (is.null(team$place)) task <- deal_rows(team, task)
  if (is.null(team$traffic)) open_shards(team, task)
  team$last_round <- task$first_round + task$params$nrounds
  task$shard <- c(whole_of(team$place), first_row = 0L, exchange = new_exchange(team))
  trained <- unless_lost(team, .Call(ffi_gbt_train, task, settings))
  if (!is.null(team$failure) && length(trained$forest$size) == 0) {
    model <- if (!is.null(init)) structure(init, class = "espalier_gbt")
    abort_with_model(team$failure, model, task$params$nrounds)
  }
  list(value = trained, device = "cluster")
}

whole_of <- function(place) {
  list(rows = sum(place$rows), weighted_rows = place$weighted_rows, heaviest = place$heaviest)
}

slice_codes <- function(binned, first_row, rows) {
  task <- list(bins = binned$bins, codes = binned$codes, first_row = first_row, rows = rows)
  .Call(ffi_gbt_slice_codes, task, runtime())
}

# Sends each worker an equal run of the task's rows. Returns the task without them.
deal_rows <- function(team, task) {
  all_rows <- task$codes$rows
  ends <- as.integer(floor(as.double(all_rows) * (0:team$size) / team$size))
  # A metric that ranks the rows is measured here, as if on a separate table.
  if (is.null(task$watch$codes) && !all(vapply(task$watch$metrics, is_additive, NA))) {
    task$watch$codes <- task$codes
  }
  watched_there <- !is.null(task$watch) && is.null(task$watch$codes)
  offset <- if (!is.null(task$offset)) matrix(task$offset, all_rows)
  shard_of <- function(first_row, count) {
    rows <- first_row + seq_len(count)
    list(
      codes = slice_codes(task, first_row, count), y = take_rows(task$y, rows),
      weights = task$weights[rows], offset = take_rows(offset, rows),
      watched = if (watched_there) task$watch$weights[rows]
    )
  }
  deal(team, "keep_shard", Map(function(...) list(shard_of(...)), ends[-length(ends)], diff(ends)))
  team$place <- c(list(rows = diff(ends)), weigh_rows(task$weights, all_rows))
  with_shard(task, shard_of(0L, 0L))
}

weigh_rows <- function(weights, rows) {
  if (is.null(weights)) {
    return(list(weighted_rows = rows, heaviest = 1))
  }
  list(weighted_rows = sum(weights > 0), heaviest = max(weights))
}

# A task for the rows of a `shard`. Separate watched rows stay as they are.
with_shard <- function(task, shard) {
  fields <- c("codes", "y", "weights", "offset")
  task[fields] <- shard[fields]
  if (!is.null(task$watch) && is.null(task$watch$codes)) {
    task$watch[c("y", "weights", "offset")] <- shard[c("y", "watched", "offset")]
  }
  task
}

open_shards <- function(team, task) {
  common <- task[c("params", "bins", "constraints", "objective", "first_round")]
  if (is.null(task$watch$codes)) common$watch <- task$watch
  ask_team(team, "open_shard", common, team$place)
  team$traffic <- c(exchanges = 0, bytes = 0, computing = 0, exchange = 0)
  team$opened <- unclass(Sys.time())
}

# The function by which the core reaches the workers.
new_exchange <- function(team) {
  function(message) {
    start <- unclass(Sys.time())
    answers <- tryCatch(ask_team(team, "serve_shard", message), espalier_error_cluster = identity)
    if (inherits(answers, "error")) {
      team$failure <- answers
      return(NULL)
    }
    team$devices <- vapply(answers, `[[`, "", "device")
    replies <- lapply(answers[team$place$rows > 0], `[[`, "reply")
    computing <- max(team$seconds)
    team$traffic <- team$traffic + c(
      1, team$size * as.double(length(message)) + sum(as.double(lengths(replies))),
      computing, unclass(Sys.time()) - start - computing
    )
    replies
  }
}

# NULL if the core gave up because a worker failed.
unless_lost <- function(team, result) {
  tryCatch(result, espalier_error_internal = function(error) if (is.null(team$failure)) stop(error))
}

# `rounds` are those that are left to add to the `model`, which may be NULL.
abort_with_model <- function(failure, model, rounds) {
  if (!is.null(model)) {
    failure$message <- paste0(failure$message, "\n", sprintf(
      "The error's `model` holds %s. To finish, give it as `init_model` and `nrounds = %d`.",
      count_of(rounds_held(model), "round"), rounds
    ))
  }
  failure[c("model", "nrounds")] <- list(model, rounds)
  stop(failure)
}

# Adds what a fit tells of its team, or raises the failure that cut it short.
close_fit <- function(fit, team) {
  if (is.null(team)) {
    return(fit)
  }
  traffic <- team$traffic
  seconds <- traffic[c("computing", "exchange")]
  fit$rows <- sum(team$place$rows)
  fit$cluster <- list(
    workers = new_frame(list(rows = team$place$rows, device = team$devices), team$size),
    exchanges = traffic[["exchanges"]], bytes = traffic[["bytes"]],
    seconds = c(seconds, caller = unclass(Sys.time()) - team$opened - sum(seconds))
  )
  if (!is.null(team$failure)) {
    abort_with_model(team$failure, fit, team$last_round - fit$best_round)
  }
  advise_on_stalls(team, traffic[["exchanges"]], seconds[["exchange"]])
  fit
}
