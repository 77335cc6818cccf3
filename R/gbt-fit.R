#' Fit gradient-boosted trees
#'
#' @description
#' Fits a regression, classification, survival or ranking model to a table, on the GPU or the CPU.
#' The same data, arguments and seed give the same model, bit for bit, on every device and with any
#' number of threads.
#'
#' Only the data are required, as in `gbt_fit(y ~ ., data)` or `gbt_fit(x, y)`. If you leave out
#' `nrounds`, the main settings are [chosen from the data][gbt_defaults]. If you give it, each has
#' the default that is listed below. [gbt_tune()] searches more widely.
#'
#' | To | Set | See |
#' |---|---|---|
#' | Learn how your columns are read | `formula`, `weights`, `offset` | [gbt_input] |
#' | Fit counts, quantiles, ranks or your own loss | `objective` | [gbt_losses] |
#' | Predict survival curves | A `Surv()` outcome | [gbt_survival] |
#' | Predict a whole distribution | `objective = "normal"` | [gbt_distributions] |
#' | Fit several outcomes at once | `cbind(a, b) ~ .` | [gbt_outcomes] |
#' | Follow a trend beyond the training rows | `linear_tree` | [gbt_linear] |
#' | Fit DART or a random forest | `booster`, `num_parallel_tree` | [gbt_schedules] |
#' | Add ratios, or means by level | `derive` | [gbt_derived] |
#' | Stop early | `eval_set`, `early_stopping_rounds` | [gbt_metrics] |
#' | Watch or resume a long fit | `callback`, `checkpoint` | [gbt_recover()] |
#' | Use several GPUs or machines | `device`, `cluster` | [espalier_cluster] |
#' | Bring settings from another package | | [espalier_arguments] |
#'
#' @section Method:
#' The model starts from a constant. Each round computes the first and second derivatives of every
#' row's loss (its *gradient* and *hessian*), fits a tree to them, and adds that tree times
#' `learning_rate` (Friedman, 2001; Chen and Guestrin, 2016). Numbers are first cut into at most
#' `max_bin` bins, and splits are found from sums by bin (Ke and others, 2017). Rows may be sampled
#' uniformly (Friedman, 2002) or by their gradients (Ibragimov and Gusev, 2019).
#'
#' The sum of the constant, any offset and the trees is the *link*, as in [glm()]. The *response* is
#' the link turned into a mean or a probability.
#'
#' @section Continuing a fit:
#' With `init_model`, `nrounds` rounds are added after the best round of an earlier fit. Give the
#' rows, weights and offset again. If they are the same, you get the model of one longer fit.
#'
#' The new fit inherits the earlier one's `params`, cut points, levels and derived columns, and its
#' `eval_set` if that was a fraction. An argument that you give replaces the inherited one, but you
#' cannot change the loss, the event, `base_score`, `max_bin` or `derive`. A constraint that you
#' add binds only the new trees, and draws a warning of class `espalier_warning_constraints`.
#'
#' @eval fit_usage()
#' @param x A formula, or the predictors: a data frame, a matrix, a sparse matrix of the Matrix
#'   package, or a result of [gbt_data()] or [gbt_shards()]. See [gbt_input].
#' @param y The outcome: numbers, logicals, a factor, text, a [survival::Surv()], or a matrix of
#'   [several outcomes][gbt_outcomes]. If `x` is a formula, `y` is the data frame.
#' @param ... Must be empty. Give the arguments that follow by their full names. `NULL` stands for
#'   the default.
#' @param formula,data A formula and the data frame that holds its variables.
#' @param weights A weight of zero or more for each row. With a formula, it may be computed from
#'   columns of `data`; see [gbt_input].
#' @param offset A number for each row that is added to its link, or a matrix with a column for
#'   each class or quantile. With a formula, it may be computed from columns of `data`.
#' @param query For ranking, a label for each row that says which query it belongs to. With a
#'   formula, it may name a column of `data`, which `.` then leaves out.
#' @eval argument_help()
#' @param eval_set Rows on which every round is measured. One of:
#'   * A fraction of the data, which is left out of training. Its rows are drawn at random, or are
#'     the latest in `time`.
#'   * A data frame with the formula's variables. If `weights`, `offset` or `query` name columns of
#'     `data`, the same columns are used here.
#'   * `list(x =, y =)`, with `weights`, `offset` and `query` as needed.
#'   * A named list of these, such as `list("train", valid = 0.2, later = new_rows)`, where
#'     `"train"` stands for the training rows.
#'
#'   Of several sets, the first that is not called `train` or `training` decides early stopping,
#'   and its metrics come first in `history`. The columns there get names such as `valid_rmse`. The
#'   other sets are evaluated on the CPU.
#' @param eval_metric Names of metrics, a function, or a list of these; see [gbt_metrics]. Without
#'   `eval_set` they are measured on the training rows.
#' @param maximize `TRUE` if the first `eval_metric` is a function whose higher values are better.
#' @param early_stopping_rounds Stop when the first metric has not improved on `eval_set` for this
#'   many rounds. The model is then that of the best round.
#' @param fold_by A group for each row, such as a patient or a site. The rows of a group are always
#'   held out together. With a formula, it may name a column of `data`, which `.` then leaves out.
#' @param time A number, date or date-time for each row. Held-out rows are then later than all
#'   training rows, and rows with equal times stay together. With `fold_by`, a group's time is that
#'   of its first row. With a formula, it may name a column of `data`, which stays a predictor.
#' @param verbose `TRUE` reports the metrics of every round as messages, and a number `k` those of
#'   every `k`th round. By default a long fit in an interactive session shows a progress bar, which
#'   `FALSE` hides.
#' @param callback A `function(round, metrics)` that is called after each round. If it returns
#'   `FALSE`, the fit ends; see [gbt_recover()].
#' @param checkpoint The path of a file in which the fit is saved as it trains. If you repeat the
#'   call, training resumes from that file; see [gbt_recover()].
#' @param init_model An earlier fit, to which the rounds are added.
#' @param device `"auto"`, `"cpu"`, `"cuda"` or a card such as `"cuda:1"`; see [espalier-package].
#'   Training can also use several, as in `c("cuda:0", "cuda:1")`; see [espalier_cluster].
#' @param nthreads The number of CPU threads. By default, all that the process may use.
#' @param cluster A cluster from `mirai::make_cluster()` or [parallel::makeCluster()], whose workers
#'   share the work; see [espalier_cluster]. The result is the same.
#'
#' @return A list of class `espalier_gbt`. It holds no pointer and no training rows, so [saveRDS()]
#'   saves it completely. Its fields include:
#'
#'   * `params`: every argument that decides the model. A refit with them gives the same model.
#'   * `seed`, `device`: those that were used.
#'   * `best_round`: the number of rounds that `predict()` uses.
#'   * `history`: the metrics of each round, if any were measured.
#'   * `format_version`: the version of the saved format.
#'
#'   [nobs()] counts the rows trained on: those of positive weight that were not held out.
#' @references Chen, T. and Guestrin, C. (2016). XGBoost: a scalable tree boosting system.
#'   *Proceedings of the 22nd ACM SIGKDD International Conference on Knowledge Discovery and Data
#'   Mining*, 785-794.
#'
#'   Friedman, J. H. (2001). Greedy function approximation: a gradient boosting machine. *Annals of
#'   Statistics*, 29, 1189-1232.
#'
#'   Friedman, J. H. (2002). Stochastic gradient boosting. *Computational Statistics and Data
#'   Analysis*, 38, 367-378.
#'
#'   Ibragimov, B. and Gusev, G. (2019). Minimal variance sampling in stochastic gradient boosting.
#'   *Advances in Neural Information Processing Systems*, 32.
#'
#'   Ke, G. and others (2017). LightGBM: a highly efficient gradient boosting decision tree.
#'   *Advances in Neural Information Processing Systems*, 30.
#' @seealso [predict.espalier_gbt()], [gbt_cv()], [gbt_tune()], [gbt_reports], [gbt_export()]
#' @examples
#' fit <- gbt_fit(Species ~ ., data = iris, nrounds = 20)
#' fit
#' predict(fit, iris[c(1, 51, 101), ])
#'
#' fit <- gbt_fit(mtcars[-1], mtcars$mpg, nrounds = 50, monotone_constraints = c(wt = -1))
#' predict(fit, mtcars[1:3, ])
#' @export
gbt_fit <- function(x = NULL, y = NULL, ..., formula = NULL, data = NULL, weights = NULL,
                    offset = NULL, query = NULL,
                    event_level = NULL, class_weights = NULL,
                    objective = NULL, base_score = NULL, quantile_alpha = NULL, huber_slope = NULL,
                    tweedie_variance_power = NULL, negative_binomial_size = NULL,
                    gamma_shape = NULL, ties = NULL, aft_loss_distribution = NULL,
                    aft_loss_distribution_scale = NULL, lambdarank_truncation_level = NULL,
                    nrounds = NULL, learning_rate = NULL, max_depth = NULL, max_leaves = NULL,
                    grow_policy = NULL, max_bin = NULL,
                    reg_lambda = NULL, reg_alpha = NULL, min_split_loss = NULL,
                    min_child_weight = NULL, min_data_in_leaf = NULL, max_delta_step = NULL,
                    max_cat_to_onehot = NULL, max_cat_threshold = NULL, cat_smooth = NULL,
                    cat_l2 = NULL, min_data_per_group = NULL, cat_penalty = NULL,
                    subsample = NULL, sampling_method = NULL, colsample_bytree = NULL,
                    colsample_bylevel = NULL, colsample_bynode = NULL, max_thresholds = NULL,
                    seed = NULL,
                    monotone_constraints = NULL, interaction_constraints = NULL,
                    derive = NULL, linear_tree = NULL, linear_lambda = NULL, multi_strategy = NULL,
                    booster = NULL, rate_drop = NULL, skip_drop = NULL, num_parallel_tree = NULL,
                    eval_set = NULL, eval_metric = NULL, maximize = NULL,
                    early_stopping_rounds = NULL, fold_by = NULL, time = NULL,
                    verbose = NULL, callback = NULL, checkpoint = NULL, init_model = NULL,
                    device = getOption("espalier.device", "auto"), nthreads = NULL,
                    cluster = NULL) {
  given <- mget(names(model_arguments), environment())
  checked <- check_all(
    check_dots_empty(..., .known = with_synonyms(names(formals(gbt_fit)))),
    given = check_params(given), check_running(early_stopping_rounds, verbose, device, nthreads),
    metric = with_direction(eval_metric, maximize),
    check_callback(callback), checkpoint = open_checkpoint(checkpoint),
    init = if (!is.null(init_model)) check_init_model(init_model)
  )
  forget_unfinished(unless = init_model)
  on.exit(tell_of_unfinished())
  init <- checked$init
  given <- with_saved_seed(inherit_params(checked$given, init), checked$checkpoint)
  given <- with_rates_by_round(given, init)
  if (is_dart(given) && !is.null(checkpoint)) {
    abort("DART changes the earlier trees in every round, so it cannot keep a {.arg checkpoint}.")
  }
  sets <- read_eval_sets(if (is.null(eval_set)) init$held_out else eval_set)
  monitoring <- read_monitoring(sets, checked$metric, early_stopping_rounds, verbose, callback)
  backend <- new_backend(cluster, device, nthreads, deferred = TRUE)
  if (needs_unbinned(given, init)) backend <- unshared_backend(backend)
  if (has_vector_leaves(given)) backend <- on_one_device(backend)

  form <- read_form(environment(), parent.frame())
  if (!is.null(form$shards)) backend <- with_local_workers(backend)
  dataset <- read_dataset(form, given, backend, sets, init)
  backend <- with_local_workers(backend, dataset$outcome$objective)
  fraction <- Find(is_fraction, sets)
  units <- check_units(form, given, !is.null(fraction), init)
  given <- name_event(given, dataset$outcome)
  metrics <- monitored_metrics(monitoring, dataset, nthreads)
  with_rows <- if (dataset$sharded) backend else without_cluster(backend)
  checkpoint <- match_checkpoint(
    checked$checkpoint, call_signature(dataset, given, monitoring, fraction, init, backend)
  )
  choice <- checkpoint$saved$choice
  if (is.null(choice)) {
    choice <- choose_model(dataset, given, with_rows, monitoring, done = init$best_round)
  }
  if (!is.null(init)) warn_of_added_constraints(choice$params, init, dataset)
  pilot_dataset <- dataset
  dataset <- with_dispersion(dataset, choice$dispersion, with_rows)
  dataset <- if (is.null(init)) {
    with_derived(dataset, choice$params, with_rows)
  } else {
    with_derived_like(dataset, init, with_rows)
  }
  labels <- list(
    held_out = fraction, held_out_by = if (!is.null(fraction)) units, chosen = choice$chosen,
    outcome_call = dataset$y_call
  )
  free_garbage_before_training(form)
  fit <- train_final(dataset, choice, backend, metrics, monitoring, init, labels, checkpoint)
  fit <- close_fit(fit, backend$cluster)
  if (ended_by_callback(fit, choice$params, monitoring, init)) {
    fit <- with_own_dispersion(fit, pilot_dataset, choice$dispersion, backend)
  }
  warn_if_constant(fit)
  forget_unfinished()
  fit
}

runs_trials <- function(given) is.null(given$nrounds) || !all(given$derive %in% "none")

draws_folds <- function(given) runs_trials(given) || learns_dispersion(given)

# Returns the names of those of `fold_by` and `time` that were given, if any.
check_units <- function(form, given, has_fraction, init) {
  units <- intersect(c("fold_by", "time"), names(form))
  lacking <- setdiff(init$held_out_by, units)
  if (has_fraction && length(lacking) > 0) {
    abort("{.arg init_model} held out its rows by {.arg {lacking[1]}}. Give that again.")
  }
  for (arg in if (!has_fraction && !draws_folds(given)) units) {
    warn(
      "{.arg {arg}} has no effect, as no rows are held out. Give a fraction as {.arg eval_set}.",
      "espalier_warning_no_effect"
    )
  }
  if (length(units) > 0) units
}
