# The losses, and what the rest of the package needs to know of each.

# * `read`: a function of the outcome and its name; see gbt-outcome.R.
# * `metrics`: those that suit it, the default first. Classes bring more.
# * `responses`: the open range of a response, and so of `base_score`.
# * `own`: the arguments that only this loss takes, with their defaults.
# * `max_delta_step`: its default. Where the hessian fades in a tail, a free step can overshoot.
# * `together`: the rows that a row's gradient depends on, and that so cannot be in separate
#   shards: "none" other, its "query", or "all".
# * `refits`: whether leaves are refitted, which takes further sums over all rows.
loss_entry <- function(read, metrics, responses = c(-Inf, Inf), own = list(), max_delta_step = 0,
                       together = "none", refits = FALSE) {
  mget(names(formals(loss_entry)), environment())
}

loss_table <- function() {
  errors <- c("rmse", "mae")
  robust <- function(metrics, ...) loss_entry(read_numbers, metrics, refits = TRUE, ...)
  logged <- function(read, metrics, ...) {
    loss_entry(read, c("deviance", metrics), responses = c(0, Inf), max_delta_step = 2, ...)
  }
  list(
    squared = loss_entry(read_numbers, c(errors, "deviance")),
    absolute = robust(c("mae", "rmse", "deviance")),
    huber = robust(c("deviance", errors), own = list(huber_slope = 1)),
    quantile = robust(c("deviance", errors), own = list(quantile_alpha = 0.5)),
    logistic = loss_entry(read_two_classes, c("logloss", "deviance", errors), c(0, 1)),
    softmax = loss_entry(read_classes, c("logloss", "deviance"), c(0, 1)),
    poisson = logged(read_amounts, errors),
    gamma = logged(read_positive_amounts, errors),
    tweedie = logged(read_amounts, errors, own = list(tweedie_variance_power = 1.5)),
    cox = logged(read_right_censored, "concordance", together = "all"),
    aft = logged(read_censored, "concordance", own = list(
      aft_loss_distribution = "normal", aft_loss_distribution_scale = 1
    )),
    lambdarank = loss_entry(
      read_relevance, "ndcg",
      own = list(lambdarank_truncation_level = 30L), together = "query"
    ),
    user = loss_entry(read_any_outcome, errors, together = "all")
  )
}

loss_of <- function(objective) {
  loss_table()[[objective$name]]
}

# For each argument that only one loss takes, the name of that loss.
loss_owners <- function() {
  own <- lapply(loss_table(), function(loss) names(loss$own))
  stats::setNames(rep(names(own), lengths(own)), unlist(own))
}

# What xgboost and LightGBM call them.
loss_synonyms <- c(
  "reg:squarederror" = "squared", regression = "squared", "reg:absoluteerror" = "absolute",
  regression_l1 = "absolute", "reg:pseudohubererror" = "huber", "reg:quantileerror" = "quantile",
  "binary:logistic" = "logistic", "reg:logistic" = "logistic", binary = "logistic",
  "multi:softprob" = "softmax", "multi:softmax" = "softmax", multiclass = "softmax",
  "count:poisson" = "poisson", "reg:gamma" = "gamma", "reg:tweedie" = "tweedie",
  "survival:cox" = "cox", "survival:aft" = "aft", "rank:ndcg" = "lambdarank"
)

check_objective <- function(x, arg) {
  if (is.character(x) && isTRUE(x %in% names(loss_synonyms))) {
    abort("Unknown {.arg {arg}} {describe(x)}. Did you mean {describe(loss_synonyms[[x]])}?")
  }
  if (is.function(x)) x else check_choice(x, arg, setdiff(names(loss_table()), "user"))
}

check_quantiles <- function(x, arg) {
  if (!is.numeric(x) || length(x) == 0) {
    abort("{.arg {arg}} must be one or more probabilities, not {describe(x)}.")
  }
  x <- vapply(x, check_number, 0, arg, above = 0, below = 1, USE.NAMES = FALSE)
  if (is.unsorted(x, strictly = TRUE)) {
    abort("{.arg {arg}} must be in increasing order, without repeats.")
  }
  x
}

# The loss as the core takes it and a fit keeps it: its `name`, its `outputs` and its own arguments.
new_objective <- function(name, outputs, given) {
  owners <- loss_owners()
  stray <- intersect(names(given), names(owners)[owners != name])
  if (length(stray) > 0) {
    abort("{.arg {stray[1]}} has no effect without {.code objective = \"{owners[[stray[1]]]}\"}.")
  }
  own <- loss_table()[[name]]$own
  set <- intersect(names(own), names(given))
  own[set] <- given[set]
  c(list(name = name, outputs = max(outputs, length(own$quantile_alpha))), own)
}

# The labels of a fit's several outputs: its classes, or its quantiles as quantile() names them.
output_names <- function(fit) {
  alpha <- fit$objective$quantile_alpha
  if (is.null(alpha)) fit$classes else sprintf("%.7g%%", 100 * alpha)
}
