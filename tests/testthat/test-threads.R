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

test_that("a child that loads the package after another's OpenMP threads ran can use threads", {
  skip_if_not_installed("data.table")
  seen <- callr::r(function() {
    data.table::setDTthreads(2)
    data.table::setorder(data.table::data.table(a = sin(seq_len(2e6))), "a")
    x <- matrix(sin(seq_len(1e6)), 5e4)
    work <- function(count) {
      espalier::gbt_fit(x, x[, 1], nrounds = 3, seed = 1, device = "cpu", nthreads = count)$forest
    }
    list(children = parallel::mclapply(c(2, 2), work, mc.cores = 2), parent = work(1))
  }, timeout = 60)
  expect_identical(seen$children, list(seen$parent, seen$parent))
})

test_that("a user's function may fork while the fit's threads are running", {
  seen <- callr::r(function() {
    x <- matrix(sin(seq_len(1e6)), 5e4)
    fit <- function(...) espalier::gbt_fit(x, x[, 1], nrounds = 2, seed = 1, nthreads = 2, ...)
    forking <- function(link, y) {
      sum(unlist(parallel::mclapply(1:2, function(k) length(fit()$forest$size), mc.cores = 2)))
    }
    fit(eval_metric = forking, device = "cpu")$history$metric
  }, timeout = 60)
  expect_identical(seen, c(4, 4))
})

test_that("the default number of threads follows OpenMP's variables, and is one after a fork", {
  withr::local_envvar(`_R_CHECK_LIMIT_CORES_` = NA)
  withr::local_options(espalier.nthreads = NULL)
  expect_identical(withr::with_envvar(c(OMP_NUM_THREADS = "1"), thread_count(NULL)), 1L)
  expect_identical(withr::with_envvar(c(OMP_NUM_THREADS = "1"), thread_count(2)), 2L)
  expect_identical(withr::with_envvar(c(OMP_THREAD_LIMIT = "1"), thread_count(2)), 1L)
  forked <- callr::r(function() {
    espalier::gpu_info()
    parallel::mccollect(parallel::mcparallel(espalier::gpu_info()$threads))[[1]]
  })
  expect_identical(forked, 1L)
})
