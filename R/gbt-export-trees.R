# The nodes of gbt_trees(), as xgboost stores them.
#
# xgboost sends a number left if it is below the condition, and a level right if it is listed. The
# list here is of the side that missing values do not take, which is the short one; where that is
# the left, the children change places. The base score goes into the first round's leaves, since
# before version 3.1 xgboost has only one for all classes.

xgboost_trees <- function(fit, nodes) {
  feature <- match(nodes$feature, fit$schema$names)
  split <- !is.na(feature)
  by_levels <- split & has_levels(fit$schema)[feature]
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
    # xgboost's SHAP values average by this field.
    sum_hessian = check_single(nodes$weight, "weights")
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
    num_deleted = "0", num_feature = digits_of(length(fit$schema$names)),
    num_nodes = digits_of(length(sets)), size_leaf_vector = "1"
  )))
}
