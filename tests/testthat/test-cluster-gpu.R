skip_without_gpu()

test_that("two GPU workers and a CPU worker grow the local model", {
  skip_if_not_installed("Matrix")
  cluster <- local_cluster(3)
  seeds <- divisible_seeds(40)
  expect_local_models(cluster, c("cuda", "cpu", "cuda"), seeds, sharded = FALSE)
  parallel::clusterEvalQ(cluster[1], Sys.setenv(ESPALIER_POOL_BYTES = "1"))
  expect_local_models(cluster, c("cuda", "cuda", "cpu"), seeds[seeds %% 3 == 0], sharded = TRUE)
})

# The first allocation is the table's, and the second the booster's.
for (step in 1:2) {
  test_that(sprintf("under \"auto\" a worker turns to its CPU if allocation %d fails", step), {
    cluster <- local_cluster(1)
    fit_with <- function(...) gbt_fit(mpg ~ ., mtcars, nrounds = 3, seed = 1, ...)
    starve <- function(step) {
      namespace <- asNamespace("espalier")
      utils::assignInNamespace("training_seconds_saved", function(...) Inf, namespace)
      open_shard_on <- namespace$open_shard_on
      utils::assignInNamespace("open_shard_on", function(card) {
        fault <- list(kind = "gpu_memory", step = step)
        if (card >= 0) .Call(namespace$ffi_plan_fault, fault, namespace$runtime())
        open_shard_on(card)
      }, namespace)
    }
    environment(starve) <- baseenv()
    parallel::clusterCall(cluster, starve, step)
    fit <- fit_with(cluster = cluster, device = "auto")
    expect_identical(fit$cluster$workers$device, "cpu")
    expect_same_fit(fit, fit_with())
    error <- expect_error(fit_with(cluster = cluster, device = "cuda"), "Worker 1")
    expect_s3_class(error, "espalier_error_gpu_memory")
  })
}
