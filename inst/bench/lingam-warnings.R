# How often the causal fits' warnings fire, on sound data and on data that break the model.
# Rscript inst/bench/lingam-warnings.R
library(espalier)
set.seed(1)

# The percentage of 200 fits that draw a warning.
warned <- function(fit) {
  round(100 * mean(replicate(200, inherits(tryCatch(fit(), warning = identity), "warning"))))
}

noise <- function(n) runif(n, -1, 1)
autoregression <- function(...) {
  function(n) utils::tail(c(stats::filter(noise(n + 300), c(...), "recursive")), n)
}
series <- list(
  "noise" = noise,
  "heavy tails" = function(n) rt(n, 2),
  "AR 0.5" = autoregression(0.5),
  "AR 0.8" = autoregression(0.8),
  "AR 0.9" = autoregression(0.9),
  "AR 0.98" = autoregression(0.98),
  "AR 1.6, -0.7" = autoregression(1.6, -0.7),
  "season of 12" = function(n) sin(seq_len(n) * pi / 6) + noise(n),
  "random walk" = function(n) cumsum(noise(n)),
  "noisy walk" = function(n) cumsum(noise(n)) + 3 * noise(n),
  "weak trend" = function(n) seq_len(n) / n + noise(n),
  "strong trend" = function(n) 10 * seq_len(n) / n + autoregression(0.5)(n),
  "growth" = function(n) exp(3 * seq_len(n) / n) + noise(n)
)
cat("Three independent series, by their length\n")
print(sapply(c("30" = 30, "100" = 100, "300" = 300, "3000" = 3000), function(n) {
  vapply(series, function(draw) {
    warned(function() lingam_var_fit(replicate(3, draw(n)), lags = 1, nthreads = 1))
  }, 0)
}))

effects <- list(
  "continuous" = function(x) x + noise(length(x)),
  "one decimal" = function(x) round(x + noise(length(x)), 1),
  "counts near 10" = function(x) rpois(length(x), 10 + 5 * x),
  "counts near 1" = function(x) rpois(length(x), 1 + x),
  "rating of 5" = function(x) round(3 + x + noise(length(x))),
  "0/1" = function(x) as.double(x + noise(length(x)) > 0)
)
cat("A cause and its effect, by the number of rows\n")
print(sapply(c("30" = 30, "100" = 100, "3000" = 3000), function(n) {
  vapply(effects, function(effect) {
    warned(function() {
      x <- noise(n)
      lingam_fit(cbind(x, y = effect(x)), nthreads = 1)
    })
  }, 0)
}))
