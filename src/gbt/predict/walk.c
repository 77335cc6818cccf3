// Trees pass one by one over a tile of rows, whose codes stay in the cache. The tests at the top of
// a tree are each put to the whole tile, in vectors of bytes. Below them, several rows walk in
// step, so that the processor overlaps their chains of loads.
#include "gbt/predict/walk.h"

#include "gbt/data/level_bits.h"

enum { LANES = 32, MOST_TOP_TESTS = 63, LEAST_ROWS_FOR_TOP = 64 };
enum { MOST_PLACES = 2 * MOST_TOP_TESTS + 1 };

// The nodes that a tile's rows have reached, and each row's place among them.
typedef struct {
  uint8_t places[GBT_WALK_TILE];
  int32_t nodes[MOST_PLACES]; // GBT_NONE where the rows have moved on
  int32_t count;
} __attribute__((aligned(64))) frontier;

ESP_INLINE bool is_byte_threshold(gbt_route route) {
  return route.width == 1 && route.test <= GBT_MISSING_RIGHT;
}

ESP_INLINE bool tests_in_vectors(const gbt_walk *walk, gbt_route route) {
  return is_byte_threshold(route) || (route.width == 1 && route.test == GBT_LEVEL_BITS &&
                                      gbt_has_vector_level_test(walk->simd));
}

// The rows at `place` move to `next` if they go left, and otherwise to the place after it.
ESP_INLINE void test_tile(const gbt_walk *walk, gbt_route route, int64_t first, int32_t rows,
                          uint8_t place, uint8_t next, uint8_t *restrict places) {
  const uint8_t *restrict codes = walk->data->dense + route.column * walk->data->stride + first;
  if (route.test == GBT_LEVEL_BITS) {
    uint8_t goes_left[GBT_WALK_TILE];
    gbt_test_level_bits(walk->simd, route, walk->trees->level_sets, codes, rows, goes_left);
#pragma omp simd
    for (int32_t i = 0; i < rows; i++) {
      const uint8_t child = (uint8_t)(next + 1 - goes_left[i]);
      places[i] = places[i] == place ? child : places[i];
    }
    return;
  }
  // Vector instructions compare signed bytes.
  const uint8_t shift = (uint8_t)(128 - route.test);
  const int8_t operand = (int8_t)((int32_t)route.operand - 128);
#pragma omp simd
  for (int32_t i = 0; i < rows; i++) {
    const uint8_t child = (uint8_t)(next + ((int8_t)(uint8_t)(codes[i] + shift) > operand));
    places[i] = places[i] == place ? child : places[i];
  }
}

// Returns whether every row has reached a leaf.
ESP_INLINE bool walk_top(const gbt_walk *walk, int32_t root, int64_t first, int32_t rows,
                         frontier *reached) {
  const int32_t most_tests = rows < LEAST_ROWS_FOR_TOP         ? 0
                             : walk->simd == ESP_SIMD_BASELINE ? MOST_TOP_TESTS / 2
                                                               : MOST_TOP_TESTS;
  uint8_t *restrict places = reached->places;
  memset(places, 0, (size_t)rows);
  reached->nodes[0] = root;
  reached->count = 1;
  bool finished = true;
  for (uint8_t place = 0; place < (uint8_t)reached->count; place++) {
    const uint8_t next = (uint8_t)reached->count;
    const gbt_route route = walk->trees->routes[reached->nodes[place]];
    if (route.left == reached->nodes[place]) continue;
    if (next > 2 * most_tests) return false;
    if (!tests_in_vectors(walk, route)) {
      finished = false;
      continue;
    }
    test_tile(walk, route, first, rows, place, next, places);
    reached->nodes[place] = GBT_NONE;
    reached->nodes[reached->count++] = route.left;
    reached->nodes[reached->count++] = route.left + 1;
  }
  return finished;
}

// A subtree of depth two, laid out for the fewest instructions: a node, its two children,
// and the values below those.
typedef struct {
  struct {
    const uint8_t *codes;
    uint32_t lowest, span;
  } tests[3];
  double values[4];
} subtree;

// False if the tree goes further, or has other tests than thresholds on bytes.
ESP_INLINE bool make_subtree(const gbt_walk *walk, int32_t node, int64_t first, subtree *made) {
  const gbt_route *routes = walk->trees->routes;
  int32_t nodes[7] = {node};
  for (int32_t k = 0; k < 3; k++) {
    const gbt_route route = routes[nodes[k]];
    if (!is_byte_threshold(route)) return false;
    made->tests[k].codes = walk->data->dense + route.column * walk->data->stride + first;
    made->tests[k].lowest = route.test;
    made->tests[k].span = route.operand;
    nodes[2 * k + 1] = route.left;
    nodes[2 * k + 2] = route.left + (route.left != nodes[k]);
  }
  for (int32_t k = 3; k < 7; k++) {
    if (routes[nodes[k]].left != nodes[k]) return false;
    made->values[k - 3] = walk->trees->values[nodes[k]];
  }
  return true;
}

ESP_INLINE bool walk_subtrees(const gbt_walk *walk, const frontier *reached, int64_t first,
                              int32_t rows, double *restrict scores) {
  subtree subtrees[MOST_PLACES];
  const subtree *subtree_at[MOST_PLACES];
  if (rows < GBT_LEAST_TILE) return false;
  for (int32_t place = 0; place < reached->count; place++) {
    const int32_t node = reached->nodes[place];
    if (node != GBT_NONE && !make_subtree(walk, node, first, &subtrees[place])) return false;
    subtree_at[place] = &subtrees[place];
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < rows; i++) {
    const subtree *own = subtree_at[reached->places[i]];
    const size_t upper = own->tests[0].codes[i] - own->tests[0].lowest > own->tests[0].span;
    const size_t lower =
        own->tests[1 + upper].codes[i] - own->tests[1 + upper].lowest > own->tests[1 + upper].span;
    scores[i] += own->values[2 * upper + lower];
  }
  return true;
}

// gbt_goes_left() without the branches that a mix of routes would mispredict.
ESP_INLINE bool dense_goes_left(const gbt_route *route, const uint32_t *level_sets,
                                const gbt_codes *data, int64_t row) {
  uint32_t word;
  memcpy(&word, data->dense + route->column * data->stride + row * route->width, sizeof word);
  const int32_t spare_bits = 32 - 8 * route->width;
  const uint32_t code =
      (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word << spare_bits : word) >> spare_bits;
  if (route->test == GBT_LEVEL_LIST) return gbt_code_goes_left(*route, level_sets, code);
  const uint32_t has_set = route->test == GBT_LEVEL_BITS;
  const uint32_t in_set = level_sets[(route->operand + code / 32) & -has_set] >> (code % 32);
  return (in_set & has_set) | ((code - route->test <= route->operand) & ~has_set);
}

ESP_INLINE void walk_lanes(const gbt_walk *walk, gbt_route_kind kind, int64_t row, int32_t *nodes) {
  const gbt_route *routes = walk->trees->routes;
  const gbt_codes data = *walk->data;
  // Routes without a level set read the first word and ignore it.
  static const uint32_t no_sets = 0;
  const uint32_t *sets = walk->trees->level_sets ? walk->trees->level_sets : &no_sets;
  for (int32_t unfinished = 1; unfinished;) {
    unfinished = 0;
    for (int32_t lane = 0; lane < LANES; lane++) {
      const gbt_route *route = &routes[nodes[lane]];
      const bool left =
          kind == GBT_BYTE_THRESHOLDS
              ? (uint32_t)data.dense[route->column * data.stride + row + lane] - route->test <=
                    route->operand
          : kind == GBT_DENSE_CODES ? dense_goes_left(route, sets, &data, row + lane)
                                    : gbt_goes_left(*route, sets, &data, row + lane);
      nodes[lane] = route->left + !left;
      unfinished |= routes[nodes[lane]].left ^ nodes[lane];
    }
  }
}

// Returns how many rows it has scored: all but the last few.
ESP_INLINE int32_t walk_rest(const gbt_walk *walk, gbt_route_kind kind, const frontier *reached,
                             int64_t first, int32_t rows, double *restrict scores) {
  int32_t i = 0;
  for (; i + LANES <= rows; i += LANES) {
    int32_t nodes[LANES];
    for (int32_t lane = 0; lane < LANES; lane++)
      nodes[lane] = reached->nodes[reached->places[i + lane]];
    walk_lanes(walk, kind, first + i, nodes);
    for (int32_t lane = 0; lane < LANES; lane++)
      scores[i + lane] += walk->trees->values[nodes[lane]];
  }
  return i;
}

ESP_INLINE void walk_tree(const gbt_walk *walk, int32_t tree, int64_t first, int32_t rows,
                          double *restrict scores) {
  const gbt_trees *trees = walk->trees;
  const double *values = trees->values;
  frontier reached;
  if (walk_top(walk, trees->roots[tree], first, rows, &reached)) {
#pragma GCC unroll 4
    for (int32_t i = 0; i < rows; i++) scores[i] += values[reached.nodes[reached.places[i]]];
    return;
  }
  if (walk_subtrees(walk, &reached, first, rows, scores)) return;
  int32_t i = walk->kind == GBT_BYTE_THRESHOLDS
                  ? walk_rest(walk, GBT_BYTE_THRESHOLDS, &reached, first, rows, scores)
              : walk->kind == GBT_DENSE_CODES
                  ? walk_rest(walk, GBT_DENSE_CODES, &reached, first, rows, scores)
                  : walk_rest(walk, GBT_ANY_CODES, &reached, first, rows, scores);
  for (; i < rows; i++) scores[i] += values[gbt_find_leaf(trees, tree, walk->data, first + i)];
}
ESP_VECTORISE(walk_tree,
              (const gbt_walk *walk, int32_t tree, int64_t first, int32_t rows, double *scores),
              (walk, tree, first, rows, scores));

void gbt_walk_tree(const gbt_walk *walk, int32_t tree, int64_t first, int32_t rows,
                   double *scores) {
  walk_tree_on[walk->simd](walk, tree, first, rows, scores);
}

// In a large model most nodes are out of the cache, so one row walks several trees in step.
static void find_leaves(const gbt_walk *walk, int32_t first_tree, int32_t count, int64_t row,
                        int32_t *nodes) {
  const gbt_trees *trees = walk->trees;
  memcpy(nodes, trees->roots + first_tree, (size_t)count * sizeof *nodes);
  for (int32_t moved = 1; moved;) {
    moved = 0;
    for (int32_t lane = 0; lane < count; lane++) {
      const gbt_route route = trees->routes[nodes[lane]];
      moved |= route.left ^ nodes[lane];
      nodes[lane] = route.left + !gbt_goes_left(route, trees->level_sets, walk->data, row);
      __builtin_prefetch(&trees->routes[nodes[lane]]);
    }
  }
}

void gbt_walk_few_rows(const gbt_walk *walk, double *scores) {
  const gbt_trees *trees = walk->trees;
  const int64_t rows = walk->data->rows;
  for (int64_t first = 0; first < trees->count; first += LANES) {
    const int32_t count = (int32_t)esp_min(LANES, trees->count - first);
    for (int64_t row = 0; row < rows; row++) {
      int32_t leaves[LANES];
      find_leaves(walk, (int32_t)first, count, row, leaves);
      for (int32_t lane = 0; lane < count; lane++)
        scores[(first + lane) % trees->outputs * rows + row] += trees->values[leaves[lane]];
    }
  }
}

bool gbt_only_byte_thresholds(const gbt_layout *layout) {
  bool only = layout->wide + layout->sparse == 0;
  for (int32_t k = 0; k < layout->narrow; k++)
    only &= !layout->features[layout->order[k]].categorical;
  return only;
}

gbt_walk gbt_plan_walk(const esp_context *context, const gbt_trees *trees, const gbt_table *table) {
  const gbt_layout *layout = &table->layout;
  const gbt_route_kind kind = layout->sparse > 0                 ? GBT_ANY_CODES
                              : gbt_only_byte_thresholds(layout) ? GBT_BYTE_THRESHOLDS
                                                                 : GBT_DENSE_CODES;
  return (gbt_walk){trees, &table->codes, kind, context->simd};
}
