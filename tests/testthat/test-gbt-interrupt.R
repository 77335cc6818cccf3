test_on_devices("an interrupt stops long calls within a second", function(device) {
  prepare <- function() {
    x <- matrix(stats::runif(2e6), 2e5)
    # The columns share their memory.
    wide <- list2DF(stats::setNames(rep(list(x[, 1]), 2000), paste0("x", 1:2000)))
    fit <- gbt_fit(x[1:2000, ], x[1:2000, 1] * 1:2, nrounds = 300, max_depth = 9)
    list(x = x, y = rev(x[, 1]), wide = wide, fit = fit)
  }
  calls <- expression(
    repeat gbt_data(wide),
    gbt_fit(x, y, nrounds = 1e6),
    gbt_fit(x, y, nrounds = 1e6, objective = "absolute", eval_set = 0.2),
    gbt_cv(x, y, nrounds = 1e6),
    repeat predict(fit, x, "interaction")
  )
  expect_interruptible(device, prepare, calls)
})

test_on_devices("an interrupt stops any ranking within a second", function(device) {
  prepare <- function() {
    x <- matrix(stats::runif(2e6))
    rank <- function(rows, size, ...) {
      gbt_fit(x[1:rows, , drop = FALSE], rep_len(0:4, rows),
        nrounds = 1e6, objective = "lambdarank", query = (1:rows - 1) %/% size, max_bin = 4, ...
      )
    }
    list(rank = rank)
  }
  calls <- expression(
    rank(5e4, size = 5e4, lambdarank_truncation_level = 5e4),
    rank(5e5, size = 5e5, lambdarank_truncation_level = 5e5),
    rank(5e5, size = 2e3, lambdarank_truncation_level = 2e3),
    rank(2e6, size = 2e6, eval_metric = "ndcg")
  )
  expect_interruptible(device, prepare, calls)
})
