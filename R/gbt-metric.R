# Metrics. One is list(kind, cutoff, maximise), with the `measure` of a user's function.

metric_aliases <- c(mlogloss = "logloss", merror = "error", pr_auc = "aucpr")

# The kinds of which more is better.
maximised_metrics <- c("auc", "aucpr", "ndcg", "concordance")

# The kinds that compare pairs of rows, and are undefined if no two differ in their outcome.
pairwise_metrics <- c("auc", "aucpr", "concordance")

# Whether a metric is a mean over the rows, which workers can add up shard by shard.
is_additive <- function(metric) {
  metric$kind %in% c("deviance", "rmse", "mae", "logloss", "error")
}

# The kinds that make sense for an outcome, the default first. A user's links are taken for logits.
suitable_metrics <- function(outcome) {
  single <- outcome$objective$outputs == 1
  own <- if (!is_surv(outcome$y)) loss_of(outcome$objective)$metrics
  unique(c(
    if (!is.null(outcome$classes)) c("logloss", "error", if (single) c("auc", "aucpr")),
    if (single) own else setdiff(own, c("rmse", "mae"))
  ))
}

# A list of metrics, named as the columns of `history` will be.
read_metrics <- function(eval_metric, outcome) {
  if (is.null(eval_metric)) {
    eval_metric <- utils::head(suitable_metrics(outcome), 1)
    if (length(eval_metric) == 0) {
      abort(c(
        "No built-in metric suits an R loss of censored times.",
        "Give a function as {.arg eval_metric}."
      ))
    }
  }
  given <- if (is.function(eval_metric)) list(eval_metric) else eval_metric
  if (length(given) == 0 || !(is.character(given) || is.list(given))) {
    abort("{.arg eval_metric} must be names of metrics, a function, or a list of these.")
  }
  labels <- vapply(given, function(metric) if (is.character(metric)) metric[1] else "metric", "")
  named <- !is.na(names(given)) & nzchar(names(given))
  labels[named] <- names(given)[named]
  stats::setNames(lapply(given, read_metric, outcome), make.unique(c("round", labels))[-1])
}

read_metric <- function(metric, outcome) {
  if (is.function(metric)) {
    return(list(kind = "user", cutoff = 0L, maximise = FALSE, user = metric))
  }
  cutoff <- .Machine$integer.max
  if (is.character(metric) && length(metric) == 1) {
    if (grepl("^ndcg@[1-9][0-9]{0,8}$", metric) && "ndcg" %in% suitable_metrics(outcome)) {
      cutoff <- as.integer(substring(metric, 6))
      metric <- "ndcg"
    }
    if (metric %in% names(metric_aliases)) metric <- metric_aliases[[metric]]
  }
  kind <- check_choice(metric, "eval_metric", suitable_metrics(outcome))
  list(kind = kind, cutoff = cutoff, maximise = kind %in% maximised_metrics)
}

# The metric of `links` on the rows of `outcome`, as training computes it.
metric_value <- function(metric, links, outcome, weights, nthreads = NULL) {
  if (metric$kind == "user") {
    return(user_metric(metric$user, outcome, weights)(links)$value)
  }
  task <- list(
    metric = metric, objective = outcome$objective, links = links, y = outcome$y, weights = weights,
    query = outcome$query
  )
  .Call(ffi_gbt_metric_value, task, runtime(nthreads = nthreads))
}
