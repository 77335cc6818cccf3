# Seeded random configurations. A feature of gbt_fit() joins them through random_case().

# ESPALIER_RANDOM_CASES, such as "2000" or "17:19", replaces the quick share of seeds.
random_seeds <- function(count) {
  ends <- as.integer(strsplit(Sys.getenv("ESPALIER_RANDOM_CASES", count), ":")[[1]])
  if (length(ends) == 1) seq_len(ends) else seq(ends[1], ends[2])
}

one_of <- function(...) {
  list(...)[[sample.int(...length(), 1)]]
}

sometimes <- function(value, chance = 0.3) {
  if (runif(1) < chance) value
}

random_factor <- function(rows, levels, ordered = FALSE) {
  codes <- sample.int(levels, rows, replace = TRUE, prob = one_of(NULL, 1 / seq_len(levels)))
  factor(codes, seq_len(levels), paste0("l", seq_len(levels)), ordered = ordered)
}

random_column <- function(rows) {
  column <- switch(sample.int(8, 1),
    rnorm(rows),
    runif(rows),
    sample.int(one_of(1, 3, 20, 400), rows, replace = TRUE),
    runif(rows) < 0.3,
    rexp(rows) * (runif(rows) < 0.1),
    random_factor(rows, one_of(2, 3, 4)),
    random_factor(rows, one_of(5, 33, 70, 300, 1500)),
    random_factor(rows, 9, ordered = TRUE)
  )
  column[runif(rows) < one_of(0, 0, 0.05, 0.6)] <- NA
  column
}

random_frame <- function(rows, columns) {
  x <- list2DF(replicate(columns, random_column(rows), simplify = FALSE))
  # Equal columns tie on every gain.
  x[[columns]] <- x[[one_of(1, columns, columns)]]
  stats::setNames(x, paste0("x", seq_len(columns)))
}

# Some columns are full enough to be stored densely.
random_sparse <- function(rows, columns) {
  stored <- runif(rows * columns) < rep(sample(c(0.01, 0.1, 0.5), columns, TRUE), each = rows)
  x <- matrix(0, rows, columns, dimnames = list(NULL, paste0("x", seq_len(columns))))
  x[stored] <- round(rnorm(sum(stored)), one_of(0, 4))
  x[stored & runif(length(x)) < one_of(0, 0.1)] <- NA
  Matrix::Matrix(x, sparse = TRUE, doDiag = FALSE)
}

random_signal <- function(x) {
  signal <- rnorm(nrow(x))
  for (j in sample.int(ncol(x), min(ncol(x), 4))) {
    effect <- sin(2 * as.numeric(x[, j]))
    signal <- signal + replace(effect, is.na(effect), rnorm(1))
  }
  signal
}

random_outcome <- function(signal) {
  classes <- one_of(3, 4, 7)
  switch(sample.int(4, 1),
    list(y = signal * one_of(1, 1e-9, 1e9)),
    list(y = round(signal), base_score = sometimes(0)),
    list(y = signal > one_of(0, 1.5), base_score = sometimes(0.5)),
    list(y = factor(floor(signal) %% classes, seq_len(classes) - 1))
  )
}

# Half of the cases keep their outcome, and the others go through the losses in turn.
random_loss <- function(case, signal, seed) {
  if (seed %% 2 == 1) {
    losses <- loss_cases(signal / 2)
    case[c("y", "base_score")] <- NULL
    case <- c(case, losses[[seed %/% 2 %% length(losses) + 1]])
  }
  c(case, list(offset = sometimes(rnorm(length(signal)) / 2)))
}

# One heavy row calls for the wide format of gradients.
random_weights <- function(rows) {
  one_of(
    NULL, NULL, runif(rows, 0.1, 3), c(1, rpois(rows - 1, 1)), c(1e6, rep(1, rows - 1))
  )
}

random_growth <- function() {
  list(
    nrounds = one_of(1, 2, 3, 5),
    learning_rate = one_of(0.1, 0.5, 1),
    max_depth = one_of(1, 2, 3, 4, 6, 6, 9),
    max_leaves = sometimes(one_of(2, 5, 12, 40), 0.25),
    grow_policy = one_of("depthwise", "lossguide"),
    max_bin = one_of(2, 7, 32, 255, 255, 255, 256, 1000),
    reg_lambda = sometimes(one_of(0, 0.5, 20)),
    reg_alpha = sometimes(one_of(0.1, 2)),
    min_split_loss = sometimes(one_of(0.1, 3)),
    min_child_weight = sometimes(one_of(0, 0.1, 10)),
    min_data_in_leaf = sometimes(one_of(2, 20)),
    max_delta_step = sometimes(0.7, 0.15),
    max_cat_to_onehot = sometimes(one_of(1, 40, 2000)),
    max_cat_threshold = sometimes(one_of(1, 3, 10000)),
    cat_smooth = sometimes(one_of(0, 3)),
    cat_l2 = sometimes(one_of(0, 3)),
    cat_penalty = sometimes(one_of(0.1, 1)),
    min_data_per_group = sometimes(one_of(1, 5, 30), 0.5)
  )
}

random_sampling <- function() {
  list(
    subsample = sometimes(one_of(0.1, 0.5, 0.9), 0.5),
    sampling_method = one_of("uniform", "gradient_based"),
    colsample_bytree = sometimes(0.6),
    colsample_bylevel = sometimes(0.6),
    colsample_bynode = sometimes(0.6),
    max_thresholds = sometimes(one_of(1, 3, 8)),
    seed = sample.int(1e6, 1)
  )
}

random_constraints <- function(x) {
  names <- colnames(x)
  numeric <- if (is.data.frame(x)) names[!vapply(x, is.factor, NA)] else names
  signs <- stats::setNames(sample(-1:1, length(numeric), replace = TRUE), numeric)
  groups <- replicate(one_of(1, 3, 40), sample(names, min(length(names), 3)), simplify = FALSE)
  list(
    monotone_constraints = sometimes(signs, 0.2),
    interaction_constraints = sometimes(groups, 0.2)
  )
}

# Arguments for gbt_fit(). Every fifth case has over 32768 rows, below which gradients always take
# the wide format.
random_case <- function(seed) {
  withr::local_seed(seed)
  large <- seed %% 5 == 0
  rows <- if (large) 32768 + sample.int(4000, 1) else one_of(9, 64, 257, 1000, 3000)
  columns <- if (large) one_of(2, 5, 9) else one_of(1, 3, 8, 33, 70)
  x <- one_of(random_frame, random_frame, random_frame, random_sparse)(rows, columns)
  weights <- random_weights(rows)
  signal <- random_signal(x)
  case <- c(
    list(x = x, weights = weights), random_outcome(signal),
    random_growth(), random_sampling(), random_constraints(x)
  )
  random_loss(case, signal, seed)
}

# With the arguments that gbt_fit() alone takes, and the `more_rounds` that fit_model() adds.
monitored_case <- function(seed) {
  case <- random_case(seed)
  withr::local_seed(-seed)
  own_rows <- case[intersect(names(case), c("x", "y", "offset", "query"))]
  held <- if (nrow(case$x) > 100) sometimes(one_of(0.3, 0.3, own_rows), 0.4)
  c(case, list(
    eval_set = held, early_stopping_rounds = if (!is.null(held)) sometimes(1, 0.5),
    more_rounds = sometimes(2, 0.2)
  ))
}

# Each setting of the environment changes how the work is done, and must not change the model.
expect_same_under <- function(settings, device, seeds) {
  for (seed in seeds) {
    case <- monitored_case(seed)
    expected <- fit_model(case, "cpu", nthreads = 1)
    for (setting in settings) {
      actual <- withr::with_envvar(setting, fit_model(case, device))
      expect_same_model(actual, expected, paste("Case", seed, names(setting), setting))
    }
  }
}
