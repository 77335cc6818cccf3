skip_if_not_installed("Matrix")

test_that("workers grow the local model from a table, and from shards", {
  cluster <- local_cluster(3)
  seeds <- divisible_seeds(12)
  expect_local_models(cluster, "cpu", seeds, sharded = FALSE)
  expect_local_models(cluster, "cpu", seeds, sharded = TRUE)
  expect_local_models(cluster[2], "cpu", seeds[seeds %% 4 == 0], sharded = TRUE)

  # The batches of the caller and of each worker then differ.
  parallel::clusterEvalQ(cluster[1], Sys.setenv(ESPALIER_POOL_BYTES = "1"))
  expect_local_models(cluster[1:2], "cpu", seeds[seeds %% 4 == 1], sharded = FALSE)
  withr::local_envvar(ESPALIER_POOL_BYTES = "200000")
  expect_local_models(cluster[1:2], "cpu", seeds[seeds %% 4 == 2], sharded = FALSE)
})
