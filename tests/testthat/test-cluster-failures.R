skip_on_os("windows")

data <- sharded_frame(600)

fit_with <- function(data, ..., nrounds = 8) {
  gbt_fit(y ~ ., data, nrounds = nrounds, subsample = 0.7, eval_set = 0.2, seed = 1, ...)
}

worker_processes <- function(cluster) {
  unlist(parallel::clusterCall(cluster, Sys.getpid))
}

# The condition with which a fit ends, if `act()` is called as round 3 is reported.
upset_fit <- function(act, ...) {
  tryCatch(
    withCallingHandlers(fit_with(..., verbose = 1), message = function(message) {
      if (startsWith(conditionMessage(message), "Round 3:")) act()
      invokeRestart("muffleMessage")
    }),
    error = identity, interrupt = identity
  )
}

test_on_engines("the error from a killed worker carries the model so far", function(engine) {
  cluster <- local_cluster(2, engine)
  victim <- worker_processes(cluster)[2]
  shards <- shards_of(data[1:200, ], data[201:600, ])
  kill <- function() tools::pskill(victim, tools::SIGKILL)
  error <- upset_fit(kill, shards, early_stopping_rounds = 5, cluster = cluster)
  expect_s3_class(error, "espalier_error_cluster")
  expect_match(conditionMessage(error), sprintf("process %d on .* has died.*\n.*3 rounds", victim))
  so_far <- fit_with(data, early_stopping_rounds = 5, nrounds = 3)
  so_far$forest$weight <- as.double(so_far$forest$rows)
  expect_same_fit(error$model, so_far)

  whole <- fit_with(data, early_stopping_rounds = 5)
  finish <- function(data, ...) {
    fit_with(data, ...,
      early_stopping_rounds = 5, init_model = error$model, nrounds = error$nrounds
    )
  }
  expect_same_fit(finish(data), whole)
  expect_refusal(finish(shards, cluster = cluster), "Worker 2 has died|2 nodes, but 1 is conn")
  rest <- if (engine == "mirai") local_cluster(1, engine) else cluster[1]
  expect_same_fit(finish(shards, cluster = rest), whole)
})

test_on_engines("a worker may die in the middle of its work", function(engine) {
  read <- function(file) tools::pskill(Sys.getpid(), tools::SIGKILL)
  environment(read) <- baseenv()
  expect_error(
    fit_with(gbt_shards("any", read), cluster = local_cluster(2, engine)), "orker.* has died",
    class = "espalier_error_cluster"
  )
})

test_that("a failure before the first round leaves the earlier model, if any", {
  cluster <- local_cluster(1)
  parallel::clusterEvalQ(cluster, {
    utils::assignInNamespace("serve_shard", function(message) stop("out of {luck}"), "espalier")
  })
  error <- expect_error(fit_with(data, cluster = cluster), "out of \\{luck\\}")
  expect_s3_class(error, "espalier_error_cluster")
  expect_identical(unclass(error)[c("model", "nrounds")], list(model = NULL, nrounds = 8L))
  first <- fit_with(data, nrounds = 2)
  error <- expect_error(fit_with(data, init_model = first, cluster = cluster), "holds 2 rounds")
  expect_identical(error$model, first)
})

test_on_engines("a worker with another version is refused", function(engine) {
  cluster <- local_cluster(2, engine)
  odd <- worker_processes(cluster)[2]
  downgrade <- function(odd) {
    if (Sys.getpid() == odd) {
      setNamespaceInfo(loadNamespace("espalier"), "spec", c(name = "espalier", version = "0.0.1"))
    }
  }
  environment(downgrade) <- baseenv()
  parallel::clusterCall(cluster, downgrade, odd)
  expect_error(
    fit_with(data, cluster = cluster), sprintf("process %d .* has espalier 0.0.1", odd),
    class = "espalier_error_cluster"
  )
})

test_that("a mirai worker that is passed over still gets its message", {
  cluster <- local_cluster(2, "mirai")
  transport <- new_transport(cluster)
  processes <- worker_processes(cluster)
  # Another's message comes between our two, so one worker's turn comes twice.
  posts <- 0
  post <- mirai::mirai
  withr::defer(utils::assignInNamespace("mirai", post, "mirai"))
  utils::assignInNamespace("mirai", ns = "mirai", function(...) {
    if ((posts <<- posts + 1) == 2) post(0, .compute = attr(cluster, "id"))[]
    mirai::call_mirai(post(...))
  })
  name_process <- function(argument) Sys.getpid()
  environment(name_process) <- baseenv()
  expect_setequal(unlist(transport$call(name_process, list(1, 2))), processes)
  expect_gt(posts, 2)
})

test_that("a mirai worker that stops answering is given up in time, and may come back", {
  cluster <- local_cluster(2, "mirai")
  sleeper <- worker_processes(cluster)[1]
  fit_with(data, nrounds = 1, cluster = cluster)
  withr::defer(tools::pskill(sleeper, tools::SIGCONT))
  withr::local_options(espalier.cluster_timeout = 3)
  halt <- function() tools::pskill(sleeper, tools::SIGSTOP)
  seconds <- system.time(error <- upset_fit(halt, data, cluster = cluster))[["elapsed"]]
  expect_match(conditionMessage(error), sprintf("%d .* not answered for 3 seconds", sleeper))
  expect_lt(seconds, 15)
  expect_same_fit(error$model, fit_with(data, nrounds = 3))

  # This also takes in the late replies: stop_cluster() can hang if one arrives as it closes.
  tools::pskill(sleeper, tools::SIGCONT)
  withr::local_options(espalier.cluster_timeout = NULL)
  expect_same_fit(fit_with(data, cluster = cluster), fit_with(data))
})

test_on_engines("an interrupt leaves the cluster usable", function(engine) {
  cluster <- local_cluster(2, engine)
  processes <- worker_processes(cluster)
  interrupt <- function() tools::pskill(Sys.getpid(), tools::SIGINT)
  expect_s3_class(upset_fit(interrupt, data, cluster = cluster), "interrupt")

  # This one comes while the caller waits for a reply.
  read <- function(caller) {
    Sys.sleep(0.2)
    tools::pskill(caller, tools::SIGINT)
    Sys.sleep(0.5)
    data.frame(x = 1, y = 1)
  }
  environment(read) <- baseenv()
  waiting <- upset_fit(NULL, gbt_shards(Sys.getpid(), read), cluster = cluster)
  expect_s3_class(waiting, "interrupt")

  expect_setequal(worker_processes(cluster), processes)
  expect_same_fit(fit_with(data, cluster = cluster), fit_with(data))
})

test_that("replies that another call left unread are not taken for ours", {
  cluster <- local_cluster(1)
  order <- list(fun = identity, args = list(1), return = TRUE)
  serialize(list(type = "EXEC", data = order), cluster[[1]]$con)
  expect_refusal(fit_with(data, cluster = cluster), "still holds replies to an earlier call")
})

# Runs `call` and has a worker interrupt it, once that is in its function `step`. Returns the
# seconds from then until the call ends.
seconds_to_stop <- function(cluster, step, call) {
  sent <- tempfile()
  arm <- function(step, caller, sent) {
    once <- bquote(if (dir.create(.(sent), showWarnings = FALSE)) {
      system2("sh", c("-c", shQuote(.(sprintf(
        "sleep 0.3; touch %s/now; kill -INT %d", sent, caller
      )))), wait = FALSE)
    })
    suppressMessages(trace(step, once, where = asNamespace("espalier"), print = FALSE))
    NULL
  }
  environment(arm) <- baseenv()
  parallel::clusterCall(cluster, arm, step, Sys.getpid(), sent)
  expect_identical(tryCatch(call, interrupt = function(interrupt) "stopped"), "stopped")
  as.double(Sys.time()) - as.double(file.mtime(file.path(sent, "now")))
}

test_on_engines("an interrupt stops the caller and the workers at once", function(engine) {
  skip_if_sanitized()
  cluster <- local_cluster(2, engine)
  processes <- worker_processes(cluster)
  causal <- lingam_fit(withr::with_seed(1, matrix(runif(2e5), ncol = 10)))
  calls <- expression(
    boost_worker_share = gbt_cv(y ~ ., data, nrounds = 1e6, cluster = cluster, nthreads = 1),
    run_held_replicates = lingam_bootstrap(causal, times = 1e5, cluster = cluster, nthreads = 1)
  )
  for (step in names(calls)) {
    expect_lt(seconds_to_stop(cluster, step, eval(calls[[step]])), 1.5, label = step)
    expect_lt(system.time(expect_setequal(worker_processes(cluster), processes))[["elapsed"]], 5)
    held <- parallel::clusterEvalQ(cluster, names(asNamespace("espalier")$worker))
    expect_length(unlist(held), 0)
  }
  expect_same_fit(fit_with(data, cluster = cluster), fit_with(data))
})

slow_shards <- function() {
  read <- function(file) {
    Sys.sleep(3)
    data.frame(x = 1, y = 1)
  }
  environment(read) <- baseenv()
  gbt_shards("any", read)
}

test_on_engines("an interrupt does not wait for a worker that cannot stop", function(engine) {
  cluster <- local_cluster(1, engine)
  process <- worker_processes(cluster)
  expect_lt(seconds_to_stop(cluster, "load_shard", fit_with(slow_shards(), cluster = cluster)), 1.5)
  expect_identical(worker_processes(cluster), process)
})

test_that("the late replies of a worker on another machine are announced, and skipped", {
  cluster <- local_cluster(1)
  # The worker no longer sees the caller's files.
  parallel::clusterCall(cluster, eval, bquote(for (name in c("dir.exists", "file.exists")) {
    local({
      exists <- get(name)
      unlockBinding(name, baseenv())
      assign(name, function(...) exists(...) & !startsWith(c(...), .(tempdir())), baseenv())
    })
  }), globalenv())
  expect_warning(
    seconds <- seconds_to_stop(cluster, "load_shard", fit_with(slow_shards(), cluster = cluster)),
    "still busy",
    class = "espalier_warning"
  )
  expect_lt(seconds, 1.5)
  expect_same_fit(fit_with(data, cluster = cluster), fit_with(data))
  expect_identical(parallel::clusterCall(cluster, identity, 7), list(7))
})

test_that("an interrupt waits for the message that is on its way", {
  finished <- FALSE
  seen <- tryCatch(interrupt = identity, defer_interrupt({
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(0.1)
    finished <- TRUE
  }))
  expect_s3_class(seen, "interrupt")
  expect_true(finished)
})

test_that("parallel's exported functions are enough for a cluster of any kind", {
  cluster <- local_cluster(2)
  transport <- plain_transport(cluster)
  expect_identical(transport$call(sqrt, list(4, 9)), list(2, 3))
  expect_error(transport$call(sqrt, list("a")), class = "espalier_error_cluster")
  expect_identical(transport$finish(sqrt, 1, Inf), c(FALSE, FALSE))
})

test_that("no function reaches into another package's namespace", {
  functions <- Filter(is.function, as.list(asNamespace("espalier")))
  used <- unlist(lapply(functions, function(f) all.names(body(f))))
  expect_length(intersect(used, c(":::", "getFromNamespace")), 0)
})

test_that("a message too large for an old mirai is refused with advice", {
  # The elements share their memory.
  large <- rep(list(raw(1e7)), 220)
  expect_error(
    refuse_large_messages(list(1, large), "2.6.1"), "2.2 GB .* 2.6.1 .*\n.*2.7.0",
    class = "espalier_error_cluster"
  )
  expect_null(refuse_large_messages(list(large[1:100], large[1:150]), "2.6.1"))
})
