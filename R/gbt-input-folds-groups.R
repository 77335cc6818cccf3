# Sharing out groups of rows among folds. `groups` numbers each row's group from 1, and `positive`
# says which rows have weight. The result is the fold of each group.

# The largest go first. Folds take turns as 1, 2, 3, 3, 2, 1, so that the first does not always get
# the largest of a turn.
deal_groups <- function(nfold, groups, strata, positive, seed) {
  sizes <- tabulate(groups[positive], max(groups))
  strata <- strata[match(seq_along(sizes), groups)]
  shuffled <- order(-sizes, strata, uniforms(length(sizes), seed))
  replace(shuffled, shuffled, rep_len(c(seq_len(nfold), nfold:1), length(shuffled)))
}

# Gives each fold about an equal share of each stratum, and of all rows. The groups with the largest
# shares go first. Each goes to a fold that still lacks its rarest strata, and among those to the
# one where it adds least to the sum of the folds' squared shares.
#
# Shares are whole numbers of `unit`ths, so that every sum is exact and the same on all platforms.
stratify_groups <- function(nfold, groups, strata, positive, seed) {
  unit <- 2^20
  cells <- count_cells(groups[positive], by_appearance(strata[positive]))
  shares <- ceiling(unit * cells$rows / rowsum(cells$rows, cells$stratum)[cells$stratum])
  # Many small strata would otherwise outvote the size of the folds.
  sizes <- cells$stratum == 1
  shares[sizes] <- shares[sizes] * min(8, max(1, cells$stratum - 2))
  rarity <- ceiling(unit / tabulate(cells$stratum))
  counts <- tabulate(cells$group, max(groups))
  before <- cumsum(c(0, counts))
  squares <- replace(numeric(length(counts)), counts > 0, rowsum(shares^2, cells$group))

  held <- matrix(0, nfold, length(rarity))
  # Groups without weight keep these.
  folds <- rep_len(seq_len(nfold), length(counts))
  for (group in order(-squares, uniforms(length(counts), seed))[seq_len(sum(counts > 0))]) {
    own <- before[group] + seq_len(counts[group])
    strata <- cells$stratum[own]
    part <- held[, strata, drop = FALSE]
    cost <- part %*% shares[own]
    if (min(part) == 0) {
      lack <- (part == 0) %*% rarity[strata]
      cost[lack < max(lack)] <- Inf
    }
    fold <- folds[group] <- which.min(cost)
    held[fold, strata] <- part[fold, ] + shares[own]
  }
  folds
}

# The `rows` of each pair of a `group` and a `stratum` that occurs, in order of group. Stratum 1 is
# all of a group's rows.
count_cells <- function(groups, strata) {
  width <- max(strata) + 1
  runs <- rle(sort(c((groups - 1) * width, (groups - 1) * width + strata), method = "radix"))
  list(group = runs$values %/% width + 1, stratum = runs$values %% width + 1, rows = runs$lengths)
}
