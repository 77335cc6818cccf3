// How a row passes through a tree, in training and in prediction.
#ifndef ESP_GBT_DATA_ROUTE_H
#define ESP_GBT_DATA_ROUTE_H

#include "gbt/data/table.h"

enum { GBT_DEEPEST = 255 };

// The first two values are also the lowest code that goes left.
typedef enum { GBT_MISSING_LEFT, GBT_MISSING_RIGHT, GBT_LEVEL_BITS, GBT_LEVEL_LIST } gbt_test;

// A node's test. The right child follows the left. A leaf sends every row "left" to itself, so rows
// that walk in step need no branch for it.
typedef struct __attribute__((aligned(16))) {
  int32_t column; // of dense codes; for a sparse feature, the feature
  int32_t left;
  uint32_t operand; // the span of codes that go left, or where the level set starts
  uint16_t width;
  uint16_t test;
} gbt_route;

ESP_INLINE gbt_route gbt_leaf_route(int32_t node) {
  const gbt_route route = {0, node, UINT32_MAX, 1, GBT_MISSING_LEFT};
  return route;
}

// `operand` is the last bin that goes left, or the start of a level set.
ESP_INLINE gbt_route gbt_split_route(const gbt_feature *features, int32_t index, gbt_test test,
                                     uint32_t operand, int32_t left) {
  const gbt_feature *feature = &features[index];
  const gbt_route route = {feature->width ? feature->column : index, left,
                           operand - (test == GBT_MISSING_RIGHT), feature->width, (uint16_t)test};
  return route;
}

ESP_INLINE int32_t gbt_level_words(int32_t bins) {
  return (bins + 31) / 32;
}

// A level set is a bit for each code, or a count followed by that many ascending codes.
ESP_INLINE bool gbt_code_goes_left(gbt_route route, const uint32_t *level_sets, uint32_t code) {
  if (route.test <= GBT_MISSING_RIGHT) return code - route.test <= route.operand;
  const uint32_t *set = level_sets + route.operand;
  if (route.test == GBT_LEVEL_BITS) return (set[code / 32] >> (code % 32)) & 1;
  const int32_t count = (int32_t)set[0];
  const int32_t at = gbt_lower_bound((const int32_t *)set + 1, count, (int32_t)code);
  return at < count && set[at + 1] == code;
}

ESP_INLINE uint32_t gbt_route_code(gbt_route route, const gbt_codes *data, int64_t row) {
  if (route.width == 0) return gbt_sparse_code(data, route.column, row);
  return gbt_dense_code(data->dense + route.column * data->stride, route.width, row);
}

ESP_INLINE bool gbt_goes_left(gbt_route route, const uint32_t *level_sets, const gbt_codes *data,
                              int64_t row) {
  return gbt_code_goes_left(route, level_sets, gbt_route_code(route, data, row));
}

// Trees ready to walk. Tree t adds to score t % outputs.
typedef struct {
  gbt_route *routes;
  double *values;
  uint32_t *level_sets;
  int32_t *roots;
  int32_t count, outputs;
} gbt_trees;

// Trees with the lengths of their arrays, as copying them needs.
typedef struct {
  gbt_trees trees;
  int64_t nodes, level_words;
} gbt_model;

ESP_INLINE int32_t gbt_find_leaf(const gbt_trees *trees, int32_t tree, const gbt_codes *data,
                                 int64_t row) {
  int32_t node = trees->roots[tree];
  for (gbt_route route = trees->routes[node]; route.left != node; route = trees->routes[node]) {
    node = route.left + !gbt_goes_left(route, trees->level_sets, data, row);
  }
  return node;
}

#endif
