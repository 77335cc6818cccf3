# A team is a cluster while one call uses it. Its workers keep what they are sent until that call
# ends, and answer orders: the name of a function of this package, and its arguments.
#
# mirai hands each message to its next worker, whichever that is. So a worker has no fixed number:
# it takes that of the last part that it was dealt, and signs every reply with it.

# The team for the frame `env`, or NULL without a cluster. `device` may have one for each worker.
local_team <- function(cluster, device, nthreads, env = parent.frame()) {
  if (is.null(cluster)) {
    return(NULL)
  }
  if (!inherits(cluster, "cluster") || length(cluster) == 0) {
    abort(paste(
      "{.arg cluster} must come from {.fn mirai::make_cluster} or {.fn parallel::makeCluster},",
      "not {describe(cluster)}."
    ))
  }
  size <- length(cluster)
  if (!length(device) %in% c(1, size)) {
    abort("{.arg device} must be one device, or one for each of {size} worker{?s}.")
  }
  devices <- rep_len(lapply(device, check_device), size)
  check_threads(nthreads)
  team <- list2env(list(
    link = link_cluster(cluster), size = size, ticket = unclass(Sys.time()),
    relay = utils::removeSource(relay)
  ))
  hosts <- greet(team)
  do.call(on.exit, list(as.call(list(dismiss, team)), add = TRUE), envir = env)
  deal(team, "join_team", lapply(devices, function(device) list(device, nthreads, hosts)))
  team
}

# The device for what the caller computes itself, which cannot count on a team's cards. An unusable
# GPU is reported here, before any time goes into the data.
own_device <- function(team, device) {
  if (!is.null(team)) {
    return(if (all(device == "cpu")) "cpu" else "auto")
  }
  choose_device(device, seconds_saved = 0)
  device
}

# Runs without the package, which may be missing or different. Returns the workers' hosts.
greet <- function(team) {
  introduce <- function(ticket) {
    found <- requireNamespace("espalier", quietly = TRUE)
    list(
      ticket = ticket, host = Sys.info()[["nodename"]], process = Sys.getpid(),
      version = if (found) unname(getNamespaceVersion("espalier")), endian = .Platform$endian,
      prompt = "no-delay" %in% getOption("socketOptions")
    )
  }
  environment(introduce) <- baseenv()
  replies <- send_out(team, introduce, rep(list(team$ticket), team$size))
  for (reply in replies) {
    if (!identical(reply$version, espalier_version())) {
      abort_cluster(c(
        "The worker with {describe_process(reply)} has {describe_version(reply$version)}.",
        "Install {espalier_version()}, as here, on every machine, and start the cluster again."
      ))
    }
    if (reply$endian != .Platform$endian) {
      abort_cluster("The worker with {describe_process(reply)} has another byte order.")
    }
  }
  team$may_stall <- team$link$ordered && !all(vapply(replies, `[[`, NA, "prompt"))
  vapply(replies, `[[`, "", "host")
}

# TCP holds back the end of a message for up to 40 ms, unless the socket was opened not to.
advise_on_stalls <- function(team, exchanges, seconds) {
  if (team$may_stall && seconds > max(5, 0.005 * exchanges)) {
    message(sprintf(
      "Messages took %.0f seconds. See ?espalier_cluster for quicker sockets.", seconds
    ))
  }
}

abort_cluster <- function(message, env = parent.frame()) {
  abort(message, "espalier_error_cluster", env)
}

describe_process <- function(reply) {
  sprintf("process %d on %s", reply$process, reply$host)
}

describe_version <- function(version) {
  if (is.null(version)) "no espalier" else paste("espalier", version)
}

describe_worker <- function(team, number, known) {
  if (!known) {
    return("A worker")
  }
  paste0("Worker ", number, if (!is.null(team$members)) sprintf(" (%s)", team$members[number]))
}

# Calls `work` on as many workers as there are `arguments`. Returns their replies, which must bear
# the team's ticket. `by_number` says that all were asked, and have numbers.
send_out <- function(team, work, arguments, by_number = FALSE) {
  replies <- team$link$call(work, arguments)
  failed <- vapply(replies, inherits, NA, "espalier_lost_worker")
  answered <- replies[!failed]
  is_ours <- function(reply) is.list(reply) && identical(reply$ticket, team$ticket)
  if (!all(vapply(answered, is_ours, NA))) {
    abort_cluster(c(
      "{.arg cluster} still holds replies to an earlier call, which was cut short.",
      "Stop it, and start another."
    ))
  }
  numbers <- if (by_number) unlist(lapply(answered, `[[`, "number")) else which(!failed)
  places <- match(seq_along(replies), numbers)
  if (anyNA(places)) {
    how <- c(replies[failed], list(dead_worker()))[[1]]$how
    abort_cluster(c(
      "{describe_worker(team, which(is.na(places))[1], by_number || team$link$ordered)} {how[1]}",
      if (length(how) > 1) "{how[2]}"
    ))
  }
  replies[places]
}

# It travels with every order, so a team keeps a copy without source or byte code.
relay <- function(order) answer_order(order)

# Gives the workers their `orders`, and passes on new warnings and the first error.
give_orders <- function(team, orders, by_number = FALSE) {
  team$ticket <- team$ticket + 1
  replies <- send_out(team, team$relay, lapply(orders, c, ticket = team$ticket), by_number)
  for (raised in do.call(c, lapply(replies, `[[`, "warnings"))) {
    if (!raised$message %in% team$warned) warning(raised)
    team$warned <- union(team$warned, raised$message)
  }
  for (reply in replies) {
    if (is.null(reply$error)) next
    kinds <- grep("^espalier_error_", class(reply$error), value = TRUE)
    # Its lines are kept, and not taken for a template.
    lines <- strsplit(conditionMessage(reply$error), "\n", fixed = TRUE)[[1]]
    abort(c(
      "Worker {reply$number} ({describe_process(reply)}) failed.",
      sprintf("{lines[%d]}", seq_along(lines))
    ), unique(c(kinds, "espalier_error_cluster")))
  }
  team$seconds <- vapply(replies, `[[`, 0, "seconds")
  replies
}

# Calls the function named `work` on every worker. Returns the values in the workers' order.
ask_team <- function(team, work, ...) {
  orders <- rep(list(list(work = work, arguments = list(...))), team$size)
  lapply(give_orders(team, orders, by_number = TRUE), `[[`, "value")
}

# The same with a list of arguments for each worker, whose place among the `parts` becomes its
# number.
deal <- function(team, work, parts) {
  orders <- Map(list, work = list(work), arguments = parts, number = seq_along(parts))
  replies <- give_orders(team, orders)
  team$members <- vapply(replies, describe_process, "")
  lapply(replies, `[[`, "value")
}

# One call of `work` for each list of arguments, on any worker. `progress` is given the finished
# share.
spread <- function(team, work, tasks, progress = NULL) {
  values <- list()
  for (wave in split(tasks, (seq_along(tasks) - 1) %/% team$size)) {
    orders <- lapply(wave, function(arguments) list(work = work, arguments = arguments))
    values <- c(values, lapply(give_orders(team, orders), `[[`, "value"))
    if (!is.null(progress)) progress(length(values) / length(tasks))
  }
  unname(values)
}

# Frees what the workers hold, as far as they still answer.
dismiss <- function(team) {
  team$link$part(team$relay, list(work = "leave_team", arguments = list()))
}
