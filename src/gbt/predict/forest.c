// Checking a stored forest, and turning it into routes that can be walked.
#include "gbt/predict/forest.h"

static bool damaged(esp_context *context, const char *field) {
  return esp_fail(context, ESP_ERROR_INPUT, "The fit is damaged: `%s` of its trees is invalid.",
                  field);
}

static bool levels_are_valid(const gbt_forest *forest, int64_t first, int32_t count, int32_t most) {
  if (count < 1 || first + count > forest->level_count) return false;
  int32_t previous = 0;
  for (int64_t i = first; i < first + count; i++) {
    if (forest->levels[i] <= previous) return false;
    previous = forest->levels[i];
  }
  return previous <= most;
}

// In breadth-first order each split's children are the next two nodes without a parent.
static bool check_tree(esp_context *context, const gbt_forest *forest, const gbt_bins *bins,
                       int64_t root, int32_t size, int64_t *levels_read, bool *used) {
  int64_t reached = 1, depth_end = 1;
  for (int32_t k = 0, depth = 0; k < size; k++) {
    const int64_t node = root + k;
    if (k == depth_end) depth_end = reached, depth++;
    if (k >= reached || depth > GBT_DEEPEST) return damaged(context, "left");
    if (!isfinite(forest->value[node])) return damaged(context, "value");
    if (forest->feature[node] == 0) continue;
    if (forest->feature[node] < 0 || forest->feature[node] > bins->features) {
      return damaged(context, "feature");
    }
    if (forest->left[node] != reached + 1) return damaged(context, "left");
    if (forest->missing_left[node] & ~1) return damaged(context, "missing_left");
    reached += 2;
    const int32_t feature = forest->feature[node] - 1, bin = forest->bin[node];
    used[feature] = true;
    if (bin < 1 || bin > bins->counts[feature]) return damaged(context, "bin");
    if (!bins->categorical[feature]) continue;
    if (!levels_are_valid(forest, *levels_read, bin, bins->counts[feature])) {
      return damaged(context, "levels");
    }
    *levels_read += bin;
  }
  return reached == size || damaged(context, "left");
}

bool gbt_forest_check(esp_context *context, const gbt_forest *forest, const gbt_bins *bins,
                      bool *used) {
  int64_t root = 0, levels_read = 0;
  for (int32_t tree = 0; tree < forest->trees; tree++) {
    const int32_t size = forest->sizes[tree];
    if (size < 1 || root + size > esp_min(forest->nodes, INT32_MAX))
      return damaged(context, "size");
    if (!check_tree(context, forest, bins, root, size, &levels_read, used)) return false;
    root += size;
  }
  return true;
}

// Bits are quicker to test than a list, and are used unless they would take far more room.
static gbt_test append_level_set(esp_context *context, esp_vector *sets, const int32_t *levels,
                                 int32_t count, int32_t bins) {
  const int32_t words = gbt_level_words(bins);
  const bool as_bits = words <= 16 * ((int64_t)count + 1);
  uint32_t *set = esp_vector_grow(context, sets, as_bits ? words : count + 1);
  if (set && as_bits) {
    memset(set, 0, (size_t)words * sizeof *set);
    for (int32_t i = 0; i < count; i++) set[levels[i] / 32] |= 1U << (levels[i] % 32);
  } else if (set) {
    set[0] = (uint32_t)count;
    memcpy(set + 1, levels, (size_t)count * sizeof *set);
  }
  return as_bits ? GBT_LEVEL_BITS : GBT_LEVEL_LIST;
}

bool gbt_forest_compile(esp_context *context, const gbt_forest *forest, const gbt_layout *layout,
                        gbt_model *model) {
  int32_t *roots = ESP_NEW(context, int32_t, (int64_t)forest->trees + 1);
  if (!roots) return false;
  for (int32_t tree = 0; tree < forest->trees; tree++) {
    roots[tree + 1] = roots[tree] + forest->sizes[tree];
  }
  const int32_t nodes = roots[forest->trees];
  gbt_route *routes = ESP_ROOM(context, gbt_route, nodes);
  esp_vector *sets = esp_vector_new(context, sizeof(uint32_t));
  const int32_t *levels = forest->levels;
  for (int32_t node = 0, tree = 0; node < nodes && esp_ok(context); node++) {
    if (node == roots[tree + 1]) tree++;
    const int32_t feature = forest->feature[node] - 1, bin = forest->bin[node];
    if (feature < 0) {
      routes[node] = gbt_leaf_route(node);
      continue;
    }
    gbt_test test = forest->missing_left[node] ? GBT_MISSING_LEFT : GBT_MISSING_RIGHT;
    uint32_t operand = (uint32_t)bin;
    if (layout->features[feature].categorical) {
      operand = (uint32_t)sets->count;
      test = append_level_set(context, sets, levels, bin, layout->features[feature].bins);
      levels += bin;
    }
    routes[node] = gbt_split_route(layout->features, feature, test, operand,
                                   roots[tree] + forest->left[node] - 1);
  }
  if (!esp_ok(context)) return false;
  if (sets->count > UINT32_MAX) return damaged(context, "levels");
  *model = (gbt_model){
      {routes, (double *)forest->value, sets->items, roots, forest->trees, forest->outputs},
      nodes,
      sets->count};
  return true;
}
