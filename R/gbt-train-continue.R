# Adding rounds to a fit.

# `later` holds the rounds that follow the best of `init`.
join_fits <- function(init, later) {
  later$forest <- Map(c, first_rounds(init, init$best_round), later$forest)
  later$base_link <- init$base_link
  later
}

# The history to continue. The `links` so far are evaluated, and if that gives the last line of the
# history of `init`, all of it is kept. Otherwise it came from other rows or metrics, and the
# history starts with the new line. For shards, the workers have computed it as `before`.
earlier_history <- function(init, evaluation, links, nthreads) {
  values <- evaluation[["before"]]
  if (is.null(values)) {
    values <- vapply(
      evaluation$metrics, metric_value, 0, links, evaluation$outcome, evaluation$weights, nthreads
    )
  }
  last <- new_history(unname(values), names(values), init$best_round - 1L)
  kept <- lapply(init$history, `[`, init$history$round <= init$best_round)
  same <- identical(lapply(kept, utils::tail, 1), as.list(last))
  if (same) new_frame(kept, length(kept$round)) else last
}

# One number equals a vector that repeats it, as `base_score` does for each class. Two functions
# cannot be compared, and count as the same.
is_same_setting <- function(new, old) {
  if (is.numeric(new) && is.numeric(old)) {
    return(length(new) %in% c(1, length(old)) && isTRUE(all(new == old)))
  }
  identical(new, old) || (is.function(new) && is.function(old))
}

# The arguments that were `given`, and for the rest those of `init`.
inherit_params <- function(given, init) {
  if (is.null(init)) {
    return(given)
  }
  inherited <- check_params(init$params[names(init$params) %in% names(model_arguments)])
  fixed <- c("objective", "base_score", "max_bin", names(loss_owners()))
  for (arg in intersect(names(given), fixed)) {
    if (!is_same_setting(given[[arg]], inherited[[arg]])) {
      abort("{.arg {arg}} cannot differ from that of {.arg init_model}. Leave it out.")
    }
  }
  inherited[names(given)] <- given
  inherited
}

# The outcome of a fit's rows, with any `offset`, `query` and R function as `loss`. Under `init`
# the classes are those that it knows.
read_training_outcome <- function(input, form, given, init = NULL) {
  rows <- nrow(input$x)
  query <- if (is.null(form[["query"]])) form$prepared$query else form[["query"]]
  objective <- if (is.null(given$objective) && !is.null(query)) default_loss("relevance") else given$objective
  outcome <- if (is.null(init)) {
    read_outcome(input$y, input$y_name, rows, objective, given)
  } else {
    read_like_outcome(input$y, input$y_name, rows, init)
  }
  outcome <- read_offset(outcome, form)
  outcome$query <- read_query(query, outcome, "query")
  outcome$loss <- if (is.function(objective)) objective
  refuse_lost_offset(init$offset, outcome)
  outcome
}

refuse_lost_offset <- function(earlier_offset, outcome) {
  if (!is.null(earlier_offset) && is.null(outcome$offset)) {
    abort("{.arg init_model} was fitted with an offset, so {.arg offset} is needed again.")
  }
}

# Like bin_predictors(), with the levels and cut points of `init`.
bin_like <- function(input, init, env, nthreads) {
  if (!is.null(input$binned)) {
    return(prepared_like(input, init, nthreads))
  }
  task <- list(table = predictors_like(input, init, env), bins = init$bins)
  codes <- .Call(ffi_gbt_codes, task, runtime(nthreads = nthreads))
  list(schema = init$schema, bins = init$bins, codes = codes)
}

predictors_like <- function(input, init, env) {
  schema <- init$schema
  extra <- setdiff(given_names(input$x), c(schema$names, unlist(lapply(schema$calls, all.vars))))
  if (schema$named && length(extra) > 0) {
    abort("{.var {extra[1]}} is not a predictor of {.arg init_model}.")
  }
  schema$calls <- schema$calls[!names(schema$calls) %in% given_names(input$x)]
  new_predictors(input$x, schema, env, input$x_name)
}
