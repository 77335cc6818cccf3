// Leaves refitted to a loss whose Newton step means little (Friedman, 2001). A leaf takes the
// weighted quantile of its rows' residuals, or the point with the least Huber loss, which is found
// from their median.
//
// The quantile comes from a radix selection, so nothing is sorted. Residuals become 64-bit keys
// that sort as they do. Each pass sums the weight under each value of the next digit, among the
// keys that match the digits found so far, and so finds that digit of the quantile. A pass has
// three steps:
//
//   count     each row adds integers to its leaf's bins, in any of several copies of them
//   merge     the copies are added up
//   conclude  each leaf takes its next digit, or its next Newton step on Huber's loss
//
// The result depends neither on the order of the rows nor on the digits' width.
#ifndef ESP_GBT_TREE_REFIT_H
#define ESP_GBT_TREE_REFIT_H

#include "base/sort.h"
#include "gbt/tree/grow.h"

ESP_BEGIN_C

enum { GBT_HUBER_PASSES = 10, GBT_FINE_BITS = 30, GBT_WIDEST_DIGIT = 8 };

typedef struct {
  double alpha;
  uint64_t key;           // the digits found so far
  int64_t weight, wanted; // of all its rows, and up to the quantile among those with these digits
  double value, lower, upper;
  bool open; // whether it takes part in the coming pass
} gbt_refit_node;

typedef struct {
  gbt_refit_kind kind;
  gbt_objective objective;
  gbt_outcome outcome;
  int32_t weight_unit;
  // For each output and row:
  int32_t *leaves; // counted from the round's first node; GBT_NONE for a weight of zero
  uint64_t *keys;  // of the residuals

  gbt_refit_node *nodes;
  int32_t digit_bits, copies;
  int64_t bins; // in a copy
  int64_t *counts, *totals;
} gbt_refit;

// Wide digits and many copies pay only where the rows outnumber the bins. The workers of a cluster
// must use the same digits, so those depend on `all_rows`.
static inline void gbt_size_refit(gbt_refit *refit, int64_t all_rows, int64_t nodes,
                                  int32_t most_copies) {
  const int64_t cells = refit->outcome.rows * refit->objective.trees_per_round;
  const int64_t all = all_rows * refit->objective.trees_per_round;
  refit->digit_bits = all >= 256 * nodes ? GBT_WIDEST_DIGIT : all >= 8 * nodes ? 4 : 2;
  refit->bins = nodes << refit->digit_bits;
  refit->copies = (int32_t)esp_max(1, esp_min(cells / refit->bins, most_copies));
}

// The passes are one for each digit, one that finds the next residual above, and Huber's.
ESP_INLINE int32_t gbt_digit_passes(const gbt_refit *refit) {
  return 64 / refit->digit_bits;
}

ESP_INLINE int32_t gbt_refit_passes(const gbt_refit *refit) {
  return gbt_digit_passes(refit) + 1 + (refit->kind == GBT_REFIT_HUBER ? GBT_HUBER_PASSES : 0);
}

ESP_INLINE int32_t gbt_digit_shift(const gbt_refit *refit, int32_t pass) {
  return 64 - (pass + 1) * refit->digit_bits;
}

ESP_INLINE void gbt_place_residual(const gbt_refit *refit, int64_t cell, int64_t row, int32_t leaf,
                                   double score) {
  refit->leaves[cell] = gbt_weight(&refit->outcome, row) > 0 ? leaf : GBT_NONE;
  refit->keys[cell] = esp_sort_key(refit->outcome.y[row] - score + 0.0);
}

ESP_INLINE gbt_refit_node gbt_open_node(const gbt_refit *refit, int32_t output, bool leaf) {
  const gbt_refit_node node = {
      refit->kind == GBT_REFIT_QUANTILE ? gbt_parameter(&refit->objective, output) : 0.5,
      0,
      0,
      0,
      0,
      0,
      0,
      leaf};
  return node;
}

ESP_INLINE gbt_refit_node gbt_open_tree_node(const gbt_refit *refit, const gbt_growth *growth,
                                             int32_t index) {
  const int32_t node = growth->trees.roots[0] + index;
  return gbt_open_node(refit, growth->nodes[node].output, growth->trees.routes[node].left == node);
}

// Counts are added, except in the pass that finds the next residual above, which keeps the largest
// complement of a key.
ESP_INLINE int64_t gbt_merge_counts(bool largest, int64_t a, int64_t b) {
  return !largest ? a + b : (uint64_t)a > (uint64_t)b ? a : b;
}

ESP_INLINE void gbt_add_count(bool largest, int64_t *bin, int64_t term) {
#ifdef __CUDA_ARCH__
  unsigned long long *const shared = (unsigned long long *)bin;
  if (!largest) {
    atomicAdd(shared, (unsigned long long)term);
  } else if ((unsigned long long)term > *shared) {
    atomicMax(shared, (unsigned long long)term);
  }
#else
  *bin = gbt_merge_counts(largest, *bin, term);
#endif
}

// The gradient in two limbs, so that a slope far above the residuals leaves them their digits, and
// the weight of the rows on the quadratic part.
ESP_INLINE void gbt_count_huber(double excess, int64_t weight, int64_t *bins) {
  const double gradient = (double)weight * esp_clamp(excess, -1, 1);
  const int64_t coarse = esp_round(gradient);
  gbt_add_count(false, &bins[0], coarse);
  if (!(fabs(excess) <= 1)) return;
  gbt_add_count(false, &bins[1], esp_round((gradient - (double)coarse) * esp_pow2(GBT_FINE_BITS)));
  gbt_add_count(false, &bins[2], weight);
}

// Returns false for a row that the remaining digit passes can skip.
ESP_INLINE bool gbt_count_residual(const gbt_refit *refit, int32_t pass, int64_t cell, int64_t row,
                                   int64_t *copy) {
  const int64_t leaf = refit->leaves[cell];
  if (leaf == GBT_NONE || !refit->nodes[leaf].open) return false;
  const gbt_refit_node *node = &refit->nodes[leaf];
  const uint64_t key = refit->keys[cell];
  int64_t *bins = copy + (leaf << refit->digit_bits);
  if (pass == gbt_digit_passes(refit)) {
    if (key > node->key) gbt_add_count(true, bins, (int64_t)~key);
    return true;
  }
  const bool of_digit = pass < gbt_digit_passes(refit);
  const uint64_t digit = of_digit ? (key ^ node->key) >> gbt_digit_shift(refit, pass) : 0;
  if (digit >> refit->digit_bits) return false;
  const int64_t weight = esp_fixed_weight(gbt_weight(&refit->outcome, row), refit->weight_unit);
  if (of_digit) {
    gbt_add_count(false, &bins[digit], weight);
  } else {
    gbt_count_huber((node->value - esp_sort_value(key)) / gbt_parameter(&refit->objective, 0),
                    weight, bins);
  }
  return true;
}

// Leaves the copies empty for the next pass.
ESP_INLINE void gbt_merge_copies(const gbt_refit *refit, int32_t pass, int64_t bin) {
  int64_t total = 0, *counts = refit->counts + bin;
  for (int64_t copy = 0; copy < refit->copies; copy++) {
    total = gbt_merge_counts(pass == gbt_digit_passes(refit), total, counts[copy * refit->bins]);
  }
  // A loop of its own, after the loads, so that a GPU has them all in flight at once.
  for (int64_t copy = 0; copy < refit->copies; copy++) counts[copy * refit->bins] = 0;
  refit->totals[bin] = total;
}

// Where the weight up to a residual is the quantile's share, to within rounding, every point from
// there to the next residual has the same loss. The leaf takes the middle, as median() does.
ESP_INLINE void gbt_choose_digit(const gbt_refit *refit, int32_t pass, const int64_t *bins,
                                 gbt_refit_node *node) {
  const int32_t digits = 1 << refit->digit_bits, slack_bits = 44;
  if (pass == 0) {
    for (int32_t digit = 0; digit < digits; digit++) node->weight += bins[digit];
    const int64_t share = (int64_t)(node->alpha * (double)node->weight);
    node->wanted = esp_max(1, esp_min(share - (node->weight >> slack_bits), node->weight));
  }
  int32_t digit = 0;
  for (; digit < digits - 1 && bins[digit] < node->wanted; digit++) node->wanted -= bins[digit];
  node->key |= (uint64_t)digit << gbt_digit_shift(refit, pass);
  if (pass + 1 < gbt_digit_passes(refit)) return;
  node->value = node->weight > 0 ? esp_sort_value(node->key) : 0;
  node->open = bins[digit] - node->wanted <= 2 * (node->weight >> slack_bits);
}

// A Newton step, or a bisection where that would leave the bracket.
ESP_INLINE void gbt_step_huber(double slope, const int64_t *bins, gbt_refit_node *node) {
  const double gradient = (double)bins[0] + (double)bins[1] * esp_pow2(-GBT_FINE_BITS);
  const double at = node->value;
  if (gradient != 0) {
    *(gradient > 0 ? &node->upper : &node->lower) = at;
    const double next = at - slope * (gradient / (double)bins[2]);
    node->value =
        next >= node->lower && next <= node->upper ? next : node->lower / 2 + node->upper / 2;
  }
  node->open = fabs(node->value - at) > 0x1p-40 * fabs(at);
}

ESP_INLINE void gbt_conclude_pass(const gbt_refit *refit, int32_t pass, int64_t index) {
  gbt_refit_node node = refit->nodes[index];
  const int64_t *bins = refit->totals + (index << refit->digit_bits);
  if (pass == gbt_digit_passes(refit)) {
    if (bins[0] != 0) node.value = node.value / 2 + esp_sort_value(~(uint64_t)bins[0]) / 2;
    // Huber's minimum lies within a slope of the median.
    node.open = refit->kind == GBT_REFIT_HUBER && node.weight > 0;
    node.lower = node.value - gbt_parameter(&refit->objective, 0);
    node.upper = node.value + gbt_parameter(&refit->objective, 0);
  } else if (!node.open) {
    return;
  } else if (pass < gbt_digit_passes(refit)) {
    gbt_choose_digit(refit, pass, bins, &node);
  } else {
    gbt_step_huber(gbt_parameter(&refit->objective, 0), bins, &node);
  }
  refit->nodes[index] = node;
}

// The leaves' new values know nothing of the constraints, so two sweeps restore them. `nodes` run
// parallel to the trees' nodes from the round's first.

// Children before parents: a split takes the weighted mean of its children.
ESP_INLINE void gbt_gather_value(const gbt_growth *growth, gbt_refit_node *nodes, int32_t index) {
  const int32_t first = growth->trees.roots[0];
  const int32_t left = growth->trees.routes[first + index].left - first;
  gbt_refit_node *node = &nodes[index];
  const double most_step = growth->params.max_refit_step;
  node->upper = most_step > 0 ? most_step : (double)INFINITY;
  node->lower = -node->upper;
  if (left == index) return;
  node->weight = nodes[left].weight + nodes[left + 1].weight;
  const double share = (double)nodes[left].weight / (double)node->weight;
  node->value = share * nodes[left].value + (1 - share) * nodes[left + 1].value;
}

// Parents before children: a split on a constrained feature sets a bound between its two sides.
ESP_INLINE void gbt_bound_value(const gbt_growth *growth, gbt_refit_node *nodes, int32_t index) {
  const int32_t first = growth->trees.roots[0];
  const int32_t left = growth->trees.routes[first + index].left - first;
  const gbt_refit_node node = nodes[index];
  growth->trees.values[first + index] =
      growth->params.learning_rate * esp_clamp(node.value, node.lower, node.upper);
  if (left == index) return;
  const gbt_node *grown = &growth->nodes[first + index];
  const int32_t sign = gbt_monotone_sign(growth, grown->output, grown->split.feature);
  gbt_refit_node *low = &nodes[left + (sign < 0)], *high = &nodes[left + (sign >= 0)];
  const double meeting = low->value <= high->value ? low->value / 2 + high->value / 2 : node.value;
  const double middle = esp_clamp(meeting, node.lower, node.upper);
  low->lower = node.lower;
  low->upper = sign ? middle : node.upper;
  high->lower = sign ? middle : node.lower;
  high->upper = node.upper;
}

ESP_END_C

#endif
