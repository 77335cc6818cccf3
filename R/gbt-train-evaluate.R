# What a fit measures after each round.

# The rows of `outcome` that have positive `weights` are measured by `metrics`, from read_metrics().
# They are the training rows, where those held out have a training weight of zero, unless they come
# with `codes` of their own. Training stops `patience` rounds after the first metric's best.
new_evaluation <- function(outcome, weights, metrics, patience = NULL, codes = NULL) {
  list(outcome = outcome, weights = weights, metrics = metrics, patience = patience, codes = codes)
}

# The evaluation as the core takes it. `history` is that of the rounds before these.
evaluation_task <- function(evaluation, offset, history) {
  metrics <- lapply(evaluation$metrics, function(metric) {
    if (metric$kind == "user") {
      metric$measure <- user_metric(metric$user, evaluation$outcome, evaluation$weights)
    }
    metric
  })
  best <- if (metrics[[1]]$maximise) which.max(history[[2]]) else which.min(history[[2]])
  list(
    codes = evaluation$codes, y = evaluation$outcome$y, weights = evaluation$weights, offset = offset,
    query = evaluation$outcome$query, metrics = metrics, patience = c(evaluation$patience, 0L)[1],
    best = c(history[[2]][best], 0)[1], best_round = c(history$round[best], 0L)[1]
  )
}

# `values` has each metric of each round after the first `done`.
new_history <- function(values, names, done) {
  values <- matrix(values, nrow = length(names))
  columns <- stats::setNames(lapply(seq_along(names), function(k) values[k, ]), names)
  new_frame(c(list(round = done + seq_len(ncol(values))), columns), ncol(values))
}

# The monitoring arguments of gbt_fit(), checked as far as no data is involved.
read_monitoring <- function(eval_set, eval_metric, early_stopping_rounds, verbose) {
  patience <- early_stopping_rounds
  if (!is.null(patience) && is.null(eval_set)) {
    abort("{.arg early_stopping_rounds} needs an {.arg eval_set}, such as {.code eval_set = 0.2}.")
  }
  if (!is.null(verbose)) {
    verbose <- check_argument(if (is.logical(verbose)) verbose + 0 else verbose, "verbose")
  }
  list(
    eval_set = eval_set, eval_metric = eval_metric, verbose = verbose,
    patience = if (!is.null(patience)) check_argument(patience, "early_stopping_rounds"),
    wanted = !is.null(eval_set) || !is.null(eval_metric) || isTRUE(verbose > 0)
  )
}

# The evaluation that `monitoring` asks for, or NULL. `rows` is from split_rows(), and `env` is where a
# formula's functions are found.
read_watch <- function(monitoring, form, binned, outcome, rows, env, nthreads) {
  if (!monitoring$wanted) {
    return(NULL)
  }
  metrics <- read_metrics(monitoring$eval_metric, outcome)
  evaluation <- new_evaluation(outcome, rows$eval_weights, metrics, monitoring$patience)
  if (!is.null(monitoring$eval_set) && !is_fraction(monitoring$eval_set)) {
    separate <- read_eval_set(monitoring$eval_set, form, binned, outcome, env, nthreads)
    evaluation[names(separate)] <- separate
  }
  refuse_undefined(evaluation, nthreads)
  evaluation
}

# Whether one of these is defined depends on the outcome alone.
refuse_undefined <- function(evaluation, nthreads) {
  for (metric in evaluation$metrics) {
    if (!metric$kind %in% pairwise_metrics) next
    links <- numeric(NROW(evaluation$outcome$y))
    if (is.nan(metric_value(metric, links, evaluation$outcome, evaluation$weights, nthreads))) {
      abort("{.arg eval_metric} \"{metric$kind}\" needs rows with different outcomes to compare.")
    }
  }
}

# The functions that tell the user how training goes: `progress` for runtime(), and `report`, which
# the core gives the metrics of new rounds.
training_reporter <- function(verbose, metrics, done, env = parent.frame()) {
  bar <- if (is.null(verbose)) progress_bar("Growing trees", env)
  if (is.null(metrics) || (is.null(bar) && !isTRUE(verbose > 0))) {
    return(list(progress = bar))
  }
  status <- NULL
  report <- function(values) {
    history <- new_history(values, metrics, done)
    done <<- done + nrow(history)
    shown <- Map(sprintf, "%s %.6g", metrics, history[-1], USE.NAMES = FALSE)
    lines <- paste0("Round ", history$round, ": ", do.call(paste, c(shown, sep = ", ")))
    status <<- lines[length(lines)]
    if (is.null(bar)) for (line in lines[history$round %% verbose == 0]) message(line)
  }
  list(progress = if (!is.null(bar)) function(share) bar(share, status), report = report)
}
