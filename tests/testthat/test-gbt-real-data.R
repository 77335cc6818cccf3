skip_if_not_installed("modeldata")

held_out_loss <- function(y, predicted) {
  if (is.numeric(y)) {
    return(sqrt(mean((y - predicted)^2)))
  }
  probabilities <- if (is.matrix(predicted)) predicted else cbind(1 - predicted, predicted)
  -mean(log(probabilities[cbind(seq_along(y), as.integer(y))]))
}

# Each with its outcome, and the share of a constant's loss that a working model stays below.
tables <- list(
  ames = list("Sale_Price", 0.4), credit_data = list("Status", 0.8), hpc_data = list("class", 0.5)
)

for (name in names(tables)) {
  data <- getExportedValue("modeldata", name)
  outcome <- tables[[name]][[1]]

  test_that(paste(name, "is predicted well on held-out rows"), {
    held <- seq_len(nrow(data)) %% 4 == 0
    fit <- gbt_fit(stats::reformulate(".", outcome), data[!held, ], nrounds = 50, seed = 1)
    loss <- function(nrounds) {
      predicted <- suppressWarnings(predict(fit, data[held, ], nrounds = nrounds))
      held_out_loss(data[[outcome]][held], predicted)
    }
    expect_lt(loss(50) / loss(0), tables[[name]][[2]])
  })

  test_that(paste(name, "gives the CPU's model on the GPU"), {
    skip_without_gpu()
    x <- data[names(data) != outcome]
    expect_same_on_gpu(list(x = x, y = data[[outcome]], nrounds = 20, seed = 1))
  })
}
