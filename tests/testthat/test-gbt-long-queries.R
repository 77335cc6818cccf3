# Long queries are shared among the threads, and on a card their pairs take several launches.

# The first tree has a leaf for each relevance, with no penalty.
rank_once <- function(y, query, top, ...) {
  gbt_fit(cbind(y = y), y,
    objective = "lambdarank", query = query, lambdarank_truncation_level = top, nrounds = 1,
    learning_rate = 1, reg_lambda = 0, min_child_weight = 0, seed = 1, ...
  )
}

test_on_devices("long queries among short ones follow the formula", function(device) {
  withr::local_seed(1)
  sizes <- c(7, 2500, 40, 2100, 3)
  query <- rep(seq_along(sizes), sizes)
  y <- sample(0:3, length(query), TRUE)
  # All scores start equal, so the rows rank in their order and every pair's odds are even.
  derivatives <- do.call(rbind, lapply(split(2^y - 1, query), function(gain) {
    discount <- 1 / log2(seq_along(gain) + 1)
    counted <- outer(seq_along(gain), seq_along(gain), pmin) <= 2000
    change <- counted * outer(gain, gain, "-") * abs(outer(discount, discount, "-"))
    cbind(rowSums(change) / 2, rowSums(abs(change)) / 4) / sum(sort(gain, TRUE) * discount)
  }))
  sums <- rowsum(derivatives, y)
  fit <- rank_once(y, query, 2000, device = device, nthreads = 2)
  expect_equal(predict(fit, cbind(y = 0:3)), unname(sums[, 1] / sums[, 2]), tolerance = 1e-4)
  expect_identical(fit$forest, rank_once(y, query, 2000, device = "cpu", nthreads = 1)$forest)
})

test_that("pairs that take several launches give the CPU's model", {
  skip_without_gpu()
  withr::local_seed(1)
  for (case in list(list(c(7e4, 9, 300), top = 7e4), list(c(5, 6e5, 2^18, 40), top = 30))) {
    query <- rep(seq_along(case[[1]]), case[[1]])
    y <- sample(0:3, length(query), TRUE)
    fit <- function(device) rank_once(y, query, case$top, device = device)$forest
    expect_identical(fit("cuda"), fit("cpu"))
  }
})
