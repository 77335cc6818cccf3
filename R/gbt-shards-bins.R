# Levels and bin edges that all shards agree on.

# Columns whose values are gathered at a time, which bounds the caller's memory.
columns_per_tally <- 256

# As bin_predictors() or bin_like(), with the codes left on the workers.
bin_shards <- function(team, loaded, max_bin, init) {
  if (is.null(init)) {
    schema <- agree_schema(team, loaded)
    ask_team(team, "tabulate_shard", schema)
    bins <- agree_bins(team, schema, max_bin)
  } else {
    schema <- init$schema
    bins <- init$bins
    ask_team(team, "tabulate_shard_like", init["schema"])
  }
  # A histogram's layout follows the storage, so all take that which suits the largest shard.
  codes <- ask_team(team, "encode_shard", bins)[[which.max(team$place$rows)]]
  ask_team(team, "settle_shard", bins, codes$storage, init)
  list(schema = schema, bins = bins, codes = codes)
}

agree_schema <- function(team, loaded) {
  if (!loaded$shape$is_frame) {
    columns <- matrix(0, 0, loaded$columns, dimnames = list(NULL, loaded$names))
    return(learn_schema(columns, NULL, NULL, "x"))
  }
  digests <- held_by_workers(team, ask_team(team, "digest_shard"))
  columns <- bind_columns(digests, loaded$names)
  no_rows <- new_frame(stats::setNames(lapply(columns, pick_values, integer()), loaded$names), 0L)
  schema <- learn_schema(no_rows, NULL, loaded$calls, "data")
  columns <- Map(plain_column, columns, schema$names, lengths(columns))
  schema$levels <- Map(column_levels, columns, schema$kinds, list(NULL))
  schema$empty <- vapply(columns, is_empty_column, NA)
  warn_of_suspects(columns, schema, team$place$weighted_rows)
  schema
}

agree_bins <- function(team, schema, max_bin) {
  categorical <- schema$kinds == "factor"
  numeric <- which(!categorical)
  edges <- vector("list", length(categorical))
  for (columns in split(numeric, (seq_along(numeric) - 1) %/% columns_per_tally)) {
    tallies <- merge_tallies(team, columns, max_bin, sampled = FALSE)
    many <- vapply(tallies, function(tally) length(tally$values) > max_bin, NA)
    if (any(many)) tallies[many] <- merge_tallies(team, columns[many], max_bin, sampled = TRUE)
    edges[columns] <- lapply(tallies, function(tally) {
      .Call(ffi_gbt_cut_tally, c(tally, max_bin = max_bin), runtime())
    })
  }
  list(
    counts = ifelse(categorical, lengths(schema$levels), lengths(edges) + 1L),
    categorical = categorical, edges = as.double(unlist(edges))
  )
}

# For each of the `columns`, its distinct `values` in order and their `counts`.
merge_tallies <- function(team, columns, max_bin, sampled) {
  told <- ask_team(team, "tally_shard", columns, team$place, max_bin, sampled)
  lapply(seq_along(columns), function(j) {
    field <- function(name) unlist(lapply(told, function(tallies) tallies[[j]][[name]]))
    values <- field("values")
    ranked <- order(values, method = "radix")
    last <- !duplicated(values[ranked], fromLast = TRUE)
    list(values = values[ranked][last], counts = diff(c(0L, cumsum(field("counts")[ranked])[last])))
  })
}

# On a worker -------------------------------------------------------------------------------------

# For each column, enough values to tell its kind, its levels, and whether it is empty.
digest_shard <- function() {
  x <- worker$input$x
  weights <- worker$shard$weights
  in_play <- if (is.null(weights)) seq_len(NROW(x)) else which(weights > 0)
  lapply(seq_along(x), function(j) {
    column <- x[[j]]
    plain_column(column, names(x)[j], nrow(x))
    values <- unclass(column)
    if (is.factor(column) || is.character(column)) {
      pick_values(column, in_play[!duplicated(values[in_play])])
    } else {
      # Twice, or it could be taken for an identifier.
      pick_values(column, rep(which.min(is.na(values)), 2))
    }
  })
}

tabulate_shard <- function(schema) {
  if (!is.null(worker$input)) worker$table <- training_table(worker$input$x, schema)
  worker$input <- NULL
}

tabulate_shard_like <- function(init) {
  if (!is.null(worker$input)) worker$table <- table_like(worker$input, init, baseenv())
  worker$input <- NULL
}

tally_shard <- function(columns, place, max_bin, sampled) {
  table <- worker$table
  if (is.null(table)) {
    return(NULL)
  }
  table$picks <- table$picks[columns]
  task <- list(
    table = table, weights = worker$shard$weights, max_bin = max_bin, sampled = sampled,
    first_row = first_row_of(place), weighted_rows = place$weighted_rows
  )
  .Call(ffi_gbt_tally_shard, task, runtime(nthreads = worker$nthreads))
}

# Returns the codes of no rows.
encode_shard <- function(bins, storage = NULL) {
  if (is.null(worker$table)) {
    return(NULL)
  }
  task <- list(table = worker$table, bins = bins, storage = storage)
  worker$shard$codes <- .Call(ffi_gbt_bin_rows, task, runtime(nthreads = worker$nthreads))
  slice_codes(list(bins = bins, codes = worker$shard$codes), 0L, 0L)
}

# Lets go of the table. The links of `init` become the offsets.
settle_shard <- function(bins, storage, init) {
  if (is.null(worker$table)) {
    return(NULL)
  }
  if (!identical(worker$shard$codes$storage, storage)) encode_shard(bins, storage)
  worker$table <- NULL
  if (!is.null(init)) {
    worker$shard$offset <- binned_links(
      init, worker$shard$codes, worker$shard$offset, worker$device, worker$nthreads
    )
  }
  NULL
}
