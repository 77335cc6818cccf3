# The nodes of gbt_trees(), as xgboost stores them.
#
# xgboost sends a number left if it is below the condition, and a level right if it is listed. The
# list here is of the side that missing values do not take, which is the short one; where that is
# the left, the children change places. The base score goes into the first round's leaves, since
# before version 3.1 xgboost has only one for all classes.

xgboost_trees <- function(fit, nodes) {
  feature <- match(nodes$feature, fit$schema$names)
  split <- !is.na(feature)
  by_levels <- fit$schema$kinds[feature] %in% c("factor", "ordered")
  root <- seq_along(feature) - nodes$node
  swapped <- (root + nodes$left)[by_levels & !nodes$missing_left]
  order <- replace(seq_along(feature), c(swapped, swapped + 1), c(swapped + 1, swapped))
  place <- order - root - 1L
  parents <- rep(.Machine$integer.max, length(feature))
  parents[(root + c(nodes$left, nodes$right))[split]] <- as.integer(place[split])

  intercepts <- (nodes$round == 1) * xgboost_intercepts(fit)[nodes$output]
  value <- check_single(nodes$value + intercepts, "leaves")
  condition <- replace(value, split, 0)
  by_number <- split & !by_levels
  condition[by_number] <- single_conditions(nodes$threshold[by_number], feature[by_number], fit)
  columns <- list(
    base_weights = value,
    default_left = as.integer(by_levels | nodes$missing_left %in% TRUE),
    left_children = replace(nodes$left - 1L, !split, -1L),
    loss_changes = pmin(replace(nodes$gain, !split, 0), largest_single),
    parents = parents,
    right_children = replace(nodes$left, !split, -1L),
    split_conditions = condition,
    split_indices = replace(feature - 1L, !split, 0L),
    split_type = as.integer(by_levels),
    sum_hessian = check_single(nodes$cover, "covers")
  )
  sets <- vector("list", length(feature))
  sets[by_levels] <- Map(
    function(levels, left, missing_left) which(levels %in% left != missing_left) - 1L,
    fit$schema$levels[feature[by_levels]], nodes$left_levels[by_levels],
    nodes$missing_left[by_levels]
  )
  members <- unname(split(order, cumsum(nodes$node == 1L)))
  lapply(seq_along(members), function(tree) {
    xgboost_tree(lapply(columns, `[`, members[[tree]]), sets[members[[tree]]], tree - 1L, fit)
  })
}

xgboost_tree <- function(columns, sets, id, fit) {
  listed <- which(columns$split_type == 1L)
  # xgboost needs a code in every list. No label has the one after the last.
  empty <- listed[lengths(sets[listed]) == 0]
  sets[empty] <- lengths(fit$schema$levels[columns$split_indices[empty] + 1L])
  sizes <- lengths(sets[listed])
  arrays <- c(columns, list(
    categories = as.integer(unlist(sets)), categories_nodes = listed - 1L,
    categories_segments = cumsum(sizes) - sizes, categories_sizes = sizes
  ))
  c(lapply(arrays, I), list(id = id, tree_param = list(
    num_deleted = "0", num_feature = as.character(length(fit$schema$names)),
    num_nodes = as.character(length(sets)), size_leaf_vector = "1"
  )))
}

largest_single <- 2^128 - 2^104
least_single <- 2^-126

as_single <- function(x) {
  readBin(writeBin(as.double(x), raw(), size = 4), "double", length(x), size = 4)
}

check_single <- function(x, what) {
  if (any(abs(x) > largest_single)) {
    abort_unheld("{what} beyond the range of single precision. Rescale the outcome or weights.")
  }
  as_single(x)
}

# For each threshold, the least number of single precision above it once it is rounded.
single_conditions <- function(thresholds, feature, fit) {
  for (j in unique(feature)) {
    refuse_blurred(thresholds[feature == j], feature_edges(fit$bins, j), fit$schema$names[j])
  }
  rounded <- as_single(pmax(pmin(thresholds, largest_single), -largest_single))
  # A little over half a unit in the last place, and less than one and a half, rounds to the next.
  above <- as_single(pmin(rounded + abs(rounded) * 2^-24 * 1.25, largest_single))
  replace(above, rounded == 0, least_single)
}

feature_edges <- function(bins, feature) {
  counts <- ifelse(bins$categorical, 0L, bins$counts - 1L)
  bins$edges[sum(counts[seq_len(feature - 1)]) + seq_len(counts[feature])]
}

# Edges lie between the values that training saw, so edges that fall together blur those values.
refuse_blurred <- function(thresholds, edges, name) {
  rounded <- as_single(edges)
  close <- diff(rounded) <= 2^-23 * abs(rounded[-1])
  size <- abs(edges)
  beyond <- size > largest_single | size > 0 & size < least_single
  blurred <- is.finite(edges) & (beyond | c(close %in% TRUE, FALSE) | c(FALSE, close %in% TRUE))
  if (any(thresholds %in% edges[blurred])) {
    abort_unheld(paste(
      "the thresholds of {.var {name}} in single precision.",
      "Centre, rescale or round that column, and fit again."
    ))
  }
}
