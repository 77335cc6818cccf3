test_that("the GPU's memory is given back after each fit, a failed one included", {
  skip_without_gpu()
  # The scores and derivatives of one fit alone take 24 MB.
  x <- cbind(rep_len(1:9, 1e6))
  fit <- function(...) gbt_fit(x, x[, 1], nrounds = 3, max_depth = 1, device = "cuda", ...)
  free_bytes <- function() gpu_info()$cards$free_bytes[first_usable_card() + 1]
  predict(fit(), x, device = "cuda")
  before <- free_bytes()
  for (k in 1:4) {
    predict(fit(), x, device = "cuda")
    expect_refusal(fit(learning_rate = 1e300), "overflow")
  }
  expect_lt(before - free_bytes(), 2e7)
})

test_that("a fit too large for the card gives the bytes needed, and the next one works", {
  skip_without_gpu()
  # A score for each row and class would take 400 GB.
  x <- cbind(seq_len(1e6))
  y <- gl(50000, 20)
  expect_error(gbt_fit(x, y, nrounds = 1, device = "cuda"), "bytes are needed and .* are free",
    class = "espalier_error_gpu_memory"
  )
  expect_same_on_gpu(list(x = iris[1:4], y = iris$Species, nrounds = 2))
})

test_on_devices("a sparse table of over 2^31 cells is right in its last rows", function(device) {
  skip_if_not_installed("Matrix")
  size <- 50000
  x <- Matrix::sparseMatrix(size - 0:2, rep(size, 3), x = 1, dims = c(size, size))
  y <- x[, size]
  fit <- gbt_fit(x, y, nrounds = 1, learning_rate = 1, reg_lambda = 0, device = device)
  expect_lt(max(abs(predict(fit, x, device = device) - y)), 1e-6)
})
