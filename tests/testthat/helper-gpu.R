# A machine that is meant to have a card must not pass by skipping.
skip_without_gpu <- function() {
  if (gpu_available()) {
    return(invisible())
  }
  if (isTRUE(as.logical(Sys.getenv("ESPALIER_REQUIRE_GPU")))) {
    stop("ESPALIER_REQUIRE_GPU is set, but no GPU is usable. ", gpu_info()$problem)
  }
  testthat::skip("no usable GPU")
}

# Defines a test once for each device. `code` is a function of the device's name.
test_on_devices <- function(description, code) {
  testthat::test_that(paste(description, "(cpu)"), {
    code("cpu")
  })
  testthat::test_that(paste(description, "(cuda)"), {
    skip_without_gpu()
    code("cuda")
  })
}
