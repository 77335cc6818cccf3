#include "gbt/cpu/bins.h"

gbt_histogram gbt_new_histogram(esp_context *context, int64_t bins, bool counts_rows) {
  return (gbt_histogram){ESP_NEW(context, gbt_pair, bins),
                         counts_rows ? ESP_NEW(context, int32_t, bins) : NULL};
}

ESP_INLINE void combine_bins(gbt_bin_operation how, gbt_histogram to, gbt_histogram a,
                             gbt_histogram b, int32_t bins) {
  if (how == GBT_CLEAR) {
    memset(to.sums, 0, (size_t)bins * sizeof *to.sums);
    if (to.counts) memset(to.counts, 0, (size_t)bins * sizeof *to.counts);
    return;
  }
  if (how == GBT_COPY) {
    gbt_copy_bins(to, b, bins);
    return;
  }
  // (x ^ flip) - flip is x or -x.
  const int32_t flip = how == GBT_SUBTRACT ? -1 : 0;
#pragma omp simd
  for (int32_t bin = 0; bin < bins; bin++) {
    to.sums[bin].g = a.sums[bin].g + ((b.sums[bin].g ^ flip) - flip);
    to.sums[bin].h = a.sums[bin].h + ((b.sums[bin].h ^ flip) - flip);
  }
  if (!to.counts) return;
#pragma omp simd
  for (int32_t bin = 0; bin < bins; bin++)
    to.counts[bin] = a.counts[bin] + ((b.counts[bin] ^ flip) - flip);
}
ESP_VECTORISE(combine_bins,
              (gbt_bin_operation how, gbt_histogram to, gbt_histogram a, gbt_histogram b,
               int32_t bins),
              (how, to, a, b, bins));

void gbt_combine_bins(esp_simd simd, const gbt_growth *growth, const gbt_group *group,
                      int32_t output, gbt_bin_operation how, gbt_histogram to, gbt_histogram a,
                      gbt_histogram b) {
  if (growth->params.tree_columns == growth->feature_count || group->row_bytes == 0) {
    combine_bins_on[simd](how, to, a, b, group->bins);
    return;
  }
  for (int32_t k = 0; k < group->count; k++) {
    if (!gbt_tree_uses(growth, output, group->features[k])) continue;
    const gbt_feature *feature = &growth->features[group->features[k]];
    const int32_t first = feature->first_bin - group->first_bin;
    combine_bins_on[simd](how, gbt_histogram_at(to, first), gbt_histogram_at(a, first),
                          gbt_histogram_at(b, first), feature->bins);
  }
}

void gbt_add_bins(esp_simd simd, gbt_histogram to, gbt_histogram other, int32_t bins) {
  combine_bins_on[simd](GBT_ADD, to, to, other, bins);
}

void gbt_copy_bins(gbt_histogram to, gbt_histogram from, int32_t bins) {
  memcpy(to.sums, from.sums, (size_t)bins * sizeof *to.sums);
  if (to.counts) memcpy(to.counts, from.counts, (size_t)bins * sizeof *to.counts);
}
