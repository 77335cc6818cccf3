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

# The quota and default threads of a new process on a system that has these files.
under_cgroups <- function(groups, mounts, files) {
  root <- withr::local_tempdir()
  files <- c(list("proc/self/cgroup" = groups, "proc/self/mountinfo" = mounts), files)
  for (name in names(files)) {
    dir.create(dirname(file.path(root, name)), showWarnings = FALSE, recursive = TRUE)
    writeLines(files[[name]], file.path(root, name))
  }
  callr::r(function() {
    c(espalier:::build_info()[c("cpu_quota", "threads")], asked = espalier:::thread_count(2))
  }, env = c(callr::rcmd_safe_env(), ESPALIER_SYSTEM_ROOT = root, `_R_CHECK_LIMIT_CORES_` = ""))
}

test_that("the default number of threads follows the quota of cgroup v2", {
  skip_on_os(c("mac", "solaris"))
  mount <- "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw"
  seen <- under_cgroups("0::/", mount, list("sys/fs/cgroup/cpu.max" = "50000 100000"))
  expect_identical(seen, list(cpu_quota = 1L, threads = 1L, asked = 2L))

  quota <- function(group, ...) {
    files <- list(...)
    names(files) <- file.path("sys/fs/cgroup", names(files), "cpu.max")
    under_cgroups(paste0("0::", group), mount, files)$cpu_quota
  }
  expect_identical(quota("/a/b:c", a = "250000 100000", "a/b:c" = "max 100000"), 3L)
  expect_identical(quota("/a/b", . = "800000 100000", "a/b" = "20000 10000", c = "1 1"), 2L)
  expect_identical(quota("/a/b", . = "max 100000", a = "", "a/b" = "5 0"), .Machine$integer.max)
  expect_identical(quota("/../other", . = "1 1"), .Machine$integer.max)
})

test_that("the default number of threads follows the quota of cgroup v1", {
  skip_on_os(c("mac", "solaris"))
  limit <- function(folder, quota) {
    names <- file.path(folder, c("cpu.cfs_quota_us", "cpu.cfs_period_us"))
    stats::setNames(list(quota, "100000"), names)
  }
  groups <- c("5:cpuset:/other", "4:cpu,cpuacct:/docker/id/job", "0::/")
  mounts <- function(top) {
    c(
      "not a mount", "31 25 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset",
      sprintf("32 25 0:28 %s /cg/c\\040pu rw master:9 - cgroup cgroup rw,cpu,cpuacct", top),
      "33 25 0:29 / /cg/unified rw - cgroup2 cgroup2 rw"
    )
  }
  quota <- function(top, ...) {
    under_cgroups(groups, mounts(top), c(limit("cg/cpuset", "1000"), ...))$cpu_quota
  }
  on_host <- c(limit("cg/c pu/docker", "400000"), limit("cg/c pu/docker/id/job", "-1"))
  expect_identical(quota("/", on_host), 4L)
  in_container <- c(limit("cg/c pu", "600000"), limit("cg/c pu/job", "500000"))
  expect_identical(quota("/docker/id", in_container), 5L)
  expect_identical(quota("/docker/i", in_container), .Machine$integer.max)
})
