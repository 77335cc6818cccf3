# The answers of the Python package lingam; see lingam-cases/README.md.

expect_case_order <- function(fit, case, device) {
  expect_identical(fit$device, device)
  expect_identical(unname(fit$order), case$causal_order)
  scores <- full_search(fit, device)$scores
  for (k in seq_along(case$steps)) {
    step <- case$steps[[k]]
    expect_equal(which(!is.na(scores[, k])), step$candidates[seq_along(step$scores)])
    if (!is.null(step$scores)) expect_within(scores[step$candidates, k], step$scores, 1e-11)
  }
}

direct_cases <- c(
  "01_three_uniform", "02_six_uniform", "03_p20_laplace", "04_prior_hard", "05_prior_soft",
  "07_heavy_tails", "09_kernel"
)

for (name in direct_cases) {
  test_on_devices(paste("case", name, "matches"), function(device) {
    case <- read_case(name)
    x <- read_case_table(sub("05_prior_soft", "04_prior_hard", name))
    options <- case$options
    refit <- function(edges) {
      lingam_fit(x, options$prior_knowledge, options$soft, options$measure, edges, device = device)
    }
    fit <- refit("adaptive_lasso")
    expect_case_order(fit, case, device)
    expect_graph(fit$adjacency, case$adjacency)
    expect_graph(refit("ols")$adjacency, case$adjacency_ols)
    for (method in c("paths", "regression")) {
      effects <- effect_matrix(lingam_effects(fit, method, device = device), names(x))
      expect_graph(effects, case[[paste0("total_effects_", method)]])
    }
    if (!is.null(case$error_independence_p)) {
      expect_within(lingam_independence(fit, device = device), case$error_independence_p)
    }
  })
}

test_on_devices("case 06_var_lag_selection matches", function(device) {
  case <- read_case("06_var_lag_selection")
  x <- read_case_table("06_var_lag_selection")
  refit <- function(...) lingam_var_fit(x, ..., intercept = FALSE, device = device)
  for (criterion in names(case$lags_selected_by)) {
    chosen <- refit(max_lags = 5, criterion = criterion, edges = "none")$lags
    expect_identical(chosen, case$lags_selected_by[[criterion]])
  }
  fit <- refit(max_lags = 5)
  unpruned <- refit(lags = 2, prune = FALSE)
  expect_identical(fit$lags, case$lags_selected)
  expect_case_order(fit, case, device)
  for (k in 1:2) expect_within(fit$var_coefficients[[k]], case$var_coefs[k, , ])
  for (k in 1:3) {
    expect_graph(coef(fit)[[k]], case$adjacency[k, , ])
    expect_graph(coef(unpruned)[[k]], case$adjacency_unpruned[k, , ])
  }
  expect_within(lingam_independence(fit, device = device), case$error_independence_p)
  present <- effect_matrix(lingam_effects(fit, max_lag = 0), names(x))
  expect_graph(present, case$total_effects_paths_reference[1, , ])
})

test_on_devices("case 08_multi_group matches", function(device) {
  case <- read_case("08_multi_group")
  tables <- lapply(paste0("data_", 1:3), read_case_table, name = "08_multi_group")
  fit <- lingam_fit(do.call(rbind, tables), group = rep(1:3, case$n), device = device)
  expect_case_order(fit, case, device)
  expect_null(fit$adjacency)
  for (k in 1:3) expect_graph(fit$group_adjacency[[k]], case$adjacency[k, , ])
})

test_on_devices("the bootstrap summaries of case 02_six_uniform match", function(device) {
  case <- read_case("02_six_uniform")$bootstrap
  x <- read_case_table("02_six_uniform")
  fits <- lapply(read_case_table("02_six_uniform", "bootstrap_rows"), function(rows) {
    lingam_fit(x[rows, ], device = device)
  })
  for (k in 1:10) expect_graph(fits[[k]]$adjacency, case$adjacency[k, , ])

  boot <- lingam_bootstrap(fits[[1]], times = 1, threshold = case$min_causal_effect)
  found <- summarise_replicates(
    boot$frame, vapply(fits, coef, numeric(36)), vapply(fits, `[[`, 1:6, "order"), boot$params
  )
  boot[names(found)] <- found
  by_pair <- function(listed, values) {
    effect_matrix(list(
      from = paste0("x", sub("x", "", listed$from)), to = paste0("x", sub("x", "", listed$to)),
      effect = values
    ), names(x))
  }
  expect_within(boot$probabilities, case$probabilities)
  counts <- case$direction_counts
  expect_graph(by_pair(boot$edges, 10 * boot$edges$probability), by_pair(counts, counts$count))
  expect_equal(10 * boot$edges$probability, counts$count)
  for (column in c("effect", "probability")) {
    totals <- case$total_effects
    expect_graph(by_pair(boot$effects, boot$effects[[column]]), by_pair(totals, totals[[column]]))
  }
  expect_identical(boot$graphs$count, case$dag_counts$count)
  expect_setequal(
    lapply(boot$graphs$edges, function(rows) by_pair(boot$edges[rows, ], 1)),
    lapply(case$dag_counts$dag, by_pair, 1)
  )

  paths <- lingam_paths(boot, "x4", "x2")
  expected <- case$paths_from_4_to_2
  named <- vapply(expected$path, function(path) paste0("x", path, collapse = " -> "), "")
  expect_setequal(paths$path, named)
  expect_within(paths$effect[match(named, paths$path)], expected$effect)
  expect_within(paths$probability, expected$probability)
})
