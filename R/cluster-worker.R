# A worker's side of a team; see cluster.R.

# What this process holds for the call that it serves.
worker <- new.env(parent = emptyenv())

answer_order <- function(order) {
  start <- unclass(Sys.time())
  reply <- list(ticket = order$ticket, process = Sys.getpid())
  outcome <- tryCatch(
    withCallingHandlers(
      list(value = do.call(order$work, order$arguments, quote = TRUE)),
      warning = function(raised) {
        reply$warnings <<- c(reply$warnings, list(bare_condition(raised)))
        tryInvokeRestart("muffleWarning")
      }
    ),
    error = function(error) list(error = bare_condition(error))
  )
  if (!is.null(order$number)) worker$number <- order$number
  c(reply, outcome, mget(c("host", "number"), worker, ifnotfound = list(NULL)),
    seconds = unclass(Sys.time()) - start
  )
}

# A condition's call may hold the data.
bare_condition <- function(condition) {
  kinds <- grep("^(espalier_|warning$|error$|condition$)", class(condition), value = TRUE)
  structure(list(message = conditionMessage(condition), call = NULL), class = kinds)
}

# Unless told otherwise, the workers on one of the `hosts` share its cores.
join_team <- function(device, nthreads, hosts) {
  leave_team()
  worker$host <- Sys.info()[["nodename"]]
  if (device == "auto") device <- getOption("espalier.device", "auto")
  choose_device(device, seconds_saved = 0)
  if (is.null(nthreads) && is.null(getOption("espalier.nthreads"))) {
    nthreads <- max(1, thread_count(NULL) %/% sum(hosts == worker$host))
  }
  worker$device <- device
  worker$nthreads <- nthreads
  NULL
}

leave_team <- function() {
  if (!is.null(worker$close)) worker$close()
  rm(list = names(worker), envir = worker)
}

# Keeps what later tasks have in common.
hold_for_tasks <- function(common) {
  worker$held <- common
  NULL
}
