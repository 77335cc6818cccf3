mixed <- mixed_table(600)

test_on_devices("leaves are the nodes that gbt_trees() leads to", function(device) {
  fit <- gbt_fit(mixed$x, cut(mixed$y, 3, c("a", "b", "c")), nrounds = 4, max_depth = 4)
  leaves <- predict(fit, mixed$x, "leaf", nrounds = 2, device = device)
  expected <- array(0L, c(600, 2, 3), list(NULL, NULL, c("a", "b", "c")))
  for (output in 1:3) {
    expected[, , output] <- vapply(trees_of(fit, output, 2), function(tree) {
      tree_mean(tree, mixed$x, names(mixed$x), values = tree$node)
    }, integer(600))
  }
  expect_identical(leaves, expected)
})

test_on_devices("one output gives a matrix, of any size", function(device) {
  fit <- gbt_fit(mixed$x, mixed$y, nrounds = 3)
  leaves <- function(rows, ...) predict(fit, mixed$x[rows, ], "leaf", ..., device = device)
  expect_identical(leaves(7), leaves(1:9)[7, , drop = FALSE])
  expect_identical(leaves(0), matrix(0L, 0, 3))
  expect_identical(leaves(1:2, nrounds = 0), matrix(0L, 2, 0))
})
