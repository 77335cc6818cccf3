# A change here means that results changed. If that is intended, store the new digests with
# Rscript tools/tour.R > tests/testthat/digests.txt
test_on_devices("results have their stored digests", function(device) {
  skip_if_not_installed("Matrix")
  expect_identical(tour_digests(device), readLines(test_path("digests.txt")))
})
