#include "gbt/predict.h"

#include "base/threads.h"

// A tile's codes stay in the cache while the trees pass over it. Within it, LANES rows walk in
// step, so that the processor overlaps their chains of loads.
enum { TILE = 512, LANES = 8 };

typedef struct {
  const gbt_trees *trees;
  const gbt_binned *data;
  double *scores;
  bool plain; // every feature is numeric, with one-byte codes
} walk_job;

ESP_SHARED void walk_lanes(const walk_job *job, bool plain, int32_t root, int64_t row,
                           double *scores) {
  const gbt_route *routes = job->trees->routes;
  const uint8_t *codes = job->data->dense + row;
  const int64_t stride = job->data->stride;
  int32_t nodes[LANES];
  for (int32_t lane = 0; lane < LANES; lane++) nodes[lane] = root;
  for (int32_t moved = 1; moved;) {
    moved = 0;
#pragma GCC unroll 8
    for (int32_t lane = 0; lane < LANES; lane++) {
      const gbt_route *route = &routes[nodes[lane]];
      const bool left =
          plain ? (uint32_t)codes[route->column * stride + lane] - route->test <= route->cut
                : gbt_goes_left(*route, job->trees->level_sets, job->data, row + lane);
      nodes[lane] = route->left + !left;
      moved |= routes[nodes[lane]].left ^ nodes[lane];
    }
  }
  for (int32_t lane = 0; lane < LANES; lane++)
    scores[row + lane] += job->trees->values[nodes[lane]];
}

static void walk_tile(void *data, int64_t tile, int32_t thread) {
  (void)thread;
  const walk_job *job = data;
  const gbt_trees *trees = job->trees;
  const int64_t begin = tile * TILE, end = esp_min(begin + TILE, job->data->rows);
  for (int32_t tree = 0; tree < trees->count; tree++) {
    double *scores = job->scores + tree % trees->outputs * job->data->rows;
    int64_t row = begin;
    for (; row + LANES <= end; row += LANES) {
      if (job->plain) {
        walk_lanes(job, true, trees->roots[tree], row, scores);
      } else {
        walk_lanes(job, false, trees->roots[tree], row, scores);
      }
    }
    for (; row < end; row++)
      scores[row] += trees->values[gbt_find_leaf(trees, tree, job->data, row)];
  }
}

bool gbt_cpu_add_trees(esp_context *context, const gbt_trees *trees, const gbt_layout *layout,
                       const gbt_binned *data, double *scores) {
  walk_job job = {trees, data, scores, layout->wide + layout->sparse == 0};
  for (int32_t k = 0; k < layout->narrow; k++) {
    job.plain &= !layout->features[layout->order[k]].categorical;
  }
  return esp_parallel_polled(context, esp_ceil_div(data->rows, TILE), 8.0 * TILE * trees->count,
                             walk_tile, &job);
}

bool gbt_add_model(esp_context *context, const gbt_model *model, const gbt_layout *layout,
                   const gbt_binned *data, double *scores) {
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) return gbt_cuda_add_model(context, model, layout, data, scores);
#endif
  return gbt_cpu_add_trees(context, &model->trees, layout, data, scores);
}
