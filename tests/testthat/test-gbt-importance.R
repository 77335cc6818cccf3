fit <- gbt_fit(cbind(constant = 1, iris[1:4]), iris$Species, nrounds = 6)

test_that("importance is each feature's share of the splits in the first rounds", {
  splits <- subset(gbt_trees(fit), !is.na(feature) & round <= 4)
  importance <- gbt_importance(fit, nrounds = 4)
  share <- function(amounts) {
    totals <- vapply(importance$feature, function(name) sum(amounts[splits$feature == name]), 0)
    unname(totals) / sum(amounts)
  }
  expect_equal(importance, data.frame(
    feature = importance$feature, gain = share(splits$gain), cover = share(splits$cover),
    frequency = share(rep(1, nrow(splits)))
  ))
  expect_setequal(importance$feature, fit$schema$names)
  expect_false(is.unsorted(-importance$gain))
  expect_identical(gbt_importance(replace(fit, "best_round", 4L)), importance)
})

test_that("without splits every share is zero", {
  expect_identical(
    gbt_importance(fit, nrounds = 0),
    data.frame(feature = fit$schema$names, gain = 0, cover = 0, frequency = 0)
  )
})

test_that("bad arguments and damaged fits are refused", {
  expect_refusal(gbt_importance(iris), "fit")
  expect_refusal(gbt_importance(fit, nrounds = 7), "nrounds")
  expect_refusal(gbt_importance(replace(fit, "best_round", 7L)), "best_round")
  for (field in c("gain", "cover", "feature")) {
    damaged <- fit
    damaged$forest[[field]][1] <- NA
    expect_refusal(gbt_importance(damaged), field)
  }
})
