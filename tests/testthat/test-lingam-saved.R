# The file was written once, in format 1, and must never be written again: it holds `fits`, a
# `bootstrap` of each, and the `answers` that lingam_answers() then gave.
saved <- readRDS(test_path("lingam-cases", "format-1.rds"))

test_on_devices("fits saved in format 1 give the same answers", function(device) {
  withr::local_options(espalier.device = device)
  for (kind in names(saved$fits)) {
    found <- lingam_answers(saved$fits[[kind]], saved$bootstraps[[kind]])
    expected <- saved$answers[[kind]]
    expect_identical(found$core, expected$core)
    expect_equal(found$through_r, expected$through_r, tolerance = 1e-12)
    expect_output(print(saved$fits[[kind]]), "Order: x3, x1, x2")
  }
})

test_on_devices("their data give the same fits, bit for bit, on this machine", function(device) {
  for (fit in saved$fits) {
    found <- lingam_run(fit, device, NULL, "Ordering")
    expect_identical(with_lingam_estimates(fit, found$value$fits, fit$device), fit)
  }
})

fit_uses <- list(
  function(fit) utils::capture.output(print(fit)), residuals, coef, lingam_effects,
  function(fit) suppressWarnings(summary(fit), "espalier_warning"), lingam_independence,
  function(fit) lingam_effects(fit, "regression"),
  function(fit) suppressWarnings(lingam_bootstrap(fit, 1, seed = 1), "espalier_warning"),
  function(fit) if (is_lingam_var(fit)) predict(fit) else check_lingam(fit)
)

expect_damaged <- function(fit, field, value, blamed = field) {
  fit[field] <- list(value)
  for (use in fit_uses) expect_refused(use(fit), paste0("damaged: its field `", blamed, "`"))
}

test_that("a damaged field is named", {
  fit <- saved$fits$groups
  expect_damaged(fit, "order", c(1L, 1L, 9L))
  expect_damaged(fit, "data", fit$data[, 1:2])
  expect_damaged(fit, "group", gl(2, 9))
  expect_damaged(fit, "group", structure(rep(7L, 200), levels = "a", class = "factor"))
  expect_damaged(fit, "group_intercept", list(1, 1), "intercept")
  expect_damaged(fit, "params", list())
  series <- saved$fits$series
  expect_damaged(series, "lags", 9999L)
  expect_damaged(series, "intercept", NULL)
  expect_damaged(series, "var_intercept", c(0, NaN, 0))
  expect_damaged(series, "lag_adjacency", rep(series$lag_adjacency, 2))
  expect_refused(coef(replace(fit, "format_version", 2L)), "a format that this version")
  expect_refused(lingam_effects(list()), "`fit` must come from lingam_fit()")
  fit$data[9] <- NA
  expect_refused(summary(fit), "damaged")
})

test_that("an edge may be removed by hand, but not added against the order", {
  fit <- saved$fits$direct
  expect_damaged(fit, "adjacency", t(fit$adjacency))
  expect_damaged(fit, "adjacency", fit$adjacency + diag(3))
  fit$adjacency["x2", "x3"] <- 0
  expect_identical(lingam_effects(fit)$effect[2], fit$adjacency[2, 1] * fit$adjacency[1, 3])
})

test_that("a damaged bootstrap is an error", {
  boot <- saved$bootstraps$direct
  damage <- list(orders = boot$orders + 1L, replicates = boot$replicates[, , , , -1], frame = 1)
  for (field in names(damage)) {
    broken <- replace(boot, field, damage[field])
    expect_refused(lingam_paths(broken, "x3", "x2"), paste0("its field `", field, "`"))
    expect_refused(coef(broken), "damaged")
  }
})

# Spoils one value, somewhere inside a list.
spoil <- function(x) {
  at <- sample.int(max(1, length(x)), 1)
  if (is.list(x) && length(x) && runif(1) < 0.85) {
    x[at] <- list(spoil(x[[at]]))
    return(x)
  }
  odd <- one_of(NA, -1L, 0L, 2L, .Machine$integer.max, 1e300, NaN, "a", TRUE, list(1))
  suppressWarnings(one_of(NULL, odd, x[-at], c(x, x), rev(x), unclass(x), replace(x, at, odd)))
}

test_that("a fit damaged at random gives an answer or the package's own error", {
  outcomes <- lapply(random_seeds(150), function(seed) {
    set.seed(seed)
    fit <- saved$fits[[1 + seed %% 3]]
    field <- sample(names(fit), 1)
    fit[field] <- list(spoil(fit[[field]]))
    vapply(fit_uses[sample.int(length(fit_uses), 2)], function(use) {
      tryCatch(
        {
          use(fit)
          "answer"
        },
        espalier_error = function(error) "refusal",
        error = function(error) paste("Case", seed, field, conditionMessage(error))
      )
    }, "")
  })
  expect_setequal(unlist(outcomes), c("answer", "refusal"))
})
