# How calls reach a cluster's workers. A transport has:
#
# * `call(work, arguments)`, which sends one argument to each of some workers, and lists their
#   replies. A worker that is gone gives a lost_worker().
# * `finish(work, argument)`, a last call to all, which never fails and leaves no reply unread.
# * `ordered`: whether the same worker always gets the same place in `arguments`.

new_transport <- function(cluster) {
  if (inherits(cluster, "miraiCluster")) mirai_transport(cluster) else socket_transport(cluster)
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

# clusterApply() would give up at the first dead node, without saying which it was, and leave the
# other nodes' replies to be taken for those of the next call. So this sends and receives itself.
socket_transport <- function(cluster) {
  if (anyDuplicated(unclass(cluster))) {
    abort("{.arg cluster} lists a worker more than once.")
  }
  send <- utils::getFromNamespace("sendCall", "parallel")
  receive <- utils::getFromNamespace("recvResult", "parallel")
  # A node also counts as "broken" while a message is sent to it, in case that is cut short.
  states <- rep("idle", length(cluster))
  post <- function(k, work, argument) {
    states[k] <<- "broken"
    send(cluster[[k]], work, list(argument))
    states[k] <<- "busy"
  }
  collect <- function(k) {
    if (states[k] != "busy") {
      return(NULL)
    }
    reply <- receive(cluster[[k]])
    states[k] <<- "idle"
    reply
  }
  call <- function(work, arguments, nodes = seq_along(arguments)) {
    try_each(seq_along(nodes), function(i) post(nodes[i], work, arguments[[i]]))
    replies <- try_each(nodes, collect)
    lost <- states[nodes] != "idle"
    states[nodes[lost]] <<- "broken"
    if (any(lost)) replies[lost] <- list(dead_worker())
    replies
  }
  finish <- function(work, argument) {
    try_each(which(states == "busy"), collect)
    idle <- which(states == "idle")
    call(work, rep(list(argument), length(idle)), idle)
  }
  list(call = call, finish = finish, ordered = TRUE)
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
  calls <- 0
  call <- function(work, arguments, seconds = limit) {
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
  finish <- function(work, argument) {
    call(work, rep(list(argument), connected()), seconds = min(limit, 2))
  }
  list(call = call, finish = finish, ordered = FALSE)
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
