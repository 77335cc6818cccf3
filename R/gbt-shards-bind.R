# Binding shards. Unlike rbind(), this gives the same result however the shards are first grouped,
# and never turns numbers into text.

# What all shards must have in common.
shard_shape <- function(part) {
  list(
    fields = sort(names(part)), is_frame = is.data.frame(part$x), is_sparse = isS4(part$x),
    names = column_names(part$x)
  )
}

refuse_unlike_shards <- function(shapes, labels) {
  first <- shapes[[1]]
  for (k in which(!vapply(shapes, identical, NA, first))) {
    shape <- shapes[[k]]
    odd <- c(setdiff(first$names, shape$names), setdiff(shape$names, first$names))
    abort(c("{labels[k]} is not like {labels[1]}.", if (length(odd) > 0) {
      "Only one of them has the column {.var {odd[1]}}."
    } else if (!identical(shape$names, first$names)) {
      "Their columns are in another order."
    } else {
      "They must be the same kind of table, with the same fields beside it."
    }))
  }
}

bind_shards <- function(parts) {
  field <- function(name) lapply(parts, `[[`, name)
  others <- setdiff(names(parts[[1]]), "x")
  bound <- lapply(stats::setNames(nm = others), function(name) bind_column(field(name), name))
  tables <- field("x")
  if (!is.data.frame(tables[[1]])) {
    return(c(list(x = if (length(tables) == 1) tables[[1]] else do.call(rbind, tables)), bound))
  }
  names <- names(tables[[1]])
  columns <- bind_columns(tables, names)
  c(list(x = new_frame(stats::setNames(columns, names), sum(vapply(tables, nrow, 0L)))), bound)
}

# `values` with the class and other attributes of the column `like`. The class's own methods cannot
# be used, since its package may not be loaded.
with_attributes_of <- function(values, like) {
  kept <- attributes(like)
  attributes(values) <- c(attributes(values), kept[!names(kept) %in% c("names", "dim", "dimnames")])
  values
}

pick_values <- function(column, rows) {
  with_attributes_of(unname(take_rows(unclass(column), rows)), column)
}

# The attributes that give a column's stored values their meaning.
column_type <- function(column) {
  meaning <- lapply(c("units", "type", "na_values", "na_range"), attr, x = column, exact = TRUE)
  c(list(oldClass(column), is.character(column), NCOL(column)), meaning)
}

bind_columns <- function(tables, names) {
  lapply(seq_along(names), function(j) bind_column(lapply(tables, .subset2, j), names[j]))
}

bind_column <- function(parts, name) {
  parts <- lapply(parts, function(part) if (inherits(part, "POSIXlt")) as.POSIXct(part) else part)
  empty <- vapply(parts, is_empty_column, NA)
  like <- parts[[which.min(empty)]]
  if (length(parts) == 1) {
    return(like)
  }
  for (part in parts[!empty]) {
    if (identical(column_type(part), column_type(like))) next
    abort(c(
      "Column {.var {name}} is not of one kind: shards have {class(like)[1]} and {class(part)[1]}.",
      "Give it the same class and units in the {.arg read} function of {.fn gbt_shards}."
    ))
  }
  if (is.factor(like)) {
    levels <- unique(unlist(lapply(parts, levels)))
    parts[!empty] <- lapply(parts[!empty], function(part) match(levels(part), levels)[part])
    attr(like, "levels") <- levels
  } else if (inherits(like, "integer64")) {
    # integer64 stores NA as the bits of the double -0.
    parts[empty] <- lapply(parts[empty], function(part) rep(-0, length(part)))
  }
  values <- lapply(parts, unclass)
  with_attributes_of(
    if (is.matrix(like)) do.call(rbind, values) else unlist(values, FALSE, use.names = FALSE), like
  )
}
