#' @export
print.espalier_gbt <- function(x, ...) {
  fit <- check_gbt_fit(x, "x")
  facts <- c(
    Loss = describe_loss(fit), Data = describe_data(fit), Trees = describe_trees(fit),
    Chosen = describe_chosen(fit$params, fit$chosen)
  )
  title <- sprintf("Gradient-boosted trees, fitted on %s with seed %d", fit$device, fit$seed)
  print_facts(title, facts)
  invisible(x)
}

# A fact may have several lines.
print_facts <- function(title, facts) {
  labels <- format(c("", paste0(names(facts), ":")))
  writeLines(c(title, paste(labels[-1], gsub("\n", paste0("\n ", labels[1]), facts, fixed = TRUE))))
}

describe_loss <- function(fit) {
  own <- fit$objective[-(1:2)]
  classes <- toString(encodeString(as.character(fit$classes)), width = 60)
  paste(collapse = ", ", c(
    if (fit$objective$name == "user") "an R function" else fit$objective$name,
    sprintf("%s = %s", names(own), vapply(own, toString, "", width = 60)),
    if (!is.null(fit$classes)) paste("with classes", classes)
  ))
}

describe_data <- function(fit) {
  factors <- sum(fit$schema$kinds == "factor")
  paste0(
    count_of(fit$rows, "row"), ", ", count_of(length(fit$schema$names), "predictor"),
    if (factors > 0) sprintf(" (%d categorical)", factors)
  )
}

describe_trees <- function(fit) {
  sizes <- utils::head(fit$forest$size, fit$best_round * fit$objective$outputs)
  sprintf(
    "%s%s at learning rate %s, with %.1f leaves a tree", count_of(fit$best_round, "round"),
    if (fit$best_round < rounds_held(fit)) sprintf(" (the best of %d)", rounds_held(fit)) else "",
    format(fit$params$learning_rate, digits = 3), (mean(sizes) + 1) / 2
  )
}
