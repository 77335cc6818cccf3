#include <math.h>

#include "gbt/data/table.h"

// Below this share of rows, a list of entries is smaller and quicker than a byte for each row.
enum { DENSE_FROM_ONE_IN = 8 };

gbt_storage gbt_best_storage(const gbt_predictors *table, int32_t column) {
  const gbt_column *values = &table->columns[column];
  return values->sparse && DENSE_FROM_ONE_IN * values->stored < table->rows ? GBT_SPARSE
                                                                            : GBT_DENSE;
}

static bool damaged(esp_context *context) {
  return esp_fail(context, ESP_ERROR_INPUT, "The object is damaged: its bins are inconsistent.");
}

static int32_t bin_of_zero(const double *cuts, int32_t count) {
  int32_t below = 0;
  while (below < count && cuts[below] < 0) below++;
  return below + 1;
}

static bool ascends(const double *cuts, int32_t count) {
  bool ordered = count == 0 || !isnan(cuts[0]);
  for (int32_t k = 1; k < count; k++) ordered &= cuts[k - 1] < cuts[k];
  return ordered;
}

static bool describe_features(esp_context *context, const gbt_bins *bins, const int32_t *storage,
                              gbt_feature *features) {
  int64_t first_cut = 0, all_bins = 0;
  for (int32_t j = 0; j < bins->features; j++) {
    const int32_t count = bins->counts[j];
    const int32_t cuts = bins->categorical[j] || count < 1 ? 0 : count - 1;
    if (count < 0 || first_cut + cuts > bins->cut_count) return damaged(context);
    if (storage[j] != GBT_UNUSED && !ascends(bins->cuts + first_cut, cuts)) {
      return damaged(context);
    }
    all_bins += (int64_t)count + 1;
    if (all_bins > INT32_MAX / 4) {
      return esp_fail(context, ESP_ERROR_INPUT,
                      "The predictors have more than %d bins and levels in all. Lower `max_bin`.",
                      INT32_MAX / 4);
    }
    gbt_feature *feature = &features[j];
    feature->bins = count + 1;
    feature->first_cut = (int32_t)first_cut;
    feature->categorical = bins->categorical[j];
    if (!feature->categorical && count < 1) return damaged(context);
    if (storage[j] == GBT_DENSE)
      feature->width = count <= UINT8_MAX ? 1 : count <= UINT16_MAX ? 2 : 4;
    if (storage[j] == GBT_SPARSE) {
      if (feature->categorical) return damaged(context);
      feature->zero_bin = bin_of_zero(bins->cuts + first_cut, cuts);
    }
    first_cut += cuts;
  }
  return true;
}

// Places the features of one storage and range of widths. Returns how many there are.
static int32_t place(gbt_layout *layout, const int32_t *storage, gbt_storage kind,
                     int32_t narrowest, int32_t widest) {
  int32_t *order = layout->order + layout->narrow + layout->wide, placed = 0;
  for (int32_t j = 0; j < layout->count; j++) {
    gbt_feature *feature = &layout->features[j];
    if (storage[j] != (int32_t)kind || feature->width < narrowest || feature->width > widest)
      continue;
    feature->first_bin = layout->bins;
    feature->column = layout->row_bytes;
    layout->bins += feature->bins;
    layout->row_bytes += feature->width;
    order[placed++] = j;
  }
  return placed;
}

bool gbt_lay_out(esp_context *context, const gbt_bins *bins, const int32_t *storage,
                 gbt_layout *layout) {
  *layout = (gbt_layout){.features = ESP_NEW(context, gbt_feature, bins->features),
                         .cuts = bins->cuts,
                         .order = ESP_NEW(context, int32_t, bins->features),
                         .count = bins->features};
  if (!esp_ok(context) || !describe_features(context, bins, storage, layout->features))
    return false;
  layout->narrow = place(layout, storage, GBT_DENSE, 1, 1);
  layout->wide = place(layout, storage, GBT_DENSE, 2, 4);
  layout->sparse = place(layout, storage, GBT_SPARSE, 0, 0);
  return true;
}
