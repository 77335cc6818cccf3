# The losses, and what the rest of the package needs to know of each.

# All fields are plain data. The arguments that only one loss takes are in gbt-args.R.
#
# * `outcome`: the kind that it takes; see read_outcome_kind().
# * `link`: one of those in `response_ranges`.
# * `metrics`: those that suit it, the default first. Classes bring more.
# * `export`: xgboost's objective with the same inverse link, or NA if it cannot be exported.
# * `default`: whether it is the default loss for its kind of outcome.
# * `max_delta_step`: its default. Where the hessian fades in a tail, a free step can overshoot.
# * `together`: the rows that a row's gradient depends on, and that so cannot be in separate
#   shards: "none" other, its "query", or "all".
# * `refits`: whether leaves are refitted, which takes further sums over all rows.
# * `rounds_factor`: how much longer than the best trial the final fit trains; see final_schedule().
# * `title`, `label`: its words in print() and in "the ... loss", if they are not its name.
loss_entry <- function(outcome, link, metrics, export = NA_character_, default = FALSE,
                       max_delta_step = 0, together = "none", refits = FALSE, rounds_factor = 1.2,
                       title = NA_character_, label = NA_character_) {
  mget(names(formals(loss_entry)), environment())
}

loss_table <- function() {
  errors <- c("rmse", "mae")
  plain <- "reg:squarederror"
  robust <- function(metrics) loss_entry("number", "identity", metrics, plain, refits = TRUE)
  logged <- function(outcome, metrics, ...) {
    loss_entry(outcome, "log", c("deviance", metrics), max_delta_step = 2, ...)
  }
  list(
    # Too many rounds cost little under squared error.
    squared = loss_entry("number", "identity", c(errors, "deviance"), plain,
      default = TRUE, rounds_factor = 1.4
    ),
    absolute = robust(c("mae", "rmse", "deviance")),
    huber = robust(c("deviance", errors)),
    quantile = robust(c("deviance", errors)),
    logistic = loss_entry("binary", "logit", c("logloss", "deviance", errors), "binary:logistic",
      default = TRUE
    ),
    softmax = loss_entry("classes", "softmax", c("logloss", "deviance"), "multi:softprob",
      default = TRUE
    ),
    poisson = logged("nonnegative", errors, export = "count:poisson"),
    gamma = logged("positive", errors, export = "reg:gamma"),
    tweedie = logged("nonnegative", errors, export = "reg:tweedie"),
    cox = logged("right_censored", "concordance",
      export = "survival:cox", default = TRUE, together = "all", label = "Cox"
    ),
    aft = logged("censored", "concordance", export = "survival:aft", default = TRUE, label = "AFT"),
    lambdarank = loss_entry("relevance", "identity", "ndcg", plain,
      default = TRUE, together = "query"
    ),
    user = loss_entry("any", "unknown", errors, plain, together = "all", title = "an R function")
  )
}

# The open range of a response, and so of `base_score`, under each link. That of an R function is
# unknown, so its response is the link itself.
response_ranges <- list(
  identity = c(-Inf, Inf), log = c(0, Inf), logit = c(0, 1), softmax = c(0, 1),
  unknown = c(-Inf, Inf)
)

# The entry of a fit's `objective`, or of a loss given by name or as a function, with its `name`.
loss_of <- function(objective) {
  name <- if (is.list(objective)) objective$name else objective
  if (is.function(name)) name <- "user"
  loss <- c(list(name = name), loss_table()[[name]])
  if (is.null(loss$outcome)) abort("This version of espalier has no loss {describe(name)}.")
  replace(loss, c("title", "label")[is.na(loss[c("title", "label")])], name)
}

# The names of the losses that take any of these kinds of outcome.
losses_for <- function(kinds) {
  names(Filter(function(loss) loss$outcome %in% kinds, loss_table()))
}

default_loss <- function(kind) {
  names(Filter(function(loss) loss$default && loss$outcome == kind, loss_table()))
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
  if (is.function(x)) x else check_choice(x, arg, setdiff(names(loss_table()), losses_for("any")))
}

# The loss as the core takes it and a fit keeps it: its `name`, its `outputs` and its own arguments.
new_objective <- function(name, outputs, given) {
  owners <- loss_owners()
  stray <- intersect(names(given), names(owners)[owners != name])
  if (length(stray) > 0) {
    abort("{.arg {stray[1]}} has no effect without {.code objective = \"{owners[[stray[1]]]}\"}.")
  }
  own <- lapply(model_arguments[names(owners)[owners == name]], `[[`, "default")
  set <- intersect(names(own), names(given))
  own[set] <- given[set]
  c(list(name = name, outputs = max(outputs, length(own$quantile_alpha))), own)
}

# The labels of a fit's several outputs: its classes, or its quantiles as quantile() names them.
output_names <- function(fit) {
  alpha <- fit$objective$quantile_alpha
  if (is.null(alpha)) fit$classes else sprintf("%.7g%%", 100 * alpha)
}
