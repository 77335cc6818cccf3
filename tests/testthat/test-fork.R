# The forks happen in a new process: callr takes over the signal by which parallel reaps children.
skip_on_os("windows")
skip_if_not_installed("callr")

# The parent works first, so that its threads, and CUDA if `device` asks, are running at the fork.
fork_after <- function(device, children) {
  callr::r(function(device, children) {
    x <- matrix(sin(seq_len(1e5)), 5000)
    work <- function(device, nthreads) {
      fit <- espalier::gbt_fit(x, x[, 1],
        nrounds = 3, seed = 1, device = device, nthreads = nthreads
      )
      predict(fit, x, device = device, nthreads = nthreads)
    }
    list(parent = work(device, 2), children = parallel::mclapply(children, function(child) {
      tryCatch(do.call(work, child), espalier_error = identity)
    }, mc.cores = 2))
  }, list(device, children), timeout = 300)
}

test_that("forked children finish, with the parent's numbers", {
  seen <- fork_after("cpu", list(list("cpu", 1), list("cpu", 2)))
  expect_identical(seen$children, list(seen$parent, seen$parent))
})

test_that("a forked child is told that it cannot use the GPU, and can use the CPU", {
  skip_without_gpu()
  seen <- fork_after("cuda", list(list("cuda", 2), list("auto", 2)))
  expect_s3_class(seen$children[[1]], "espalier_error_gpu")
  expect_match(conditionMessage(seen$children[[1]]), "forked")
  expect_identical(seen$children[[2]], seen$parent)
})
