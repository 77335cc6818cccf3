// For a number, one pass makes the running sums of the bins, and a vector loop scores them all.
#include "gbt/cpu/search.h"

#include "gbt/cpu/screen.h"

gbt_search_scratch gbt_new_search_scratch(esp_context *context, const gbt_layout *layout) {
  int64_t longest = 0;
  for (int32_t j = 0; j < layout->count; j++) longest = esp_max(longest, layout->features[j].bins);
  return (gbt_search_scratch){context->simd, ESP_NEW(context, gbt_pair, longest),
                              ESP_NEW(context, int32_t, longest), ESP_NEW(context, double, longest),
                              ESP_NEW(context, gbt_ranked_level, longest)};
}

// Running sums at the non-empty bins, which are few in a small node. Returns how many there are.
ESP_INLINE int32_t accumulate(gbt_histogram histogram, int32_t bins, bool counted,
                              gbt_search_scratch *scratch) {
  gbt_packed_pair *restrict below = (gbt_packed_pair *)scratch->below, sum = {0, 0};
  int32_t *restrict below_rows = scratch->below_rows, rows = 0;
  int64_t count = 0;
#pragma GCC unroll 4
  for (int64_t bin = 1; bin < bins; bin++) {
    const bool filled = histogram.sums[bin].h != 0;
    below[count] = sum += *(const gbt_packed_pair *)&histogram.sums[bin];
    if (counted) below_rows[count] = rows += histogram.counts[bin];
    count += filled;
  }
  return (int32_t)count;
}

ESP_INLINE int32_t drawn_bin(gbt_thresholds drawn, int32_t bins, int32_t place) {
  return (int32_t)esp_min(drawn.first + (int64_t)place * drawn.step, bins - 1);
}

// The same at the drawn bins.
ESP_INLINE int32_t accumulate_drawn(gbt_histogram histogram, int32_t bins, gbt_thresholds drawn,
                                    bool counted, gbt_search_scratch *scratch) {
  gbt_packed_pair *restrict below = (gbt_packed_pair *)scratch->below, sum = {0, 0};
  int32_t rows = 0, count = 0;
  for (int64_t bin = 1; bin < bins; count++) {
#pragma GCC unroll 2
    for (const int64_t last = drawn_bin(drawn, bins, count); bin <= last; bin++) {
      sum += *(const gbt_packed_pair *)&histogram.sums[bin];
      if (counted) rows += histogram.counts[bin];
    }
    below[count] = sum;
    scratch->below_rows[count] = rows;
  }
  return count;
}

// The bin whose running sum is at `place`.
ESP_INLINE int32_t listed_bin(gbt_histogram histogram, int32_t bins, gbt_thresholds drawn,
                              int32_t place) {
  if (drawn.step > 1) return drawn_bin(drawn, bins, place);
  int32_t bin = 0;
  while (place >= 0) place -= histogram.sums[++bin].h != 0;
  return bin;
}

// Scores every listed bin with `extra` added on the left. Returns the best score.
ESP_INLINE double score_bins(gbt_criterion criterion, bool bounded, bool counted,
                             const gbt_search_scratch *scratch, int32_t count, gbt_pair extra,
                             int32_t extra_rows) {
  const gbt_pair *below = scratch->below;
  const int32_t *below_rows = scratch->below_rows;
  double *restrict scores = scratch->scores, best = GBT_NO_SCORE;
  if (!counted) criterion.rows = criterion.min_rows = 0;
#pragma omp simd
  for (int32_t i = 0; i < count; i++) {
    scores[i] = gbt_score(&criterion, bounded, below[i].g + extra.g, below[i].h + extra.h,
                          counted ? below_rows[i] + extra_rows : 0);
  }
  // A separate loop, since clang vectorises no loop that takes a maximum of doubles.
#ifndef __clang__
#pragma omp simd reduction(max : best)
#endif
  for (int32_t i = 0; i < count; i++) best = scores[i] > best ? scores[i] : best;
  return best;
}

ESP_INLINE void search_numeric(const gbt_criterion *criterion, int32_t feature, int32_t bins,
                               gbt_histogram histogram, gbt_search_scratch *scratch,
                               gbt_split *best) {
  const bool counted = criterion->min_rows > 0;
  const gbt_thresholds drawn = criterion->thresholds;
  const int32_t count = drawn.step > 1 && counted
                            ? accumulate_drawn(histogram, bins, drawn, true, scratch)
                        : drawn.step > 1 ? accumulate_drawn(histogram, bins, drawn, false, scratch)
                        : counted        ? accumulate(histogram, bins, true, scratch)
                                         : accumulate(histogram, bins, false, scratch);
  const gbt_pair missing = histogram.sums[0];
  for (int32_t missing_left = 0; count > 0 && missing_left <= (missing.h > 0); missing_left++) {
    const gbt_pair extra = missing_left ? missing : (gbt_pair){0, 0};
    const int32_t extra_rows = missing_left ? gbt_rows_in(histogram, 0) : 0;
    const double score =
        criterion->bounded && counted
            ? score_bins(*criterion, true, true, scratch, count, extra, extra_rows)
        : criterion->bounded
            ? score_bins(*criterion, true, false, scratch, count, extra, extra_rows)
        : counted ? score_bins(*criterion, false, true, scratch, count, extra, extra_rows)
                  : score_bins(*criterion, false, false, scratch, count, extra, extra_rows);
    if (score < best->score || score == GBT_NO_SCORE) continue;
    int32_t i = 0;
    while (i + 1 < count && scratch->scores[i] != score) i++;
    const int32_t bin = listed_bin(histogram, bins, drawn, i);
    gbt_keep_better(best, gbt_numeric_split(criterion, scratch->scores[i], feature, bins, bin,
                                            scratch->below[i], missing, missing_left));
  }
}
ESP_VECTORISE(search_numeric,
              (const gbt_criterion *criterion, int32_t feature, int32_t bins,
               gbt_histogram histogram, gbt_search_scratch *scratch, gbt_split *best),
              (criterion, feature, bins, histogram, scratch, best));

// `bar` is a score that the node is known to reach.
static void search_if_promising(const gbt_criterion *criterion, int32_t feature, int32_t bins,
                                gbt_histogram histogram, double bar, gbt_search_scratch *scratch,
                                gbt_split *best) {
  const double score = best->score > bar ? best->score : bar;
  if (gbt_may_reach(scratch->simd, criterion, histogram.sums, bins, score, scratch->below)) {
    search_numeric_on[scratch->simd](criterion, feature, bins, histogram, scratch, best);
  }
}

// Sparse storage leaves the zero bin empty. It is filled by subtraction for the search, and emptied
// again so that the histogram can still be subtracted from.
static void search_sparse(const gbt_growth *growth, const gbt_criterion *criterion, int32_t index,
                          gbt_histogram histogram, double bar, gbt_search_scratch *scratch,
                          gbt_split *best) {
  const gbt_feature *feature = &growth->features[index];
  gbt_packed_pair stored = {0, 0};
#pragma GCC unroll 4
  for (int32_t bin = 0; bin < feature->bins; bin++)
    stored += *(gbt_packed_pair *)&histogram.sums[bin];
  if ((double)stored[1] < criterion->min_hessian) return;
  const gbt_pair zeros = gbt_subtract(criterion->total, (gbt_pair){stored[0], stored[1]});
  int32_t zero_rows = criterion->rows;
  for (int32_t bin = 0; histogram.counts && bin < feature->bins; bin++)
    zero_rows -= histogram.counts[bin];
  histogram.sums[feature->zero_bin] = zeros;
  if (histogram.counts) histogram.counts[feature->zero_bin] = zero_rows;
  search_if_promising(criterion, index, feature->bins, histogram, bar, scratch, best);
  gbt_clear_bin(histogram, feature->zero_bin);
}

enum { FEATURES_AT_ONCE = 64 };

// gbt_node_tries() for several features, whose draws are quicker together. Returns how many are
// `tried`.
static int32_t list_tried(const gbt_growth *growth, const gbt_node *node, const int32_t *features,
                          int32_t count, int32_t *tried) {
  const gbt_params *params = &growth->params;
  const uint64_t tree_key = growth->tree_params[node->output].key;
  uint32_t places[FEATURES_AT_ONCE];
  int32_t kept = 0, drawn = 0;
  for (int32_t k = 0; k < count; k++) {
    const int32_t index = features[k], rank = gbt_rank(growth, node->output, index);
    if (rank >= params->tree_columns || !gbt_may_interact(growth, node, index) ||
        gbt_monotone_sign(growth, node->output, index) == GBT_FLAT)
      continue;
    tried[kept] = index;
    places[kept] = gbt_place_at_depth(params, tree_key, node->depth, rank);
    kept += places[kept] < (uint32_t)params->depth_columns;
  }
  if (params->node_columns >= params->depth_columns) return kept;
  esp_permute_each(gbt_columns_key(node->key), places, kept, (uint32_t)params->depth_columns);
  for (int32_t k = 0; k < kept; k++) {
    tried[drawn] = tried[k];
    drawn += places[k] < (uint32_t)params->node_columns;
  }
  return drawn;
}

static void search_feature(const gbt_growth *growth, const gbt_node *node, int32_t index,
                           gbt_histogram histogram, double bar, gbt_search_scratch *scratch,
                           gbt_split *best) {
  const gbt_feature *feature = &growth->features[index];
  const gbt_criterion criterion = gbt_feature_criterion(growth, node, index);
  if (gbt_sorts_levels(&growth->params, feature)) {
    gbt_cpu_search_levels(growth, node, &criterion, index, histogram, scratch, best);
  } else if (feature->categorical) {
    for (int32_t level = 0; level < feature->bins; level++) {
      gbt_try_one_level(&criterion, index, histogram, level, best);
    }
  } else if (feature->width == 0) {
    search_sparse(growth, &criterion, index, histogram, bar, scratch, best);
  } else {
    search_if_promising(&criterion, index, feature->bins, histogram, bar, scratch, best);
  }
}

gbt_split gbt_cpu_search(const gbt_growth *growth, const gbt_node *node, const gbt_group *group,
                         gbt_histogram bins, double bar, gbt_search_scratch *scratch) {
  gbt_split best = gbt_no_split();
  if (!gbt_may_split(growth, node)) return best;
  for (int32_t first = 0; first < group->count; first += FEATURES_AT_ONCE) {
    int32_t tried[FEATURES_AT_ONCE];
    const int32_t count =
        list_tried(growth, node, group->features + first,
                   (int32_t)esp_min(FEATURES_AT_ONCE, group->count - first), tried);
    for (int32_t k = 0; k < count; k++) {
      const int32_t bin = growth->features[tried[k]].first_bin - group->first_bin;
      search_feature(growth, node, tried[k], gbt_histogram_at(bins, bin), bar, scratch, &best);
    }
  }
  return best;
}
