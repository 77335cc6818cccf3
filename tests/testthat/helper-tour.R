# A tour of the core: small jobs that between them reach every entry point and every kernel. Each
# is a function of the device. Faults, digests, gctorture() and compute-sanitizer all run on these,
# so a new entry point or kernel needs a job here. They use neither testthat nor the other helpers.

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
  depth <- if (NROW(case$x) > 100) 5 else 2
  settings <- list(nrounds = 2, max_depth = depth, min_data_per_group = 1, seed = 1)
  case <- c(case, settings[!names(settings) %in% names(case)], device = device)
  # The small tour's trees are too shallow for `max_leaves` to matter.
  fit <- suppressWarnings(do.call(gbt_fit, case), classes = "espalier_warning_no_effect")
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
      x = x, y = y > 12, subsample = 0.5, colsample_bynode = 0.75, max_leaves = 6,
      grow_policy = "lossguide", eval_metric = c("auc", "aucpr", "logloss")
    ),
    softmax = list(
      x = x, y = factor(y %/% 4 %% 3), weights = 1 + tour_draws(rows, 389, 4), subsample = 0.6,
      sampling_method = "gradient_based", monotone_constraints = c(fine = 1),
      interaction_constraints = list(c("fine", "many"))
    )
  )
}

loss_tour_cases <- function(rows) {
  data <- tour_table(rows)
  y <- data$y
  # What survival::Surv() makes.
  censored <- function(type, ...) structure(cbind(y, ...), type = type, class = "Surv")
  interval <- censored("interval", 2 * y, seq_len(rows) %% 4)
  cases <- list(
    absolute = list(y = y, weights = NULL),
    huber = list(y = y),
    quantile = list(y = y, quantile_alpha = c(0.25, 0.75)),
    outcomes = list(y = cbind(y, replace(y %% 4, y > 15, NA)), objective = "tweedie"),
    vectors = list(
      y = y, objective = "quantile", quantile_alpha = 1:3 / 4, multi_strategy = "multi_output_tree"
    ),
    poisson = list(y = floor(y), offset = tour_draws(rows, 17, 4) / 8),
    gamma = list(y = y),
    tweedie = list(y = floor(y / 8)),
    cox = list(y = censored("right", y %% 3 > 1), eval_metric = c("deviance", "concordance")),
    aft = list(y = interval, aft_loss_distribution_scale = 0.25),
    extreme = list(y = interval, objective = "aft", aft_loss_distribution = "extreme"),
    lambdarank = list(y = y %/% 8, query = seq_len(rows) %/% 12),
    user = list(
      y = y, objective = function(link, y) list(gradient = link - y, hessian = 1 + 0 * y),
      eval_metric = function(link, y) max(abs(link - y))
    )
  )
  shared <- list(x = data$x, weights = (1 + tour_draws(rows, 389, 4)) / 4, eval_set = 0.25)
  complete <- function(case, loss) utils::modifyList(c(shared, objective = loss), case)
  Map(complete, cases, names(cases))
}

tree_tour <- function(rows) {
  cases <- c(tree_cases(rows), loss_tour_cases(rows))
  if (requireNamespace("Matrix", quietly = TRUE)) {
    values <- matrix(pmax(0, tour_draws(3 * rows, 7919, 100) - 90), rows)
    cases$sparse <- list(x = Matrix::Matrix(values, sparse = TRUE), y = values[, 1] - values[, 2])
  }
  cases$continued <- c(cases$squared, list(init_model = tour_fit(cases$squared)))
  x <- cases$softmax$x
  y <- cases$squared$y
  fit <- tour_fit(cases$softmax)
  with_derived <- c(cases$squared[c("x", "y")], list(
    eval_set = cases$squared[c("x", "y")], derive = c("means", "counts", "pairs", "within")
  ))
  derived <- tour_fit(with_derived)
  cases$linear <- c(cases$softmax[c("x", "y", "weights", "subsample")], list(
    linear_tree = TRUE, max_leaves = 6, eval_set = cases$softmax[c("x", "y", "weights")]
  ))
  linear <- tour_fit(cases$linear)
  cases$dart <- c(cases$squared[c("x", "y")], list(
    booster = "dart", rate_drop = 0.9, skip_drop = 0, num_parallel_tree = 2, subsample = 0.5
  ))
  dart <- tour_fit(cases$dart)
  halves <- gbt_shards(split(cbind(x, y), seq_len(rows) > rows / 2), identity)
  explain <- function(type) function(device) predict(fit, utils::head(x, 50), type, device = device)
  four_folds <- function(way) {
    function(device) {
      Sys.setenv(ESPALIER_GPU_SETS = way)
      on.exit(Sys.unsetenv("ESPALIER_GPU_SETS"))
      gbt_cv(x, y,
        nfold = 4, nrounds = 2, max_depth = 3, objective = "huber", subsample = 0.7, seed = 1,
        sampling_method = "gradient_based", min_data_per_group = 1, device = device
      )$predictions
    }
  }
  c(
    lapply(cases, function(case) function(device) tour_fit(case, device)),
    sapply(c("leaf", "contrib", "interaction"), explain),
    response = function(device) predict(fit, x, device = device),
    linear_response = function(device) predict(linear, x, device = device),
    linear_contrib = function(device) predict(linear, x[1:9, ], "contrib", device = device),
    dart_response = function(device) predict(dart, x, nrounds = 1, device = device),
    trees = function(device) gbt_trees(fit),
    prepared = function(device) tour_fit(list(x = gbt_data(x, y)), device),
    prepared_shards = function(device) tour_fit(list(x = gbt_data(y ~ ., halves)), device),
    derived = function(device) tour_fit(with_derived, device),
    derived_response = function(device) predict(derived, x, device = device),
    derived_pairs = function(device) predict(derived, x[1:9, ], "interaction", device = device),
    side_by_side = four_folds("blocks"),
    overlapped = four_folds("streams"),
    folds = function(device) {
      gbt_cv(x, y, nfold = 2, nrounds = 1, max_depth = 1, seed = 1, device = device)$predictions
    }
  )
}

distribution_tour <- function(rows) {
  data <- tour_table(rows)
  shared <- list(x = data$x, y = ceiling(data$y), eval_set = 0.25, eval_metric = c("nll", "crps"))
  cases <- list(
    negative_binomial = list(objective = "negative_binomial", negative_binomial_size = 3),
    gamma_shape = list(objective = "gamma", gamma_shape = 3)
  )
  lapply(cases, function(case) function(device) tour_fit(c(shared, case), device))
}

survival_tour <- function(rows) {
  data <- tour_table(rows)
  table <- data$x
  ends <- ceiling(data$y)
  status <- tour_draws(rows, 53, 3) > 0
  table$right <- structure(cbind(ends, status), type = "right", class = "Surv")
  table$spells <- structure(cbind(ends %/% 3, ends, status), type = "counting", class = "Surv")
  cases <- list(
    efron = list(
      formula = spells ~ fine + many + strata(few), data = table, ties = "efron", eval_set = 0.25,
      eval_metric = c("deviance", "concordance")
    ),
    cox_brier = list(formula = right ~ fine + strata(few), data = table, eval_metric = "brier"),
    aft_brier = list(x = data$x, y = table$right, objective = "aft", eval_metric = "brier")
  )
  lapply(cases, function(case) {
    function(device) {
      fit <- tour_fit(case, device)
      means <- predict(fit, table[1:3, ], "rmst", times = c(5, 20), device = device)
      list(fit$forest, fit$history, fit$baseline, means)
    }
  })
}

causal_tour <- function(rows) {
  errors <- matrix(tour_draws(3 * rows, 7919, 1009), rows)^2 / 2^20
  x <- cbind(a = errors[, 1] + 2 * errors[, 3], b = errors[, 2], c = errors[, 3])
  x[-1, "b"] <- x[-1, "b"] + x[-rows, "a"]
  direct <- lingam_fit(x, device = "cpu")
  series <- lingam_var_fit(x, lags = 1, device = "cpu")
  job <- function(f, ...) {
    function(device) {
      result <- f(..., device = device)
      if (is.list(result)) result$device <- NULL
      result
    }
  }
  list(
    direct = job(lingam_fit, x),
    groups = job(lingam_fit, x, group = rep_len(1:2, rows)),
    kernel = job(lingam_fit, x[1:40, ], measure = "kernel"),
    latent = job(lingam_latent_fit, x[, c("a", "c")], seed = 1),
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

# The kernels' variants for many columns or levels, deep trees, long queries and streamed tables.
wide_tour <- function() {
  x <- matrix(tour_draws(24 * 12000, 7919, 101)^2, 12000)
  fit_columns <- function(count) {
    function(device) {
      Sys.setenv(ESPALIER_GPU_MULTIPROCESSORS = "1")
      on.exit(Sys.unsetenv("ESPALIER_GPU_MULTIPROCESSORS"))
      tour_fit(list(x = x[, 1:count], y = x[, 1] + x[, count], nrounds = 1), device)
    }
  }
  chain <- tour_fit(list(x = diag(70), y = 1:70, nrounds = 1, max_depth = 0, reg_lambda = 0))
  some <- diag(70)[34:36, ]
  explain <- function(type) function(device) predict(chain, some, type, device = device)
  causal <- lingam_fit(x[1:200, 1:6], device = "cpu")
  # Either table exceeds the limit. A prediction codes only the columns that its trees use.
  broad <- matrix(tour_draws(200 * 6000, 7919, 7), 6000)
  shallow <- list(x = broad, y = rowSums(broad), nrounds = 1, max_depth = 2)
  long <- x[rep(seq_len(nrow(x)), 4), ]
  forest <- tour_fit(list(x = x, y = rowSums(x), nrounds = 4))
  streamed <- function(job) {
    function(device) {
      old <- options(espalier.gpu_memory = 1e6)
      on.exit(options(old))
      job(device)
    }
  }
  fit_levels <- function(...) {
    level <- tour_draws(3000, 613, 700)
    case <- list(x = data.frame(factor(level), x[1:3000, 1]), y = level %% 7, nrounds = 1, ...)
    function(device) tour_fit(case, device)
  }
  list(
    levels = fit_levels(), best_levels = fit_levels(max_leaves = 5, max_cat_threshold = 600),
    twelve = fit_columns(12), all = fit_columns(24), contrib = explain("contrib"),
    interaction = explain("interaction"),
    independence = function(device) lingam_independence(causal, device = device),
    query = function(device) {
      rows <- 1:2100
      case <- list(x = x[rows, 1:2], y = x[rows, 1] %% 4, query = rows > 2050, eval_metric = "ndcg")
      tour_fit(case, device)
    },
    streamed = streamed(function(device) tour_fit(shallow, device)),
    streamed_response = streamed(function(device) predict(forest, long, device = device))
  )
}

# The searches, which are too long to repeat for every fault.
search_tour <- function() {
  data <- tour_table(300)
  list(
    chosen = function(device) gbt_fit(data$x, data$y, seed = 1, device = device),
    spread = function(device) {
      case <- list(objective = "normal", eval_set = 0.25, eval_metric = c("nll", "crps"))
      tour_fit(c(list(x = data$x, y = data$y^2), case), device)
    },
    size = function(device) {
      tour_fit(list(x = data$x, y = ceiling(data$y), objective = "negative_binomial"), device)
    },
    tuned = function(device) {
      tuned <- gbt_tune(data$x, data$y, configs = 4, nfold = 3, seed = 1, device = device)
      c(tuned[c("leaderboard", "predictions", "estimate")], tuned$model[c("bins", "forest")])
    },
    nonlinear = function(device) {
      cause <- tour_draws(400, 7919, 1009) / 512
      other <- tour_draws(400, 613, 997) / 512
      effect <- 4 * (cause > 0.7) + cause * other * other + tour_draws(400, 211, 401) / 512
      fit <- lingam_nonlinear_fit(cbind(effect, cause, other), seed = 1, device = device)
      list(fit$order, fit$adjacency, residuals(fit), fit$models$effect$booster$forest)
    }
  )
}

core_tour <- function(rows) {
  c(tree_tour(rows), survival_tour(rows), distribution_tour(rows), causal_tour(rows))
}

# Of every number that the core returned, bit for bit.
digest_of <- function(result) {
  if (inherits(result, c("espalier_gbt", "espalier_lingam", "espalier_lingam_bootstrap"))) {
    fields <- c(
      "bins", "base_link", "forest", "history", "order", "adjacency", "group_adjacency",
      "lag_adjacency", "intercept", "replicates"
    )
    result <- unclass(result)[fields]
  }
  numbers <- rapply(list(result), function(x) if (is.numeric(x) || is.logical(x)) as.double(x))
  stopifnot(length(numbers) > 0)
  path <- tempfile()
  on.exit(unlink(path))
  writeBin(unname(replace(numbers, is.na(numbers), -1)), path, endian = "big")
  unname(tools::md5sum(path))
}

# The lines of digests.txt. Gradients take their narrow format only above 32768 rows.
tour_digests <- function(device, searches = TRUE) {
  large <- core_tour(33000)[c("squared", "logistic", "softmax", "quantile", "sparse", "direct")]
  jobs <- c(core_tour(700), large = large, wide = wide_tour(), if (searches) search_tour())
  results <- lapply(jobs, function(job) job(device))
  # Their p-values come from R's distribution functions, whose last digits vary.
  results[c("independence", "wide.independence", "errors")] <- NULL
  paste(vapply(results, digest_of, ""), names(results))
}
