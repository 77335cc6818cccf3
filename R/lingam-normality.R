# The p-value of the test of D'Agostino and Pearson (1973), which turns skewness and kurtosis into
# normal scores. Jarque and Bera's simpler test takes 100 uniform errors for Gaussian.
normality_p <- function(skewness, excess_kurtosis, n) {
  if (n < 8) {
    return(rep(NA_real_, length(skewness)))
  }
  n <- as.double(n)
  squares <- skewness_score(skewness, n)^2 + kurtosis_score(excess_kurtosis, n)^2
  stats::pchisq(squares, 2, lower.tail = FALSE)
}

# D'Agostino (1970).
skewness_score <- function(skewness, n) {
  standard <- skewness * sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
  tails <- 3 * (n^2 + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
  w_squared <- sqrt(2 * (tails - 1)) - 1
  asinh(standard * sqrt((w_squared - 1) / 2)) / sqrt(log(w_squared) / 2)
}

# Anscombe and Glynn (1983). A kurtosis below the range of their approximation scores -Inf.
kurtosis_score <- function(excess, n) {
  variance <- 24 * n * (n - 2) * (n - 3) / ((n + 1)^2 * (n + 3) * (n + 5))
  standard <- (excess + 6 / (n + 1)) / sqrt(variance)
  skew <- 6 * (n^2 - 5 * n + 2) / ((n + 7) * (n + 9)) *
    sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
  freedom <- 6 + 8 / skew * (2 / skew + sqrt(1 + 4 / skew^2))
  ratio <- (1 - 2 / freedom) / pmax(0, 1 + standard * sqrt(2 / (freedom - 4)))
  (1 - 2 / (9 * freedom) - ratio^(1 / 3)) / sqrt(2 / (9 * freedom))
}
