// Trees pass one by one over a tile of rows, whose codes stay in the cache. The tests at the top of
// a tree are each put to the whole tile, in vectors of bytes. Below them, several rows walk in
// step, so that the processor overlaps their chains of loads.
#include "gbt/predict/predict.h"

#include "base/threads.h"

enum { LEAST_TILE = 256, TILE = 4096, LANES = 32, MOST_TOP_TESTS = 63, LEAST_ROWS_FOR_TOP = 64 };
enum { MOST_PLACES = 2 * MOST_TOP_TESTS + 1 };

// The most general kind of route that the layout has.
typedef enum { BYTE_THRESHOLDS, DENSE_CODES, ANY_CODES } route_kind;

typedef struct {
  const gbt_trees *trees;
  const gbt_codes *data;
  double *scores;
  int64_t tile;
  route_kind kind;
  esp_simd simd;
} walk_job;

// The nodes that a tile's rows have reached, and each row's place among them.
typedef struct {
  uint8_t places[TILE];
  int32_t nodes[MOST_PLACES]; // GBT_NONE where the rows have moved on
  int32_t count;
} __attribute__((aligned(64))) frontier;

ESP_INLINE bool is_byte_threshold(gbt_route route) {
  return route.width == 1 && route.test <= GBT_MISSING_RIGHT;
}

// Returns whether every row has reached a leaf.
ESP_INLINE bool walk_top(const walk_job *job, int32_t root, int64_t first, int32_t rows,
                         frontier *reached) {
  const int32_t most_tests = rows < LEAST_ROWS_FOR_TOP        ? 0
                             : job->simd == ESP_SIMD_BASELINE ? MOST_TOP_TESTS / 2
                                                              : MOST_TOP_TESTS;
  uint8_t *restrict places = reached->places;
  memset(places, 0, (size_t)rows);
  reached->nodes[0] = root;
  reached->count = 1;
  bool finished = true;
  for (uint8_t place = 0; place < (uint8_t)reached->count; place++) {
    const uint8_t next = (uint8_t)reached->count;
    const gbt_route route = job->trees->routes[reached->nodes[place]];
    if (route.left == reached->nodes[place]) continue;
    if (next > 2 * most_tests) return false;
    if (!is_byte_threshold(route)) {
      finished = false;
      continue;
    }
    const uint8_t *restrict codes = job->data->dense + route.column * job->data->stride + first;
    // Vector instructions compare signed bytes.
    const uint8_t shift = (uint8_t)(128 - route.test);
    const int8_t operand = (int8_t)((int32_t)route.operand - 128);
#pragma omp simd
    for (int32_t i = 0; i < rows; i++) {
      const uint8_t child = (uint8_t)(next + ((int8_t)(uint8_t)(codes[i] + shift) > operand));
      places[i] = places[i] == place ? child : places[i];
    }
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
ESP_INLINE bool make_subtree(const walk_job *job, int32_t node, int64_t first, subtree *made) {
  const gbt_route *routes = job->trees->routes;
  int32_t nodes[7] = {node};
  for (int32_t k = 0; k < 3; k++) {
    const gbt_route route = routes[nodes[k]];
    if (!is_byte_threshold(route)) return false;
    made->tests[k].codes = job->data->dense + route.column * job->data->stride + first;
    made->tests[k].lowest = route.test;
    made->tests[k].span = route.operand;
    nodes[2 * k + 1] = route.left;
    nodes[2 * k + 2] = route.left + (route.left != nodes[k]);
  }
  for (int32_t k = 3; k < 7; k++) {
    if (routes[nodes[k]].left != nodes[k]) return false;
    made->values[k - 3] = job->trees->values[nodes[k]];
  }
  return true;
}

ESP_INLINE bool walk_subtrees(const walk_job *job, const frontier *reached, int64_t first,
                              int32_t rows, double *restrict scores) {
  subtree subtrees[MOST_PLACES];
  const subtree *subtree_at[MOST_PLACES];
  if (rows < LEAST_TILE) return false;
  for (int32_t place = 0; place < reached->count; place++) {
    const int32_t node = reached->nodes[place];
    if (node != GBT_NONE && !make_subtree(job, node, first, &subtrees[place])) return false;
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

ESP_INLINE void walk_lanes(const walk_job *job, route_kind kind, int64_t row, int32_t *nodes) {
  const gbt_route *routes = job->trees->routes;
  const gbt_codes data = *job->data;
  // Routes without a level set read the first word and ignore it.
  static const uint32_t no_sets = 0;
  const uint32_t *sets = job->trees->level_sets ? job->trees->level_sets : &no_sets;
  for (int32_t unfinished = 1; unfinished;) {
    unfinished = 0;
    for (int32_t lane = 0; lane < LANES; lane++) {
      const gbt_route *route = &routes[nodes[lane]];
      const bool left =
          kind == BYTE_THRESHOLDS
              ? (uint32_t)data.dense[route->column * data.stride + row + lane] - route->test <=
                    route->operand
          : kind == DENSE_CODES ? dense_goes_left(route, sets, &data, row + lane)
                                : gbt_goes_left(*route, sets, &data, row + lane);
      nodes[lane] = route->left + !left;
      unfinished |= routes[nodes[lane]].left ^ nodes[lane];
    }
  }
}

// Returns how many rows it has scored: all but the last few.
ESP_INLINE int32_t walk_rest(const walk_job *job, route_kind kind, const frontier *reached,
                             int64_t first, int32_t rows, double *restrict scores) {
  int32_t i = 0;
  for (; i + LANES <= rows; i += LANES) {
    int32_t nodes[LANES];
    for (int32_t lane = 0; lane < LANES; lane++)
      nodes[lane] = reached->nodes[reached->places[i + lane]];
    walk_lanes(job, kind, first + i, nodes);
    for (int32_t lane = 0; lane < LANES; lane++)
      scores[i + lane] += job->trees->values[nodes[lane]];
  }
  return i;
}

ESP_INLINE void walk_tree(const walk_job *job, int32_t tree, int64_t first, int32_t rows) {
  const gbt_trees *trees = job->trees;
  const double *values = trees->values;
  double *restrict scores = job->scores + tree % trees->outputs * job->data->rows + first;
  frontier reached;
  if (walk_top(job, trees->roots[tree], first, rows, &reached)) {
#pragma GCC unroll 4
    for (int32_t i = 0; i < rows; i++) scores[i] += values[reached.nodes[reached.places[i]]];
    return;
  }
  if (walk_subtrees(job, &reached, first, rows, scores)) return;
  int32_t i =
      job->kind == BYTE_THRESHOLDS ? walk_rest(job, BYTE_THRESHOLDS, &reached, first, rows, scores)
      : job->kind == DENSE_CODES   ? walk_rest(job, DENSE_CODES, &reached, first, rows, scores)
                                   : walk_rest(job, ANY_CODES, &reached, first, rows, scores);
  for (; i < rows; i++) scores[i] += values[gbt_find_leaf(trees, tree, job->data, first + i)];
}
ESP_VECTORISE(walk_tree, (const walk_job *job, int32_t tree, int64_t first, int32_t rows),
              (job, tree, first, rows));

static void walk_tile(void *data, int64_t tile, int32_t thread) {
  (void)thread;
  const walk_job *job = data;
  const int32_t rows = (int32_t)esp_min(job->tile, job->data->rows - tile * job->tile);
  for (int32_t tree = 0; tree < job->trees->count; tree++) {
    walk_tree_on[job->simd](job, tree, tile * job->tile, rows);
  }
}

bool gbt_only_byte_thresholds(const gbt_layout *layout) {
  bool only = layout->wide + layout->sparse == 0;
  for (int32_t k = 0; k < layout->narrow; k++)
    only &= !layout->features[layout->order[k]].categorical;
  return only;
}

bool gbt_cpu_add_trees(esp_context *context, const gbt_trees *trees, const gbt_table *table,
                       double *scores) {
  const gbt_layout *layout = &table->layout;
  const gbt_codes *data = &table->codes;
  const route_kind kind = layout->sparse > 0                 ? ANY_CODES
                          : gbt_only_byte_thresholds(layout) ? BYTE_THRESHOLDS
                                                             : DENSE_CODES;
  // A large tile reads the trees less often, but every thread needs several.
  int64_t tile = TILE;
  while (tile > LEAST_TILE && 8 * tile * (context->threads - 1) > data->rows) tile /= 2;
  walk_job job = {trees, data, scores, tile, kind, context->simd};
  return esp_parallel_polled(context, esp_ceil_div(data->rows, tile),
                             4.0 * (double)tile * trees->count, walk_tile, &job);
}

bool gbt_add_model(esp_context *context, const gbt_model *model, const gbt_table *table,
                   double *scores) {
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) return gbt_cuda_add_model(context, model, table, scores);
#endif
  return gbt_cpu_add_trees(context, &model->trees, table, scores);
}
