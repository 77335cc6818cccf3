// What makes one split better than another: the heart of boosting.
//
// A tree is one Newton step on the loss (Chen and Guestrin, 2016). Let G and H be the sums of the
// gradients and hessians of a node's rows. Adding w to their scores changes the penalised loss by
// about
//
//   G w + (H + lambda) w^2 / 2 + alpha |w|.
//
// With T(G) for G moved towards zero by alpha, the best step and twice the fall that it brings are
//
//   w = -T(G) / (H + lambda)          the leaf's value, before the learning rate
//   S = T(G)^2 / (H + lambda)         the node's structure score
//
// and a split gains S(left) + S(right) - S(parent). The parent's term is the same for every split
// of a node, so the search compares only the children's, and gbt_accept_split() subtracts it once.
// max_delta_step and monotone constraints put bounds on w; S is then taken at the bounded step.
//
// A number is split at a bin, with its missing values tried on each side. A factor with few levels
// is split one level against the rest. With more, its levels are sorted by G / (H + cat_smooth),
// and runs from each end of that order are tried.
//
// Invariants:
// - All of this is in the tree's fixed-point units (quantise.h), which keeps the squares in range
//   whatever the scale of the outcome and the weights.
// - A score depends only on integer sums, so both devices compute the same double.
// - gbt_beats() is a total order, so the best split does not depend on the order of the search.
#ifndef ESP_GBT_TREE_SPLIT_H
#define ESP_GBT_TREE_SPLIT_H

#include "gbt/tree/sample.h"

// One tree's units, its key for random draws, and the penalties in those units.
typedef struct {
  gbt_scale scale;
  uint64_t key;
  double lambda, alpha, min_gain, min_hessian, max_step, cat_smooth, cat_l2;
  double cat_cost; // what a split of a factor pays for each nat of log(number of such sets)
} gbt_tree_params;

// Beyond 2^200 a penalty outweighs any sum, and its square would overflow.
ESP_INLINE double gbt_hessian_penalty(double penalty, gbt_scale scale) {
  return esp_clamp(esp_times_pow2(penalty, -scale.h_unit), 0, 0x1p200);
}

// The gain to expect from one split of pure noise: about sum(g^2) / sum(h), estimated from the
// exponents.
ESP_INLINE double gbt_chance_gain(const gbt_exponents *exponents, gbt_scale scale) {
  double squares = 0, hessians = 0;
  for (int32_t down = 0; down < GBT_NARROW_BITS; down++) {
    const int32_t g = (int32_t)exponents[0].top - down, h = (int32_t)exponents[1].top - down;
    if (g > 0) squares += exponents[0].counts[g] * esp_pow2(2 * (int64_t)(g - 1023 - scale.g_unit));
    if (h > 0) hessians += exponents[1].counts[h] * esp_pow2(h - 1023 - scale.h_unit);
  }
  return hessians > 0 ? 2 * squares / hessians : 0;
}

ESP_INLINE gbt_tree_params gbt_make_tree_params(const gbt_params *params,
                                                const gbt_exponents *exponents, gbt_scale scale,
                                                uint64_t key) {
  gbt_tree_params tree_params;
  tree_params.scale = scale;
  tree_params.key = key;
  tree_params.lambda = gbt_hessian_penalty(params->reg_lambda, scale);
  tree_params.alpha = esp_clamp(esp_times_pow2(params->reg_alpha, -scale.g_unit), 0, 0x1p200);
  tree_params.min_gain = esp_times_pow2(params->min_split_loss, scale.h_unit - 2 * scale.g_unit);
  // Rounded down, so that a row whose weight is exactly the limit passes after its own rounding.
  tree_params.min_hessian =
      esp_clamp(floor(gbt_hessian_penalty(params->min_child_weight, scale)), 1, 0x1p200);
  tree_params.max_step = params->max_delta_step > 0
                             ? esp_times_pow2(params->max_delta_step, scale.h_unit - scale.g_unit)
                             : (double)INFINITY;
  tree_params.cat_smooth = gbt_hessian_penalty(params->cat_smooth, scale);
  tree_params.cat_l2 = gbt_hessian_penalty(params->cat_l2, scale);
  // The best of n splits gains up to 2 log(n) times as much on noise as a single one.
  tree_params.cat_cost =
      params->cat_penalty > 0 ? 2 * params->cat_penalty * gbt_chance_gain(exponents, scale) : 0;
  return tree_params;
}

// All that is needed to score the splits of one node on one feature.
typedef struct {
  gbt_pair total;
  double lambda, alpha, min_hessian;
  double lower, upper; // bounds on a child's step
  double free_nats;    // see gbt_free_nats()
  int32_t rows, min_rows;
  int32_t monotone;
  gbt_thresholds thresholds;
  bool bounded; // whether the fit has any bounds or monotone features
} gbt_criterion;

#define GBT_NO_SCORE (-(double)INFINITY)

// T(G).
ESP_INLINE double gbt_shrink(double g, double alpha) {
  return g - esp_clamp(g, -alpha, alpha);
}

// w, within its bounds.
ESP_INLINE double gbt_step(const gbt_criterion *criterion, double g, double h) {
  return esp_clamp(-gbt_shrink(g, criterion->alpha) / (h + criterion->lambda), criterion->lower,
                   criterion->upper);
}

// S at any step.
ESP_INLINE double gbt_step_score(const gbt_criterion *criterion, double g, double h, double step) {
  return -(2 * (g * step + criterion->alpha * fabs(step)) +
           (h + criterion->lambda) * (step * step));
}

// S(left) + S(right), or GBT_NO_SCORE if a limit rules the split out. Without bounds it takes one
// division. Swapping the children does not change a bit of it.
ESP_INLINE double gbt_score(const gbt_criterion *criterion, bool bounded, int64_t left_g,
                            int64_t left_h, int32_t left_rows) {
  const double gl = esp_to_double(left_g), gr = esp_to_double(criterion->total.g - left_g);
  const double hl = esp_to_double(left_h), hr = esp_to_double(criterion->total.h - left_h);
  bool allowed = (hl >= criterion->min_hessian) & (hr >= criterion->min_hessian) &
                 (left_rows >= criterion->min_rows) &
                 (criterion->rows - left_rows >= criterion->min_rows);
  double score;
  if (bounded) {
    const double sl = gbt_step(criterion, gl, hl), sr = gbt_step(criterion, gr, hr);
    allowed &= criterion->monotone * (sr - sl) >= 0;
    score = gbt_step_score(criterion, gl, hl, sl) + gbt_step_score(criterion, gr, hr, sr);
  } else {
    const double tl = gbt_shrink(gl, criterion->alpha), tr = gbt_shrink(gr, criterion->alpha);
    const double dl = hl + criterion->lambda, dr = hr + criterion->lambda;
    score = (tl * tl * dr + tr * tr * dl) / (dl * dr);
  }
  return allowed ? score : GBT_NO_SCORE;
}

// Which codes a split sends left, given its bin. Missing values, and the levels that are absent
// from the node or too rare in it, go right in every split of a factor.
typedef enum {
  GBT_UP_TO_BIN,
  GBT_UP_TO_BIN_AND_MISSING,
  GBT_ONE_LEVEL,
  GBT_OTHER_LEVELS, // bin 0 stands for no level, which parts the missing values from the rest
  GBT_LOWEST_LEVELS,
  GBT_HIGHEST_LEVELS
} gbt_split_kind;

typedef struct {
  gbt_pair left;
  double score;
  int32_t feature, bin;
  uint8_t kind;
  bool heavy_left; // loses a tie, so that unseen levels follow the heavier side
} gbt_split;

ESP_INLINE gbt_split gbt_no_split(void) {
  const gbt_split none = {{0, 0}, GBT_NO_SCORE, INT32_MAX, 0, 0, false};
  return none;
}

// Whether it is a factor's split, which is stored as the set of levels that go left.
ESP_INLINE bool gbt_has_level_set(const gbt_split *split) {
  return split->kind > GBT_UP_TO_BIN_AND_MISSING;
}

ESP_INLINE bool gbt_beats(const gbt_split *a, const gbt_split *b) {
  if (a->score != b->score) return a->score > b->score;
  if (a->feature != b->feature) return a->feature < b->feature;
  if (a->heavy_left != b->heavy_left) return b->heavy_left;
  if (a->bin != b->bin) return a->bin < b->bin;
  return a->kind < b->kind;
}

ESP_INLINE void gbt_keep_better(gbt_split *best, gbt_split candidate) {
  if (gbt_beats(&candidate, best)) *best = candidate;
}

// The split after the non-empty bin `bin`; `below` sums the bins from 1 to there.
ESP_INLINE gbt_split gbt_numeric_split(const gbt_criterion *criterion, double score,
                                       int32_t feature, int32_t bins, int32_t bin, gbt_pair below,
                                       gbt_pair missing, bool missing_left) {
  const gbt_pair left = missing_left ? gbt_add(below, missing) : below;
  // Where the node has no missing values, later ones follow the heavier side.
  if (missing.h == 0) missing_left = left.h > criterion->total.h - left.h;
  // Where only the missing values go right, every number goes left, however large.
  if (below.h + missing.h == criterion->total.h) bin = bins - 1;
  const gbt_split split = {left,
                           score,
                           feature,
                           bin,
                           (uint8_t)(missing_left ? GBT_UP_TO_BIN_AND_MISSING : GBT_UP_TO_BIN),
                           false};
  return split;
}

ESP_INLINE void gbt_try_levels(const gbt_criterion *criterion, int32_t feature, gbt_split_kind kind,
                               int32_t level, gbt_pair left, int32_t left_rows, gbt_split *best) {
  const gbt_split split = {
      left,          gbt_score(criterion, criterion->bounded, left.g, left.h, left_rows),
      feature,       level,
      (uint8_t)kind, left.h > criterion->total.h - left.h};
  gbt_keep_better(best, split);
}

// The nats that cat_penalty does not charge for. Numeric columns are not charged, so a factor is
// allowed about as much as the search of a few of them takes. The allowance shrinks as the levels
// grow, or deep nodes would use them to single out rows.
ESP_INLINE double gbt_free_nats(int32_t bins) {
  return esp_clamp(100.0 / bins, 0, 7);
}

// Tries `picked` of the `ranked` levels, which end at `level`, against the rest.
ESP_INLINE void gbt_try_run(const gbt_criterion *criterion, double cat_cost, int32_t feature,
                            bool highest, int32_t level, int32_t picked, int32_t ranked,
                            gbt_pair left, int32_t left_rows, gbt_split *best) {
  gbt_split split = gbt_no_split();
  gbt_try_levels(criterion, feature, highest ? GBT_HIGHEST_LEVELS : GBT_LOWEST_LEVELS, level, left,
                 left_rows, &split);
  if (split.score < best->score) return;
  if (cat_cost > 0) {
    // Stirling's form of log choose(all, picked); the unranked levels count as one.
    const double all = ranked + 1.0, rest = all - picked;
    // Most runs lose even at a lower bound, which needs no logarithm: a double's bits, less those
    // of 1, are at most its base-2 logarithm, and log(all / rest) is at least picked / all.
    const double bits = (double)(int64_t)(esp_bits(all / picked) - esp_bits(1.0)) * 0x1p-52;
    const double least = picked * (0.693 * bits + rest / all);
    if (split.score - cat_cost * (least - criterion->free_nats) < best->score) return;
    const double nats = picked * esp_log(all / picked) + rest * esp_log(all / rest);
    if (nats > criterion->free_nats) split.score -= cat_cost * (nats - criterion->free_nats);
  }
  gbt_keep_better(best, split);
}

// For each bin, the sums over a node's rows in that bin. `counts` is NULL unless the fit has a
// limit on the number of rows.
typedef struct {
  gbt_pair *sums;
  int32_t *counts;
} gbt_histogram;

ESP_INLINE gbt_histogram gbt_histogram_at(gbt_histogram histogram, int64_t bin) {
  const gbt_histogram rest = {histogram.sums + bin,
                              histogram.counts ? histogram.counts + bin : NULL};
  return rest;
}

ESP_INLINE int32_t gbt_rows_in(gbt_histogram histogram, int32_t bin) {
  return histogram.counts ? histogram.counts[bin] : 0;
}

ESP_INLINE void gbt_clear_bin(gbt_histogram histogram, int64_t bin) {
  const gbt_pair empty = {0, 0};
  histogram.sums[bin] = empty;
  if (histogram.counts) histogram.counts[bin] = 0;
}

// One level against the rest, with the missing values on either side.
ESP_INLINE void gbt_try_one_level(const gbt_criterion *criterion, int32_t feature,
                                  gbt_histogram histogram, int32_t level, gbt_split *best) {
  const gbt_pair own = histogram.sums[level];
  if (own.h == 0) return;
  gbt_pair others = gbt_subtract(criterion->total, histogram.sums[0]);
  int32_t other_rows = criterion->rows - gbt_rows_in(histogram, 0);
  if (level > 0) {
    gbt_try_levels(criterion, feature, GBT_ONE_LEVEL, level, own, gbt_rows_in(histogram, level),
                   best);
    others = gbt_subtract(others, own);
    other_rows -= gbt_rows_in(histogram, level);
  }
  gbt_try_levels(criterion, feature, GBT_OTHER_LEVELS, level, others, other_rows, best);
}

// Without penalties, the best of all subsets of levels is a run at one end of this order (Fisher,
// 1958).
typedef struct {
  double key;
  int32_t level;
} gbt_ranked_level;

ESP_INLINE bool gbt_level_before(gbt_ranked_level a, gbt_ranked_level b) {
  return (a.key < b.key) | ((a.key == b.key) & (a.level < b.level));
}

ESP_INLINE gbt_ranked_level gbt_rank_level(const gbt_tree_params *tree_params,
                                           gbt_histogram histogram, int32_t level) {
  const gbt_pair sum = histogram.sums[level];
  const gbt_ranked_level ranked = {(double)sum.g / ((double)sum.h + tree_params->cat_smooth),
                                   level};
  return ranked;
}

ESP_INLINE bool gbt_level_is_ranked(const gbt_params *params, gbt_histogram histogram,
                                    int32_t level) {
  return histogram.counts ? histogram.counts[level] >= params->min_data_per_group
                          : histogram.sums[level].h > 0;
}

ESP_INLINE bool gbt_level_goes_left(const gbt_params *params, const gbt_tree_params *tree_params,
                                    const gbt_split *split, gbt_histogram histogram,
                                    int32_t level) {
  if (level == 0 || histogram.sums[level].h == 0) return false;
  if (split->kind == GBT_ONE_LEVEL) return level == split->bin;
  if (split->kind == GBT_OTHER_LEVELS) return level != split->bin;
  if (!gbt_level_is_ranked(params, histogram, level)) return false;
  const gbt_ranked_level own = gbt_rank_level(tree_params, histogram, level);
  const gbt_ranked_level last = gbt_rank_level(tree_params, histogram, split->bin);
  return split->kind == GBT_LOWEST_LEVELS ? !gbt_level_before(last, own)
                                          : !gbt_level_before(own, last);
}

#endif
