# Fits that version 0.1.0 saved, with what it made of them. Every later version must agree, so the
# file is never written again: a new format gets a file of its own.
saved <- readRDS(test_path("gbt-format-1.rds"))

test_on_devices("fits saved in format 1 predict as they did", function(device) {
  for (name in names(saved)) {
    case <- saved[[name]]
    expect_identical(case$fit$format_version, 1L)
    for (type in names(case$predictions)) {
      predicted <- suppressWarnings(
        predict(case$fit, case$newdata, type, offset = case$offset, device = device),
        classes = "espalier_warning_unseen_level"
      )
      # A better method for SHAP values may round otherwise.
      tolerance <- if (type == "contrib") 1e-12
      expect_identical(predicted, case$predictions[[type]], label = name, tolerance = tolerance)
    }
  }
})

test_that("they can still be listed, printed and continued", {
  for (case in saved) {
    expect_identical(gbt_trees(case$fit)[names(case$trees)], case$trees)
    expect_output(print(case$fit), "Gradient-boosted trees")
  }
  case <- saved$unnamed
  longer <- gbt_fit(case$newdata, 1:12, init_model = case$fit, nrounds = 1)
  expect_identical(predict(longer, case$newdata, nrounds = 2), case$predictions$response)
})
