x <- simulate_lingam(200, 5)
fit <- lingam_fit(x)

test_on_devices("a replicate is the fit to its rows, drawn within each group", function(device) {
  # On the CPU these replicates span several batches.
  boot <- lingam_bootstrap(fit, times = 90, seed = 3, device = device, nthreads = 1)
  for (k in c(1, 2, 90)) {
    refit <- lingam_fit(x[drawn_rows(3, k, 200), ])
    expect_identical(c(boot$replicates[, , 1, 1, k]), c(refit$adjacency))
    expect_identical(boot$orders[, k], unname(refit$order))
  }
  group <- rep(c(2, 1, 2, 2), 50)
  boot <- lingam_bootstrap(lingam_fit(x, group = group), times = 2, seed = 3, device = device)
  rows <- c(which(group == 1)[drawn_rows(3, 2, 50)], which(group == 2)[drawn_rows(3, 2, 150, 2)])
  refit <- lingam_fit(x[rows, ], group = group[rows])
  expect_identical(c(boot$replicates[, , 1, , 2]), unname(unlist(coef(refit))))
})

test_that("rows are drawn uniformly, with replacement", {
  counts <- tabulate(unlist(lapply(1:500, drawn_rows, seed = 1, rows = 50)), 50)
  expect_gt(chisq.test(counts)$p.value, 0.001)
  expect_within(length(unique(drawn_rows(1, 1, 1e5))) / 1e5, 1 - exp(-1), 0.005)
})

test_that("the seed decides the replicates, and R's generator the default seed", {
  replicates <- function(...) lingam_bootstrap(fit, times = 5, ...)$replicates
  state <- .Random.seed
  expect_identical(replicates(seed = 1), replicates(seed = 1))
  expect_false(identical(replicates(seed = 1), replicates(seed = 2)))
  expect_identical(.Random.seed, state)
  expect_identical(withr::with_seed(1, replicates()), withr::with_seed(1, replicates()))
  expect_false(identical(replicates(), replicates()))
  expect_identical(fit, lingam_fit(x))
})

test_that("the summaries are those of the replicates", {
  noisy <- lingam_fit(x, edges = "ols")
  boot <- lingam_bootstrap(noisy, times = 50, seed = 1, threshold = 0.05, level = 0.8)
  expect_false(is.unsorted(-boot$edges$probability))
  for (k in seq_len(nrow(boot$edges))) {
    edge <- boot$edges[k, ]
    draws <- boot$replicates[edge$to, edge$from, 1, 1, ]
    expect_within(unlist(edge[-(1:2)]), c(
      mean(abs(draws) > 0.05), mean(draws > 0.05), mean(draws < -0.05), median(draws[draws != 0]),
      quantile(draws, c(0.1, 0.9))
    ))
  }
  expect_within(coef(boot), apply(boot$replicates, 1:2, median))
  flat <- t(matrix(boot$replicates, 25))
  signed <- lingam_bootstrap(noisy, times = 50, seed = 1, signed = TRUE)
  expect_identical(nrow(boot$graphs), nrow(unique(abs(flat) > 0.05)))
  expect_identical(nrow(signed$graphs), nrow(unique(sign(flat))))
  expect_identical(sum(signed$graphs$count), 50L)
  expect_output(print(boot), "50 replicates, seed 1")
})

test_on_devices("failed replicates are reported and left out", function(device) {
  rare <- despite_data(lingam_fit(cbind(x[, 1:2], rare = c(1, numeric(199)))))
  expect_warning(
    boot <- lingam_bootstrap(rare, times = 20, seed = 1, device = device),
    "of 20 replicates failed.*`rare` is constant",
    class = "espalier_warning"
  )
  lacking <- which(vapply(1:20, function(k) !1 %in% drawn_rows(1, k, 200), NA))
  expect_identical(boot$failures$replicate, lacking)
  expect_identical(dim(boot$replicates)[5], 20L - length(lacking))
  expect_refused(lingam_bootstrap(lingam_fit(simulate_lingam(13, 12)), 3, 1), "Every replicate")
})

test_that("a graph with no edges has empty summaries", {
  boot <- lingam_bootstrap(fit, times = 3, seed = 1, threshold = 1e6)
  expect_identical(c(nrow(boot$edges), nrow(lingam_paths(boot, "x1", "x2"))), c(0L, 0L))
  expect_identical(boot$graphs$count, 3L)
  expect_output(print(boot), "0 edges")
})

test_that("bad arguments are named", {
  expect_refused(lingam_bootstrap(fit, times = 0), "`times` must be")
  expect_refused(lingam_bootstrap(fit, level = 95), "`level` must be")
  expect_refused(lingam_bootstrap(lingam_fit(x, edges = "none")), "has no edges")
  expect_refused(lingam_paths(fit, "x1", "x2"), "must come from lingam_bootstrap()")
  expect_refused(lingam_paths(lingam_bootstrap(fit, 1), "x1", "y"), "`to` names `y`")
})
