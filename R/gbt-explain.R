# The types of prediction that explain: leaves, SHAP values and SHAP interactions.

explanation_types <- "leaf"

# `offset` is NULL, or a number for each row.
explain_table <- function(fit, table, rounds, type, device, nthreads, offset = NULL) {
  if (rounds > rounds_held(fit)) {
    abort("{.arg object} is damaged: its {.field best_round} is beyond its trees.")
  }
  task <- list(fit = fit, rounds = rounds, table = table, offset = offset)
  outputs <- fit$objective$outputs
  leaves <- on_device(device, 0, function(card) {
    .Call(ffi_gbt_leaves, task, runtime(card, nthreads))
  })$value
  dim(leaves) <- c(table$rows, rounds, if (outputs > 1) outputs)
  if (outputs > 1) {
    dimnames(leaves) <- list(NULL, NULL, fit$classes)
  }
  leaves
}
