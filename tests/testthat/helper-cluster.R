# Clusters on loopback, which stop when the frame `env` ends.

local_cluster <- function(size, engine = "parallel", env = parent.frame()) {
  testthat::skip_on_cran()
  # Workers must find the copy of the package that is being tested.
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))
  if (engine == "mirai") {
    testthat::skip_if_not_installed("mirai", "2.6.0")
    cluster <- mirai::make_cluster(size)
    withr::defer(mirai::stop_cluster(cluster), env)
    return(cluster)
  }
  withr::local_options(socketOptions = "no-delay")
  cluster <- parallel::makeCluster(
    size,
    master = "localhost", rscript_args = c("-e", shQuote("options(socketOptions = 'no-delay')"))
  )
  withr::defer(for (k in seq_len(size)) stop_node(cluster, k), env)
  cluster
}

# The connection to a dead worker is closed all the same.
stop_node <- function(cluster, k) {
  tryCatch(parallel::stopCluster(cluster[k]), error = function(error) close(cluster[[k]]$con))
}

# Defines a test once for each kind of cluster. `code` is a function of the engine's name.
test_on_engines <- function(description, code) {
  for (engine in c("parallel", "mirai")) {
    testthat::test_that(sprintf("%s (%s)", description, engine), {
      code(engine)
    })
  }
}

# Shards that travel in place of their files' names.
shards_of <- function(...) {
  gbt_shards(list(...), identity)
}

# Columns of every kind, in an order that leaves the first and last rows without some levels.
sharded_frame <- function(rows = 3000) {
  withr::local_seed(1)
  data <- data.frame(
    amount = sort(rnorm(rows)), count = rpois(rows, 4), town = sample(letters, rows, TRUE),
    grade = ordered(sample(1:5, rows, TRUE)), day = as.Date("2020-01-01") + sample(900, rows, TRUE),
    w = rexp(rows) * (runif(rows) < 0.9)
  )
  data$count[runif(rows) < 0.1] <- NA
  data$band <- cut(data$amount, c(-Inf, -1, -0.5, 0, 0.5, 1, Inf), rev(LETTERS[1:6]))
  data$y <- data$amount + (data$town < "h") + sin(as.integer(data$grade)) + rnorm(rows, sd = 0.5)
  data
}

# The model, and the other fields that do not tell where it was fitted.
expect_same_fit <- function(actual, expected) {
  fields <- setdiff(names(expected), c("device", "cluster"))
  testthat::expect_identical(unclass(actual)[fields], unclass(expected)[fields])
  testthat::expect_gt(count_splits(gbt_trees(actual)), 0)
}
