# What the plots and other packages' methods need of predictions and predictors.

# predict(), as if called from `env`, where the functions in a formula's terms are found.
predict_in <- function(env, fit, data, ...) {
  do.call(stats::predict, list(fit, data, ...), envir = env)
}

# A column of probabilities for each class, also if there are two.
class_probabilities <- function(response, fit) {
  # The response of a user's loss is its link, which for classes is a logit.
  is_logit <- loss_of(fit$objective)$link == "unknown"
  if (is_logit && is.matrix(response)) {
    odds <- exp(response - apply(response, 1, max))
    response <- odds / rowSums(odds)
  } else if (is_logit) {
    response <- stats::plogis(response)
  }
  if (is.matrix(response)) {
    return(response)
  }
  both <- if (event_number(fit) == 1) c(response, 1 - response) else c(1 - response, response)
  matrix(both, ncol = 2, dimnames = list(NULL, fit$classes))
}

class_columns <- function(response, fit) {
  column_list(class_probabilities(response, fit))
}

column_list <- function(values, names = colnames(values)) {
  stats::setNames(lapply(seq_len(ncol(values)), column_of, data = values), names)
}

# A data frame of the predictors `names` as the trees see them, with a formula's terms computed.
predictor_frame <- function(fit, data, env, arg, names = fit$schema$names) {
  data <- check_predictors(data, arg)
  if (length(fit$schema$calls) > 0) {
    data <- add_computed_columns(data, fit$schema$calls, env, arg)
  }
  picks <- pick_predictors(data, fit$schema, arg)[match(names, fit$schema$names)]
  columns <- lapply(picks, column_of, data = data)
  new_frame(stats::setNames(columns, names), nrow(data))
}

column_of <- function(data, column) {
  if (is.data.frame(data)) data[[column]] else unname(data[, column])
}

# The names of the classes or quantiles that have trees of their own, or NULL for one output.
several_names <- function(fit) {
  if (fit$objective$outputs > 1) output_names(fit)
}

# The number of a class or quantile that was given by name or by number. Two classes have one
# output, which is the event's.
check_output <- function(output, fit) {
  if (is.character(output) && has_event(fit)) {
    if (!identical(output, event_class(fit))) {
      abort(paste(
        "{.arg output} must be the event, {describe(event_class(fit))}, not {describe(output)}.",
        "The other class has the same values with their signs reversed."
      ))
    }
    return(1L)
  }
  if (is.character(output) && !is.null(several_names(fit))) {
    return(match(check_choice(output, "output", several_names(fit)), several_names(fit)))
  }
  check_count(output, "output", max = fit$objective$outputs)
}

# One output's part of SHAP values or interactions.
slice_output <- function(values, output, fit) {
  if (fit$objective$outputs == 1) {
    return(values)
  }
  size <- length(values) / fit$objective$outputs
  kept <- -length(dim(values))
  array(values[(output - 1) * size + seq_len(size)], dim(values)[kept], dimnames(values)[kept])
}
