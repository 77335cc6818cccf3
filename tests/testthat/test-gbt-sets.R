# Boosters side by side: each is the same as if it had trained alone.

skip_if_not_installed("Matrix")

seeds <- random_seeds(40)

train_alone <- function(tasks) {
  lapply(tasks, function(task) train_set(list(task), "cpu", 1)$trained[[1]])
}

# A task for each of `nrounds`, with its own seed and depth. All watch the same held-out rows.
watched_tasks <- function(learning_rate, nrounds, patience) {
  data <- tour_table(300)
  case <- booster_case(data$x, data$y, subsample = 0.7, learning_rate = learning_rate)
  own <- hold_out(case$dataset, list(test = 1:100))
  metrics <- read_metrics(NULL, own$outcome)
  lapply(seq_along(nrounds), function(k) {
    changes <- list(seed = k, nrounds = nrounds[k], max_depth = 1L + k %% 5L)
    params <- replace(case$params, names(changes), changes)
    booster_task(own, params, metrics, patience = patience[[k]])
  })
}

# Returns the share of the sets that ran side by side.
expect_same_as_alone <- function(seeds, device) {
  mean(vapply(seeds, function(seed) {
    tasks <- random_set(seed)
    alone <- train_alone(tasks)
    together <- train_set(tasks, device, 2, stages = 1 + seed %% 2)
    expect_identical(together$trained, alone, label = paste("Set", seed))
    together$side_by_side
  }, NA))
}

test_that("random sets give the models of their boosters alone", {
  expect_gt(expect_same_as_alone(seeds, "cpu"), 0.4)
})

for (way in c("blocks", "streams")) {
  test_that(paste("so do they on a card, in", way), {
    skip_without_gpu()
    withr::local_envvar(ESPALIER_GPU_SETS = way)
    expect_gt(expect_same_as_alone(seeds, "cuda"), c(blocks = 0.4, streams = 0.15)[[way]])
  })
}

test_that("boosters side by side need little memory", {
  withr::local_envvar(ESPALIER_POOL_BYTES = "1")
  expect_gt(expect_same_as_alone(seeds[seeds %% 4 == 1], "cpu"), 0.3)
  skip_without_gpu()
  withr::local_envvar(ESPALIER_GPU_SHARED_KB = "48", ESPALIER_GPU_MULTIPROCESSORS = "4")
  expect_gt(expect_same_as_alone(seeds[seeds %% 2 == 1], "cuda"), 0.3)
})

test_on_devices("more boosters than a device holds wait their turn", function(device) {
  withr::local_envvar(ESPALIER_GPU_MULTIPROCESSORS = "3")
  tasks <- watched_tasks(0.3, nrounds = rep(200L, 40), patience = 1:40)
  alone <- train_alone(tasks)
  expect_gt(length(unique(lengths(lapply(alone, `[[`, "history")))), 20)
  expect_identical(train_set(tasks, device, 2), list(trained = alone, side_by_side = TRUE))
})

test_that("the host takes in each launch's trees whole while the card runs the next", {
  skip_without_gpu()
  withr::local_envvar(ESPALIER_GPU_SETS = "blocks")
  tasks <- watched_tasks(0.01, nrounds = 60L * 1:12, patience = rep(list(NULL, NULL, 100L), 4))
  alone <- train_alone(tasks)
  expect_identical(train_set(tasks, "cuda", 2), list(trained = alone, side_by_side = TRUE))
})

test_on_devices("one booster's failure ends the set with its error", function(device) {
  data <- tour_table(300)
  case <- booster_case(data$x, data$y)
  tasks <- lapply(c(0.1, 0.1, 1e200, 0.1), function(rate) {
    booster_task(case$dataset, replace(case$params, c("learning_rate", "nrounds"), list(rate, 9L)))
  })
  expect_refusal(train_set(tasks, device, 2), "overflow")
})
