# A drawing of a graph in layers, after Sugiyama, Tagawa and Toda (1981). An edge that spans several
# layers gets a bend point in each one between, which takes its place in that layer as a node does,
# so that no edge runs through a node.

# Every edge must go from a lower node number to a higher one. Returns `layer` and `x` for the nodes
# and then the bend points, and for each edge the `route` through them.
layered_layout <- function(widths, from, to, gap) {
  layer <- assign_layers(length(widths), from, to)
  routes <- vector("list", length(from))
  for (edge in seq_along(from)) {
    between <- layer[from[edge]] + seq_len(layer[to[edge]] - layer[from[edge]] - 1)
    routes[[edge]] <- c(from[edge], length(layer) + seq_along(between), to[edge])
    layer <- c(layer, between)
  }
  links <- cbind(
    as.integer(unlist(lapply(routes, utils::head, -1))),
    as.integer(unlist(lapply(routes, utils::tail, -1)))
  )
  room <- c(widths, numeric(length(layer) - length(widths))) + gap
  rows <- reduce_crossings(split(seq_along(layer), layer), links, layer)
  list(layer = layer, x = place_in_rows(rows, links, layer, room), routes = routes)
}

# Each node goes below all its causes. One with more effects than causes then moves down to them.
assign_layers <- function(count, from, to) {
  layer <- rep(1, count)
  for (node in sort(unique(to))) layer[node] <- max(layer[from[to == node]]) + 1
  for (node in rev(which(tabulate(from, count) > tabulate(to, count)))) {
    layer[node] <- min(layer[to[from == node]]) - 1
  }
  layer
}

# For each row, the `links` that start in it.
links_by_row <- function(links, layer) {
  lapply(split(seq_len(nrow(links)), factor(layer)[links[, 1]]), function(k) {
    links[k, , drop = FALSE]
  })
}

# For each of `nodes`, the mean `x` of the points that its `links` join it to, or else its own.
barycentres <- function(nodes, links, x) {
  place <- match(links[, 1], nodes)
  linked <- unique(place)
  sums <- rowsum(x[links[, 2]], place, reorder = FALSE)
  replace(x[nodes], linked, sums / tabulate(place)[linked])
}

count_crossings <- function(below, x) {
  sum(vapply(below, function(links) {
    tops <- x[links[, 1]]
    bottoms <- x[links[, 2]]
    sum(outer(tops, tops, "<") & outer(bottoms, bottoms, ">"))
  }, 0))
}

# Sorts each row by its neighbours in the last one, downwards and upwards in turn.
reduce_crossings <- function(rows, links, layer) {
  x <- numeric(length(layer))
  for (row in rows) x[row] <- seq_along(row) / (length(row) + 1)
  above <- links_by_row(links[, 2:1, drop = FALSE], layer)
  below <- links_by_row(links, layer)
  best <- list(rows = rows, crossings = Inf)
  for (sweep in 1:16) {
    downwards <- sweep %% 2 == 1
    for (k in if (downwards) seq_along(rows) else rev(seq_along(rows))) {
      centres <- barycentres(rows[[k]], if (downwards) above[[k]] else below[[k]], x)
      rows[[k]] <- rows[[k]][order(centres)]
      x[rows[[k]]] <- seq_along(centres) / (length(centres) + 1)
    }
    crossings <- count_crossings(below, x)
    if (crossings < best$crossings) best <- list(rows = rows, crossings = crossings)
  }
  best$rows
}

# Moves each row as near to its neighbours as its order and spacing allow, which is an isotonic
# regression once the spacing is taken off.
place_in_rows <- function(rows, links, layer, room) {
  x <- numeric(length(room))
  packed <- lapply(rows, function(row) cumsum(room[row]) - room[row] / 2 - sum(room[row]) / 2)
  x[unlist(rows)] <- unlist(packed)
  both_ways <- links_by_row(rbind(links, links[, 2:1]), layer)
  for (k in rep(c(seq_along(rows), rev(seq_along(rows))), 4)) {
    wanted <- barycentres(rows[[k]], both_ways[[k]], x)
    x[rows[[k]]] <- stats::isoreg(wanted - packed[[k]])$yf + packed[[k]]
  }
  x
}
