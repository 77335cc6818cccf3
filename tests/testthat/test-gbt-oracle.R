# Continuous weights keep different splits from tying, which doubles would settle by rounding.
oracle_case <- function(seed) {
  withr::local_seed(seed)
  rows <- 120
  x <- droplevels(random_frame(rows, 5))
  growth <- random_growth()
  growth[c("nrounds", "max_depth", "max_bin")] <- list(2, one_of(2, 3, 4), 255)
  growth$cat_penalty <- 0
  signal <- random_signal(x)
  y <- list(signal, signal > stats::median(signal), cut(rank(signal), 3))[[seed %% 3 + 1]]
  c(list(x = x, y = y, weights = runif(rows, 0.5, 4)), growth, random_constraints(x))
}

test_on_devices("the trees are those of a plain grower", function(device) {
  splits <- 0
  for (seed in random_seeds(24)) {
    case <- oracle_case(seed)
    fit <- fit_case(case, device, nthreads = 2)
    expected <- oracle_boost(case$x, case$y, case$weights, fit$params)
    links <- unname(predict(fit, case$x, "link", device = device))
    expect_equal(links, expected$links, tolerance = 1e-9, label = paste("Case", seed))
    expect_equal(sort(gbt_trees(fit)$gain), expected$gains, tolerance = 1e-9)
    splits <- splits + length(expected$gains)
  }
  expect_gt(splits, 200)
})

test_on_devices("gbt_trees() holds the model exactly", function(device) {
  for (seed in 1:9) {
    case <- utils::modifyList(oracle_case(seed), list(max_bin = 7))
    fit <- fit_case(case, device, nthreads = 2)
    # Shuffled columns take routes that training did not, with missing values in every one.
    x <- withr::with_seed(seed, list2DF(lapply(case$x, function(v) sample(replace(v, 1:9, NA)))))
    expect_identical(unname(predict(fit, x, "link", device = device)), walk_trees(fit, x))
  }
})

test_on_devices("a split of a factor is the best of all subsets of its levels", function(device) {
  for (seed in 1:24) {
    withr::local_seed(seed)
    level <- factor(sample(sample(2:9, 1), 200, replace = TRUE))
    level[runif(200) < seed %% 2 * 0.2] <- NA
    groups <- as.integer(addNA(level, ifany = TRUE))
    y <- rnorm(10)[groups] + rnorm(200)
    weights <- rexp(200)
    fit <- gbt_fit(data.frame(level), y,
      weights = weights, nrounds = 1, max_depth = 1, max_cat_to_onehot = 1, cat_smooth = 0,
      cat_l2 = 0, min_data_per_group = 1, min_child_weight = 0, reg_lambda = seed %% 3,
      device = device
    )
    subsets <- as.matrix(expand.grid(rep(list(0:1), max(groups))))[-c(1, 2^max(groups)), ]
    g <- rowsum(weights * (fit$base_link - y), groups)
    h <- rowsum(weights, groups)
    score <- function(sets) (sets %*% g)^2 / (sets %*% h + seed %% 3)
    gains <- score(subsets) + score(1 - subsets) - sum(g)^2 / (sum(h) + seed %% 3)
    expect_equal(gbt_trees(fit)$gain[1], max(gains), tolerance = 1e-9)
    best <- subsets[which.max(gains), groups]
    expect_equal(abs(stats::cor(predict(fit, data.frame(level)), best)), 1)
  }
})

# Small tables always take the wide format, so one size is above that limit.
test_on_devices("an extreme weight or outcome does not round other rows away", function(device) {
  for (rows in c(2000, 40000)) {
    withr::local_seed(rows)
    x <- data.frame(rare = seq_len(rows) == 1, a = sample(6, rows, TRUE), b = sample(6, rows, TRUE))
    y <- sin(x$a) + x$b / 4 + rnorm(rows, sd = 0.1)
    ones <- rep(1, rows)
    cases <- list(
      list(y = y, weights = ones), list(y = y, weights = replace(ones, 1, 1e6)),
      list(y = replace(y, 1, 1e9), weights = ones)
    )
    for (case in cases) {
      fit <- expect_no_warning(gbt_fit(x, case$y,
        weights = case$weights, base_score = 0, nrounds = 2, max_depth = 3, learning_rate = 0.5,
        device = device
      ))
      expected <- oracle_boost(x, case$y, case$weights, fit$params)$links
      expect_gt(stats::sd(expected[-1]), 0.3)
      expect_lt(max(abs(predict(fit, x) - expected)[-1]), 1e-4)
    }
  }
})
