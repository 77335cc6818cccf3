# A worker's side of a cluster; see cluster.R.

# What this process holds for the call that it serves.
worker <- new.env(parent = emptyenv())

answer_request <- function(request) {
  start <- unclass(Sys.time())
  reply <- list(ticket = request$ticket, process = Sys.getpid())
  outcome <- tryCatch(
    withCallingHandlers(
      list(value = do.call(request$work, request$arguments, quote = TRUE)),
      warning = function(raised) {
        reply$warnings <<- c(reply$warnings, list(bare_condition(raised)))
        tryInvokeRestart("muffleWarning")
      }
    ),
    error = function(error) list(error = bare_condition(error))
  )
  if (!is.null(request$number)) worker$number <- request$number
  c(reply, outcome, mget(c("host", "number"), worker, ifnotfound = list(NULL)),
    seconds = unclass(Sys.time()) - start
  )
}

# Drops the condition's call, which may hold the data and would be sent back with it.
bare_condition <- function(condition) {
  kinds <- grep("^(espalier_|warning$|error$|condition$)", class(condition), value = TRUE)
  structure(list(message = conditionMessage(condition), call = NULL), class = kinds)
}

# By default, the workers on one of the `hosts` share its cores equally.
start_worker <- function(device, nthreads, hosts) {
  reset_worker()
  worker$host <- Sys.info()[["nodename"]]
  if (device == "auto") device <- getOption("espalier.device", "auto")
  choose_device(device, seconds_saved = 0)
  if (is.null(nthreads) && is.null(getOption("espalier.nthreads"))) {
    nthreads <- max(1, thread_count(NULL) %/% sum(hosts == worker$host))
  }
  worker$device <- device
  worker$nthreads <- nthreads
  worker$sessions <- new.env(parent = emptyenv())
  NULL
}

reset_worker <- function() {
  if (!is.null(worker$sessions)) close_sessions(worker$sessions)
  rm(list = names(worker), envir = worker)
}

# Keeps what later tasks have in common.
hold_for_tasks <- function(common) {
  worker$held <- common
  NULL
}
