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
    post(...)
  })
  name_process <- function(argument) Sys.getpid()
  environment(name_process) <- baseenv()
  expect_setequal(unlist(transport$call(name_process, list(1, 2))), processes)
  expect_gt(posts, 2)
})

test_that("a mirai worker that stops answering is given up in time", {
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
  utils::getFromNamespace("sendCall", "parallel")(cluster[[1]], identity, list(1))
  expect_refusal(fit_with(data, cluster = cluster), "still holds replies to an earlier call")
})
