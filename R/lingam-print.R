#' @export
print.espalier_lingam <- function(x, ...) {
  print_order(describe_lingam(check_lingam(x, "x", needs_edges = FALSE)), x$order)
  if (x$params$edges != "none") {
    print_edges(as.data.frame(x))
  }
  invisible(x)
}

#' @export
print.espalier_lingam_summary <- function(x, ...) {
  print_order(x$description, x$order)
  if (!is.null(x$edges)) {
    print_edges(x$edges, most = 100)
  }
  cat("\nErrors:\n")
  errors <- x$errors
  errors$normality_p <- format.pval(errors$normality_p, digits = 2, eps = 1e-4)
  print(errors, digits = 3, row.names = FALSE)
  invisible(x)
}

describe_lingam <- function(fit) {
  params <- fit$params
  sizes <- c(
    sprintf("%d variables", ncol(fit$data)), sprintf("%d rows", nrow(fit$data)),
    if (is_lingam_var(fit)) count_of(fit$lags, "lag"),
    if (!is.null(fit$group)) count_of(nlevels(fit$group), "group"),
    if (!is.null(params$prior)) paste(if (params$soft_prior) "soft" else "hard", "prior")
  )
  sprintf(
    "%s: %s (%s measure, on %s)", if (is_lingam_var(fit)) "VAR-LiNGAM" else "DirectLiNGAM",
    toString(sizes), params$measure, fit$device
  )
}

print_order <- function(description, order, most = 50) {
  shown <- c(utils::head(names(order), most), if (length(order) > most) "...")
  writeLines(c(description, strwrap(paste("Order:", toString(shown)), exdent = 7)))
}

print_edges <- function(edges, most = 20) {
  cat("\n", count_of(nrow(edges), "edge"), if (nrow(edges)) ":", "\n", sep = "")
  if (nrow(edges)) {
    print(utils::head(edges, most), digits = 3, row.names = FALSE)
  }
  if (nrow(edges) > most) {
    cat("... and", nrow(edges) - most, "more, which as.data.frame() lists.\n")
  }
}
