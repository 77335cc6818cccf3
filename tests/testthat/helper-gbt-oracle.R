# A slow tree grower in plain R and in doubles, which tries every split of the raw values. It knows
# nothing of bins, histograms or fixed point. `params` are those of a fit; it does not sample.

oracle_derivatives <- function(objective, links, y) {
  if (objective == "squared") {
    return(list(g = links - y, h = links * 0 + 1))
  }
  if (objective == "logistic") {
    p <- plogis(links)
    return(list(g = p - y, h = p * (1 - p)))
  }
  p <- exp(links) / rowSums(exp(links))
  list(g = p - y, h = 2 * p * (1 - p))
}

# The best steps within a node's bounds, and twice the fall in the penalised loss from taking them.
oracle_step <- function(g, h, node, params, lambda = params$reg_lambda) {
  shrunk <- sign(g) * pmax(abs(g) - params$reg_alpha, 0)
  step <- pmin(pmax(-shrunk / (h + lambda), node$lower), node$upper)
  list(step = step, score = -2 * (g * step + params$reg_alpha * abs(step)) - (h + lambda) * step^2)
}

oracle_sorts <- function(column, params) {
  is.factor(column) && !is.ordered(column) && nlevels(column) > params$max_cat_to_onehot
}

# The sets of levels to try on one side of a split.
oracle_level_sets <- function(column, g, h, params) {
  present <- levels(droplevels(column))
  if (!oracle_sorts(column, params)) {
    return(c(as.list(present), lapply(present, setdiff, x = present), list(present)))
  }
  present <- present[table(column)[present] >= params$min_data_per_group]
  keys <- tapply(g, column, sum) / (tapply(h, column, sum) + params$cat_smooth)
  sorted <- present[order(keys[present])]
  sizes <- seq_len(min(length(sorted), params$max_cat_threshold))
  c(lapply(sizes, utils::head, x = sorted), lapply(sizes, utils::tail, x = sorted))
}

# A column for each candidate split, TRUE for the rows that go left.
oracle_candidates <- function(column, g, h, params) {
  if (is.factor(column) && !is.ordered(column)) {
    sets <- oracle_level_sets(column, g, h, params)
    return(matrix(vapply(sets, `%in%`, logical(length(column)), x = column), length(column)))
  }
  below <- outer(as.numeric(column), sort(unique(as.numeric(column))), "<=")
  cbind(below & !is.na(below), below | is.na(below))
}

oracle_column_split <- function(column, g, h, node, params, sign) {
  left <- oracle_candidates(column, g, h, params)
  sorts <- oracle_sorts(column, params)
  lambda <- params$reg_lambda + sorts * params$cat_l2
  least_rows <- max(params$min_data_in_leaf, sorts * params$min_data_per_group)
  sides <- lapply(list(left, !left), function(side) {
    allowed <- colSums(side) >= least_rows & colSums(side * h) >= params$min_child_weight
    c(oracle_step(colSums(side * g), colSums(side * h), node, params, lambda), list(ok = allowed))
  })
  allowed <- sides[[1]]$ok & sides[[2]]$ok & sign * (sides[[2]]$step - sides[[1]]$step) >= 0
  scores <- c(ifelse(allowed, sides[[1]]$score + sides[[2]]$score, -Inf), -Inf)
  best <- which.max(scores)
  list(score = scores[best], left = if (any(allowed)) left[, best], sign = sign)
}

oracle_may_interact <- function(names, groups) {
  is.null(groups) || length(unique(names)) == 1 ||
    any(vapply(groups, function(group) all(names %in% group), NA))
}

# Adds a node's `step`, and its `gain` and `split` if it has one worth making.
oracle_search <- function(node, x, g, h, params) {
  g <- g[node$rows]
  h <- h[node$rows]
  own <- oracle_step(sum(g), sum(h), node, params)
  node$step <- own$step
  node$gain <- -Inf
  for (name in if (length(node$path) < params$max_depth) names(x)) {
    sign <- c(stats::na.omit(params$monotone_constraints[name]), 0)[[1]]
    split <- oracle_column_split(x[[name]][node$rows], g, h, node, params, sign)
    gain <- split$score - own$score
    worthwhile <- gain >= params$min_split_loss && gain > max(node$gain, 0) + 1e-12 * abs(own$score)
    if (worthwhile && oracle_may_interact(c(node$path, name), params$interaction_constraints)) {
      node$gain <- gain
      node$split <- c(split, name = name)
    }
  }
  node
}

oracle_children <- function(node, g, h, params) {
  rows <- list(node$rows[node$split$left], node$rows[!node$split$left])
  steps <- vapply(rows, function(own) oracle_step(sum(g[own]), sum(h[own]), node, params)$step, 0)
  Map(function(own, side) {
    direction <- side * node$split$sign
    list(
      rows = own, path = c(node$path, node$split$name),
      lower = if (direction > 0) mean(steps) else node$lower,
      upper = if (direction < 0) mean(steps) else node$upper
    )
  }, rows, c(-1, 1))
}

# Each row's `value`, and the `gains` of the splits.
oracle_tree <- function(x, g, h, params) {
  bound <- if (params$max_delta_step > 0) params$max_delta_step else Inf
  root <- list(rows = seq_along(g), path = character(), lower = -bound, upper = bound)
  leaves <- list(oracle_search(root, x, g, h, params))
  gains <- numeric()
  while (length(leaves) != params$max_leaves) {
    gain <- vapply(leaves, `[[`, 0, "gain")
    depth <- lengths(lapply(leaves, `[[`, "path")) * (params$grow_policy == "depthwise")
    first <- order(gain == -Inf, depth, -gain)[1]
    if (gain[first] == -Inf) break
    gains <- c(gains, gain[first])
    children <- oracle_children(leaves[[first]], g, h, params)
    leaves <- c(leaves[-first], lapply(children, oracle_search, x, g, h, params))
  }
  value <- numeric(length(g))
  for (leaf in leaves) value[leaf$rows] <- params$learning_rate * leaf$step
  list(value = value, gains = gains)
}

# The `links` of the training rows, and the `gains` of all splits in ascending order.
oracle_boost <- function(x, y, weights, params) {
  y <- switch(params$objective,
    softmax = outer(as.integer(y), seq_len(nlevels(y)), "=="),
    cbind(as.numeric(y) - is.factor(y))
  )
  base <- if (is.null(params$base_score)) colSums(y * weights) / sum(weights) else params$base_score
  link <- list(squared = identity, logistic = qlogis, softmax = log)[[params$objective]]
  links <- matrix(link(base), nrow(y), ncol(y), byrow = TRUE)
  gains <- numeric()
  for (round in seq_len(params$nrounds)) {
    derivatives <- oracle_derivatives(params$objective, links, y)
    for (k in seq_len(ncol(y))) {
      tree <- oracle_tree(x, weights * derivatives$g[, k], weights * derivatives$h[, k], params)
      links[, k] <- links[, k] + tree$value
      gains <- c(gains, tree$gains)
    }
  }
  list(links = drop(links), gains = sort(gains))
}

# The links that a reader of gbt_trees() would compute.
walk_trees <- function(fit, x) {
  trees <- gbt_trees(fit)
  links <- matrix(fit$base_link, nrow(x), length(fit$base_link), byrow = TRUE)
  for (tree in split(trees, cumsum(trees$node == 1))) {
    at <- rep(1L, nrow(x))
    for (node in which(!is.na(tree$feature))) {
      column <- x[[tree$feature[node]]][at == node]
      left <- if (is.factor(column) || is.character(column)) {
        column %in% tree$left_levels[[node]]
      } else {
        as.numeric(column) <= tree$threshold[node]
      }
      left[is.na(column)] <- tree$missing_left[node]
      at[at == node] <- ifelse(left, tree$left[node], tree$right[node])
    }
    links[, tree$output[1]] <- links[, tree$output[1]] + tree$value[at]
  }
  drop(links)
}
