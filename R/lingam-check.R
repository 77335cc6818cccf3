# The check that a fit is intact, before the core relies on it.

check_lingam <- function(fit, arg = "fit", needs_edges = TRUE) {
  if (!inherits(fit, "espalier_lingam") || !is.list(fit)) {
    abort("{.arg {arg}} must come from lingam_fit() or lingam_var_fit(), not {describe(fit)}.")
  }
  if (!identical(fit$format_version, 1L)) {
    abort("{.arg {arg}} has a format that this version of espalier cannot read.")
  }
  for (field in names(lingam_field_checks)) {
    if (!isTRUE(tryCatch(lingam_field_checks[[field]](fit), condition = function(failure) FALSE))) {
      abort("{.arg {arg}} is damaged: its field {.var {field}} is not valid.")
    }
  }
  if (needs_edges && fit$params$edges == "none") {
    abort("{.arg {arg}} has no edges, because it was fitted with {.code edges = \"none\"}.")
  }
  fit
}

lingam_field_checks <- list(
  variables = function(fit) is.character(fit$variables) && length(fit$variables) >= 2,
  data = function(fit) is.double(fit$data) && ncol(fit$data) == length(fit$variables),
  order = function(fit) {
    identical(sort(unname(fit$order), na.last = TRUE), seq_along(fit$variables))
  },
  lags = function(fit) {
    is.integer(lingam_lags(fit)) && lingam_lags(fit) %in% 0:lingam_limits$columns
  },
  group = function(fit) {
    rows <- lingam_group_rows(fit)
    all(
      is.null(fit$group) || is.factor(fit$group) && !is_lingam_var(fit),
      length(fit$group) %in% c(0, nrow(fit$data)), sum(rows) == nrow(fit$data),
      rows > ncol(fit$data)
    )
  },
  params = function(fit) {
    fit$params$measure %in% lingam_measures && fit$params$edges %in% lingam_edge_methods
  },
  adjacency = function(fit) {
    values <- lingam_coefficients(fit)
    fit$params$edges == "none" ||
      all(is.double(values), is.finite(values), length(values) == prod(lingam_extents(fit)))
  }
)
