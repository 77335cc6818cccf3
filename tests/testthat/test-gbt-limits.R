test_that("a table past a limit is refused before any work", {
  # R does not store a sequence until its memory is asked for.
  rows <- 2000000001L
  tall <- new_frame(list(x = seq_len(rows)), rows)
  expect_refusal(gbt_fit(tall, tall$x), "`x` has 2,000,000,001 rows.* limit is 2,000,000,000")
  fit <- gbt_fit(data.frame(x = 1:9), 1:9, nrounds = 1)
  expect_refusal(predict(fit, tall), "`newdata` has 2,000,000,001 rows")
  expect_refusal(gbt_fit(matrix(0, 0, 2^24 + 1), 1), "`x` has 16,777,217 columns")
  expect_refusal(gbt_fit(iris[1:2, ], factor(1:2, 1:65536)), "`y` has 65,536 classes")
})

test_on_devices("the most classes can be fitted", function(device) {
  skip_on_cran()
  x <- cbind(rep(1:2, 4))
  y <- factor(c(1, 65535)[x], 1:65535)
  fit <- gbt_fit(x, y, nrounds = 1, max_depth = 1, min_child_weight = 0, device = device)
  expect_identical(predict(fit, x, "class", device = device), y)
})

test_on_devices("a tree stops at the greatest depth", function(device) {
  # Each split parts one level from the rest.
  x <- data.frame(level = gl(300, 2))
  fit <- gbt_fit(x, as.double(x$level),
    nrounds = 1, max_depth = 0, max_cat_to_onehot = 300, reg_lambda = 0, device = device
  )
  expect_identical(count_splits(gbt_trees(fit)), 255L)
  expect_length(unique(predict(fit, x, device = device)), 256)
  expect_equal(rowSums(predict(fit, x[1:2, , drop = FALSE], "contrib", device = device)),
    predict(fit, x)[1:2]
  )
})

test_that("a job that needs more memory than the machine has is refused, and the next one works", {
  # A score for each row and class would take 2 TB.
  x <- cbind(seq_len(4e6))
  y <- gl(65535, 1, nrow(x))
  expect_error(gbt_fit(x, y, nrounds = 1, device = "cpu"), "Cannot allocate [0-9]+ bytes",
    class = "espalier_error_memory"
  )
  expect_s3_class(gbt_fit(Species ~ ., iris, nrounds = 1), "espalier_gbt")
})
