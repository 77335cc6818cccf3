# The outcome falls with `up` in places, and all predictors interact.
x <- withr::with_seed(7, data.frame(
  up = runif(300), down = runif(300), other = replace(runif(300), 1:30, NA)
))
cases <- withr::with_seed(8, loss_cases(
  with(x, sin(9 * up) + cos(9 * down) + 3 * (up - down) * (is.na(other) | other > 0.5) + rt(300, 5))
))
grid <- expand.grid(up = 0:24 / 24, down = 0:24 / 24, other = c(NA, 0.2, 0.8))
growths <- list(
  list(max_depth = 5), list(grow_policy = "lossguide", max_leaves = 14, max_depth = 0)
)

fit_case <- function(case, growth, device, ...) {
  settings <- list(x = x, nrounds = 3, learning_rate = 0.7, min_child_weight = 0.01, seed = 1)
  do.call(gbt_fit, c(settings, case, growth, device = device, list(...)))
}

# The largest step against either constraint, in the links and, but for softmax, the responses.
worst_step <- function(fit) {
  types <- c("link", if (fit$objective$name != "softmax") "response")
  values <- unlist(lapply(types, function(type) predict(fit, grid, type)))
  values <- array(values, c(25, 25, length(values) / 625))
  max(values[-25, , ] - values[-1, , ], values[, -1, ] - values[, -25, ])
}

test_on_devices("monotone constraints hold under every loss and growth", function(device) {
  for (name in names(cases)) {
    expect_gt(worst_step(fit_case(cases[[name]], growths[[1]], "cpu")), 0, label = name)
    for (growth in growths) {
      fit <- fit_case(cases[[name]], growth, device, monotone_constraints = c(up = 1, down = -1))
      expect_true(any(c("up", "down") %in% gbt_trees(fit)$feature), label = name)
      expect_lte(worst_step(fit), 0, label = name)
    }
  }
})

test_on_devices("so do interaction constraints", function(device) {
  groups <- list(c("up", "other"), c("down", "other"))
  mixes <- function(fit) {
    vapply(paths_of(gbt_trees(fit)), function(path) all(c("up", "down") %in% path), NA)
  }
  for (name in names(cases)) {
    expect_true(any(mixes(fit_case(cases[[name]], growths[[1]], "cpu"))), label = name)
    for (growth in growths) {
      fit <- fit_case(cases[[name]], growth, device, interaction_constraints = groups)
      expect_false(any(mixes(fit)), label = name)
      expect_identical(max(lengths(lapply(paths_of(gbt_trees(fit)), unique))), 2L, label = name)
    }
  }
})

test_that("a constraint that the data obeys costs refitted leaves little", {
  data <- withr::with_seed(9, transform(data.frame(a = runif(2000)), y = 5 * a^2 + rt(2000, 2)))
  for (objective in c("absolute", "huber")) {
    fit <- gbt_fit(y ~ a, data, objective = objective, nrounds = 60, monotone_constraints = 1)
    expect_lt(mean(abs(predict(fit, data) - 5 * data$a^2)), 0.15)
  }
})

test_that("every loss ignores rows of weight zero, continues, and explains its links", {
  skip_if_not_installed("survival")
  kept <- seq_len(300) %% 4 != 0
  for (name in names(cases)) {
    case <- cases[[name]]
    fit <- fit_case(case, list(), "cpu", weights = as.double(kept))
    rest <- c(list(x[kept, ], take_rows(case$y, kept), query = case$query[kept]), fit$params)
    expect_same_model(model_of(do.call(gbt_fit, rest), x), model_of(fit, x), name)
    more <- gbt_fit(x, case$y, weights = kept, query = case$query, init_model = fit, nrounds = 2)
    rest$nrounds <- 5
    expect_same_model(model_of(more, x), model_of(do.call(gbt_fit, rest), x), name)
    shares <- predict(fit, x[1:5, ], "contrib")
    totals <- apply(shares, setdiff(seq_along(dim(shares)), 2), sum)
    expect_equal(totals, predict(fit, x[1:5, ], "link"), label = name)
  }
})
