# How calls reach a cluster's workers. A transport has:
#
# * `call(work, arguments)`, which sends one argument to each of some workers, and lists their
#   replies. A worker that is gone gives a lost_worker().
# * `finish(work, argument, seconds)`, a last call to all, which never fails. It waits at most
#   `seconds`, and says for each worker whether replies are left unread.
# * `ordered`: whether the same worker always gets the same place in `arguments`.

new_transport <- function(cluster) {
  if (inherits(cluster, "miraiCluster")) {
    return(mirai_transport(cluster))
  }
  if (anyDuplicated(unclass(cluster))) {
    abort("{.arg cluster} lists a worker more than once.")
  }
  on_socket <- vapply(cluster, inherits, NA, c("SOCKnode", "SOCK0node"))
  if (all(on_socket)) socket_transport(cluster) else plain_transport(cluster)
}

lost_worker <- function(...) {
  structure(list(how = c(...)), class = "espalier_lost_worker")
}

dead_worker <- function() {
  lost_worker("has died, or its connection is closed.")
}

# Like lapply(), with NULL for an error. One handler serves all items, since this runs for every
# depth of every tree.
try_each <- function(items, work) {
  values <- vector("list", length(items))
  i <- 0L
  while (i < length(items)) {
    tryCatch(
      while (i < length(items)) {
        i <- i + 1L
        values[i] <- list(work(items[[i]]))
      },
      error = identity
    )
  }
  values
}

# For other kinds of cluster, such as MPI's.
plain_transport <- function(cluster) {
  call <- function(work, arguments) {
    tryCatch(
      parallel::clusterApply(cluster, arguments, work),
      error = function(error) abort_cluster("{.arg cluster} failed: {conditionMessage(error)}")
    )
  }
  finish <- function(work, argument, seconds) {
    hurried <- is.finite(seconds)
    if (!hurried) try(call(work, rep(list(argument), length(cluster))), silent = TRUE)
    rep(hurried, length(cluster))
  }
  list(call = call, finish = finish, ordered = TRUE)
}

# clusterApply() would give up at the first dead node, without saying which it was, and leave the
# other nodes' replies to be taken for those of the next call, as it would after an interrupt. So
# this writes and reads the messages that ?parallel::sendData describes (from R 4.4).
socket_transport <- function(cluster) {
  tag <- basename(tempfile("espalier"))
  unread <- integer(length(cluster))
  # A node also counts as broken while a message is on its way, in case that is cut short.
  broken <- logical(length(cluster))
  post <- function(k, work, argument) {
    order <- list(fun = work, args = list(argument), return = TRUE, tag = tag)
    # A large message takes too long to keep an interrupt waiting.
    send <- if (utils::object.size(argument) < 5e7) defer_interrupt else force
    send({
      broken[k] <<- TRUE
      serialize(
        list(type = "EXEC", data = order, tag = NULL), cluster[[k]]$con,
        xdr = !inherits(cluster[[k]], "SOCK0node")
      )
      unread[k] <<- unread[k] + 1L
      broken[k] <<- FALSE
    })
  }
  collect <- function(k, deadline = Inf) {
    reply <- NULL
    while (!broken[k] && unread[k] > 0 && await_socket(cluster[[k]]$con, deadline)) {
      defer_interrupt({
        broken[k] <<- TRUE
        reply <- unserialize(cluster[[k]]$con)
        if (!is_late_reply(reply, tag)) unread[k] <<- unread[k] - 1L
        broken[k] <<- FALSE
      })
    }
    reply$value
  }
  call <- function(work, arguments) {
    nodes <- seq_along(arguments)
    try_each(nodes, function(k) post(k, work, arguments[[k]]))
    replies <- try_each(nodes, collect)
    lost <- broken[nodes] | unread[nodes] > 0
    broken[nodes] <<- lost
    if (any(lost)) replies[lost] <- list(dead_worker())
    replies
  }
  finish <- function(work, argument, seconds) {
    deadline <- unclass(Sys.time()) + seconds
    try_each(which(!broken), function(k) post(k, work, argument))
    try_each(which(!broken), function(k) collect(k, deadline))
    unread > 0
  }
  list(call = call, finish = finish, ordered = TRUE)
}

# Whether there is something to read by the `deadline`. Short waits let R answer an interrupt on
# every system.
await_socket <- function(connection, deadline) {
  while (!socketSelect(list(connection), timeout = 0.02)) {
    if (unclass(Sys.time()) > deadline) {
      return(FALSE)
    }
  }
  TRUE
}

# Passes an interrupt on only once `code` has finished; a second one goes through at once. Sockets
# do not heed suspendInterrupts().
defer_interrupt <- function(code) {
  deferred <- NULL
  withCallingHandlers(code, interrupt = function(interrupt) {
    if (is.null(deferred)) {
      deferred <<- interrupt
      tryInvokeRestart("resume")
    }
  })
  if (!is.null(deferred)) {
    withRestarts(resume = function() NULL, {
      signalCondition(deferred)
      invokeRestart("abort")
    })
  }
}

# Whether this answers an earlier call of ours, which was interrupted.
is_late_reply <- function(reply, tag) {
  is.character(reply$tag) && !identical(reply$tag, tag) && isTRUE(startsWith(reply$tag, "espalier"))
}

# A cluster's own methods know no time limit, so the calls go straight to its daemons.
mirai_transport <- function(cluster) {
  limit <- check_number(
    getOption("espalier.cluster_timeout", 600), "espalier.cluster_timeout",
    above = 0, max = 2e6
  )
  connected <- function() mirai::status(cluster)$connections
  if (connected() != length(cluster)) {
    abort_cluster(c(
      "{.arg cluster} has {length(cluster)} node{?s}, but {connected()} {?is/are} connected.",
      "Wait until all of its workers have started, or start another cluster."
    ))
  }
  version <- package_version(getNamespaceVersion("mirai"))
  limits_size <- version < "2.7.0" && Sys.info()[["sysname"]] != "Linux"
  calls <- 0
  call <- function(work, arguments, seconds = limit) {
    if (limits_size) refuse_large_messages(arguments, version)
    deadline <- unclass(Sys.time()) + seconds
    stamp <- c(deadline, calls <<- calls + 1)
    post <- function(argument) {
      do.call(mirai::mirai, list(
        once_per_stamp,
        .args = list(work = work, argument = argument, stamp = stamp),
        .timeout = ceiling(1000 * seconds), .compute = attr(cluster, "id")
      ))
    }
    replies <- vector("list", length(arguments))
    due <- seq_along(arguments)
    while (length(due) > 0) {
      tasks <- lapply(arguments[due], post)
      replies[due] <- lapply(tasks, await_mirai, seconds)
      due <- which(vapply(replies, is.null, NA))
      if (length(due) > 0 && (connected() < length(arguments) || Sys.time() > deadline)) {
        return(replace(replies, due, list(dead_worker())))
      }
    }
    replies
  }
  # mirai itself drops a reply that comes too late.
  finish <- function(work, argument, seconds) {
    call(work, rep(list(argument), connected()), seconds = min(limit, 2, seconds))
    logical(length(cluster))
  }
  list(call = call, finish = finish, ordered = FALSE)
}

# On macOS and Windows, mirai before 2.7.0 cannot send more.
refuse_large_messages <- function(arguments, version) {
  bytes <- max(0, vapply(arguments, utils::object.size, 0))
  if (bytes > 2e9) {
    abort_cluster(c(
      "A worker needs {round(bytes / 1e9, 1)} GB at once, but mirai {version} sends at most 2 GB.",
      "Install mirai 2.7.0 or later on every machine, or use {.fn parallel::makeCluster}."
    ))
  }
}

# mirai hands messages to its workers in turn, but now and then skips one, so that another gets
# two. That worker sees the same stamp twice and returns NULL, and the message is sent again.
once_per_stamp <- quote(
  if (!identical(options(espalier.stamp = stamp)[[1]], stamp)) work(argument)
)

await_mirai <- function(task, seconds) {
  reply <- mirai::call_mirai(task)$data
  timed_out <- 5L
  if (!mirai::is_error_value(reply)) {
    reply
  } else if (identical(as.vector(reply), timed_out)) {
    lost_worker(
      sprintf("has not answered for %g seconds.", seconds),
      "If it is only slow, raise the option `espalier.cluster_timeout`."
    )
  } else {
    dead_worker()
  }
}
