# The weights of gbt_tune()'s configurations, and the estimate of the blend's loss.

blend_steps <- 16

# Greedy forward selection (Caruana and others, 2004): each step adds the member, perhaps again,
# whose links lower the loss of the mean most, as far as their `sizes` allow. Returns the `weights`,
# `links` and `loss` of the best step.
choose_blend <- function(members, sizes, judge) {
  counts <- numeric(length(members))
  sum <- 0
  best <- NULL
  for (step in seq_len(blend_steps)) {
    open <- Filter(function(k) {
      step == 1 || counts[k] > 0 || fits_in_blend(c(sizes[counts > 0], sizes[k]))
    }, seq_along(members))
    losses <- vapply(members[open], function(links) judge((sum + links) / step), 0)
    added <- open[which.min(losses)]
    counts[added] <- counts[added] + 1
    sum <- sum + members[[added]]
    if (step == 1 || min(losses) < best$loss) {
      best <- list(loss = min(losses), weights = counts / step, links = sum / step)
    }
  }
  best
}

# The blend by each judge, from the `results` of the configurations that it let go on.
choose_blends <- function(tuning, configs, results, survivors) {
  Map(function(judge, number, kept) {
    best <- lapply(results[kept], `[[`, number)
    sizes <- Map(function(config, own) {
      model_size(replace(config$params, "nrounds", own$rounds), tuning$dataset)
    }, configs[kept], best)
    choose_blend(lapply(best, `[[`, "links"), sizes, judge)
  }, judges_of(tuning, seq_along(tuning$folds)), 1:3, survivors)
}

# Each half of the rows takes its links from the blend that the other half chose.
crossed_loss <- function(tuning, blends) {
  if (!all(is.finite(c(blends[[2]]$loss, blends[[3]]$loss)))) {
    return(NA_real_)
  }
  in_first <- rep_len(tuning$halves == 1, length(blends[[1]]$links))
  judge <- judges_of(tuning, seq_along(tuning$folds))[[1]]
  judge(ifelse(in_first, blends[[3]]$links, blends[[2]]$links))
}
