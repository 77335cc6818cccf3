# A model's numbers in single precision.

largest_single <- 2^128 - 2^104
least_single <- 2^-126

as_single <- function(x) {
  readBin(writeBin(as.double(x), raw(), size = 4), "double", length(x), size = 4)
}

# The distance between neighbouring numbers of single precision near `x`.
single_spacing <- function(x) {
  2^(floor(log2(abs(x))) - 23)
}

check_single <- function(x, what) {
  if (any(abs(x) > largest_single)) {
    abort_unexportable(
      "{what} beyond the range of single precision. Rescale the outcome or weights."
    )
  }
  as_single(x)
}

# For each threshold, the least number of single precision that goes right.
#
# The values that round as the threshold does must all go one way. They follow the number that they
# round to, which keeps apart any two training values that single precision can. But a threshold
# such as 0.15, halfway between 0.1 and 0.2, is itself a likely value, and then they follow that.
single_conditions <- function(thresholds, feature, fit) {
  counts <- ifelse(fit$bins$categorical, 0L, fit$bins$counts - 1L)
  before <- cumsum(c(0, counts))
  for (splits in split(seq_along(feature), match(feature, feature))) {
    j <- feature[splits[1]]
    cuts <- fit$bins$edges[before[j] + seq_len(counts[j])]
    check_rounding(thresholds[splits], cuts[is.finite(cuts)], fit$schema$names[j])
  }
  thresholds <- pmax(pmin(thresholds, largest_single), -largest_single)
  rounded <- as_single(thresholds)
  decimal <- as.double(sprintf("%.7g", thresholds))
  likeliest <- ifelse(abs(decimal - thresholds) <= 1e-12 * abs(thresholds), decimal, rounded)
  # A little over half a unit in the last place, and less than one and a half, rounds to the next.
  above <- as_single(pmin(rounded + abs(rounded) * 2^-24 * 1.25, largest_single))
  ifelse(likeliest > thresholds, rounded, replace(above, rounded == 0, least_single))
}

# Refuses or warns of thresholds that single precision moves too far. A fit keeps no rows, so the
# gaps between its cut points stand in for how dense the values are.
check_rounding <- function(thresholds, cuts, name) {
  used <- cuts %in% thresholds
  size <- abs(cuts[used])
  gaps <- pmin(diff(c(-Inf, cuts)), diff(c(cuts, Inf)))
  # The share of a bin that may go the wrong way.
  misplaced <- (single_spacing(cuts) / gaps)[used]
  advice <- "Centre, rescale or round that column, and fit again."
  if (any(size > largest_single | size > 0 & size < least_single | misplaced > 1)) {
    abort_unexportable(paste("the thresholds of {.var {name}} in single precision.", advice))
  }
  whole_numbers <- all(2 * cuts == round(2 * cuts), abs(cuts) < 2^23)
  if (!whole_numbers && sum(misplaced) / (length(cuts) + 1) > 0.002) {
    warn(c(
      "In single precision, some values of {.var {name}} may cross a threshold.",
      paste("xgboost would predict those rows differently.", advice)
    ), "espalier_warning_single_precision")
  }
}
