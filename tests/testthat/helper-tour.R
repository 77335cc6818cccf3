# A tour of the core: small jobs that between them reach every entry point and every kernel. Each
# is a function of the device. Faults, gctorture() and the sanitizers all run on these, so a new
# entry point or kernel needs a job here.

# Whole-number arithmetic, which is the same everywhere.
tour_draws <- function(rows, step, range) {
  (seq_len(rows) * step + seq_len(rows)^2 %% 9973) %% 10007 %% range
}

tour_table <- function(rows) {
  draw <- function(step, range) tour_draws(rows, step, range)
  x <- data.frame(
    fine = draw(7919, 10007) / 64, coarse = replace(draw(104729, 12), draw(31, 9) == 0, NA),
    few = letters[1 + draw(613, 3)], many = factor(draw(2741, 20))
  )
  list(x = x, y = 1 + abs(x$fine - 80) / 8 + draw(2741, 20) %% 7 * draw(613, 3) + draw(4409, 5))
}

tour_fit <- function(case, device = "cpu") {
  settings <- list(nrounds = 2, max_depth = 2, min_data_per_group = 1, seed = 1, device = device)
  fit <- do.call(gbt_fit, c(case, settings[setdiff(names(settings), names(case))]))
  fit$device <- "either"
  fit
}

tree_cases <- function(rows) {
  data <- tour_table(rows)
  x <- data$x
  y <- data$y
  list(
    squared = c(data, list(max_bin = 1000, eval_set = 0.25, early_stopping_rounds = 1)),
    logistic = list(
      x = x, y = y > 12, subsample = 0.5, colsample_bynode = 0.75, max_leaves = 3,
      grow_policy = "lossguide", eval_metric = c("auc", "aucpr", "logloss")
    ),
    softmax = list(
      x = x, y = factor(y %/% 4 %% 3), weights = 1 + tour_draws(rows, 389, 4), subsample = 0.6,
      sampling_method = "gradient_based", monotone_constraints = c(fine = 1),
      interaction_constraints = list(c("fine", "many"))
    )
  )
}

tree_tour <- function(rows) {
  cases <- tree_cases(rows)
  if (requireNamespace("Matrix", quietly = TRUE)) {
    values <- matrix(pmax(0, tour_draws(3 * rows, 7919, 100) - 90), rows)
    cases$sparse <- list(x = Matrix::Matrix(values, sparse = TRUE), y = values[, 1] - values[, 2])
  }
  cases$continued <- c(cases$squared, list(init_model = tour_fit(cases$squared)))
  fit <- tour_fit(cases$softmax)
  types <- c("response", "leaf", "contrib", "interaction")
  c(
    lapply(cases, function(case) function(device) tour_fit(case, device)),
    sapply(types, function(type) {
      function(device) predict(fit, cases$softmax$x[1:50, ], type, device = device)
    }),
    trees = function(device) gbt_trees(fit)
  )
}

causal_tour <- function(rows) {
  errors <- matrix(tour_draws(3 * rows, 7919, 1009), rows)^2 / 2^20
  x <- cbind(a = errors[, 1] + 2 * errors[, 3], b = errors[, 2], c = errors[, 3])
  direct <- lingam_fit(x, device = "cpu")
  series <- lingam_var_fit(x, lags = 1, device = "cpu")
  job <- function(f, ...) {
    function(device) {
      result <- f(..., device = device)
      if (is.list(result)) without_device(result) else result
    }
  }
  list(
    direct = job(lingam_fit, x),
    groups = job(lingam_fit, x, group = rep_len(1:2, rows)),
    kernel = job(lingam_fit, x[1:40, ], measure = "kernel"),
    series = job(lingam_var_fit, x, max_lags = 2),
    bootstrap = job(lingam_bootstrap, direct, times = 2, seed = 1),
    series_bootstrap = job(lingam_bootstrap, series, times = 2, seed = 1),
    effects = job(lingam_effects, direct, method = "regression"),
    independence = job(lingam_independence, direct),
    paths = function(device) lingam_effects(series),
    errors = function(device) summary(direct),
    forecast = function(device) predict(series)
  )
}

core_tour <- function(rows = 300) {
  c(tree_tour(rows), causal_tour(rows))
}
