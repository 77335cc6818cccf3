// One pass over a tile of rows, on either device.
//
// Let each feature be known with chance t. The prediction is then the mean of a random walk down
// the tree, and a feature's Shapley value is the integral over t of that mean's gradient in the
// feature's own chance. A split adds to the gradient: the chance of reaching it, times the change
// in the chance of turning left, times the difference between its children's means. Chances and
// means are convex combinations, so no depth can amplify an error.
//
// Every row visits every split in the same order. The rows of a tile are therefore the lanes of
// vectors on the CPU, and the threads of a warp on the GPU.
#ifndef ESP_GBT_PREDICT_SHAP_WALK_H
#define ESP_GBT_PREDICT_SHAP_WALK_H

#include "gbt/predict/shap/plan.h"

enum { GBT_TILE_ROWS = 32 };

typedef double gbt_lanes[GBT_TILE_ROWS];

// The state of an open split. Once it is closed, `reach` holds its mean if it is a right child, and
// `left` its own term point by point.
typedef struct {
  gbt_lanes reach[GBT_POINTS];
  gbt_lanes left[GBT_POINTS]; // the left child's mean
  gbt_lanes way; // 1 for left, -1 for right, 0 if the row strayed at a split above on this feature
} gbt_shap_frame;

typedef struct {
  gbt_shap_frame *frames; // one for each depth
  const uint32_t *level_sets;
  gbt_lanes *slots;
  bool pairs;
  // The CPU takes all lanes, has each slot's codes at hand, and adds terms to their slots.
  bool whole;
  const uint32_t *codes;
  // A GPU thread takes one lane, reads its row's codes, and stores each term in a slot of its own.
  int32_t lane;
  const gbt_codes *data;
  int64_t row;
} gbt_shap_tile;

// clang-format off
#ifdef __cplusplus
#define GBT_EACH_LANE(tile, statement) { const int32_t lane = (tile)->lane; statement; }
#define GBT_EACH_POINT for (int32_t k = 0; k < GBT_POINTS; k++)
#else
// NOLINTBEGIN(bugprone-macro-parentheses)
#define GBT_EACH_LANE(tile, statement) \
  { _Pragma("omp simd") for (int32_t lane = 0; lane < GBT_TILE_ROWS; lane++) statement; }
// NOLINTEND(bugprone-macro-parentheses)
#define GBT_EACH_POINT _Pragma("GCC unroll 4") for (int32_t k = 0; k < GBT_POINTS; k++)
#endif
// clang-format on

ESP_INLINE double gbt_shap_way(int32_t side) {
  return side ? -1.0 : 1.0;
}

// What knowing the feature adds to the chance of turning left.
ESP_INLINE double gbt_shap_pull(const gbt_shap_step *step, double way) {
  const double left = step->share[0], right = step->share[1];
  return way * (way > 0 ? right : left);
}

ESP_INLINE void gbt_shap_put(const gbt_shap_tile *tile, double *slot, int32_t lane, double term) {
  slot[lane] = tile->whole ? slot[lane] + term : term;
}

ESP_INLINE void gbt_shap_route(const gbt_shap_tile *tile, const gbt_shap_step *step, double *ways) {
  const gbt_route route = step->route;
  if (!tile->whole) {
    const bool left = gbt_goes_left(route, tile->level_sets, tile->data, tile->row);
    ways[tile->lane] = gbt_shap_way(!left);
    return;
  }
  const uint32_t *codes = tile->codes + (int64_t)step->slot * GBT_TILE_ROWS;
  if (route.test <= GBT_MISSING_RIGHT) {
    GBT_EACH_LANE(tile, ways[lane] = gbt_shap_way(!gbt_code_goes_left(route, NULL, codes[lane])))
    return;
  }
  for (int32_t lane = 0; lane < GBT_TILE_ROWS; lane++) {
    ways[lane] = 2.0 * gbt_code_goes_left(route, tile->level_sets, codes[lane]) - 1;
  }
}

ESP_INLINE void gbt_shap_descend(const gbt_shap_step *parent, double share, double way,
                                 gbt_shap_frame *frame, int32_t lane) {
  const gbt_shap_frame *above = frame - 1;
  const double pull = way * gbt_shap_pull(parent, above->way[lane]);
  GBT_EACH_POINT frame->reach[k][lane] = above->reach[k][lane] * (share + pull * parent->known[k]);
}

ESP_INLINE void gbt_shap_open(const gbt_shap_tile *tile, const gbt_shap_step *steps,
                              int32_t index) {
  const gbt_shap_step *step = &steps[index];
  gbt_shap_frame *frame = &tile->frames[step->depth];
  gbt_shap_route(tile, step, frame->way);
  if (step->earlier_depth < step->depth) {
    const double *earlier = tile->frames[step->earlier_depth].way;
    const double taken = gbt_shap_way(step->earlier_side);
    GBT_EACH_LANE(tile, frame->way[lane] *= earlier[lane] == taken ? 1.0 : 0.0)
  }
  if (step->depth == 0) {
    GBT_EACH_POINT GBT_EACH_LANE(tile, frame->reach[k][lane] = 1);
    return;
  }
  const gbt_shap_step parent = steps[step->parent];
  const double share = steps[step->parent].share[step->side], way = gbt_shap_way(step->side);
  GBT_EACH_LANE(tile, gbt_shap_descend(&parent, share, way, frame, lane))
}

ESP_INLINE double gbt_shap_ascend(const gbt_shap_step *step, bool left_leaf, bool right_leaf,
                                  bool pairs, gbt_shap_frame *frame, gbt_lanes *mean,
                                  int32_t lane) {
  const double pull = gbt_shap_pull(step, frame->way[lane]);
  // Stores come last: they might overlap the loads, and would make the points wait for each other.
  double parts[GBT_POINTS], means[GBT_POINTS], term = 0;
  GBT_EACH_POINT {
    const double left = left_leaf ? step->value[0] : frame->left[k][lane];
    const double right = right_leaf ? step->value[1] : frame[1].reach[k][lane];
    parts[k] = frame->reach[k][lane] * (step->slope[k] * (left - right));
    const double shift = pull * step->known[k];
    means[k] = (step->share[0] + shift) * left + (step->share[1] - shift) * right;
    term = k == 0 ? parts[k] : term + parts[k];
  }
  GBT_EACH_POINT {
    mean[k][lane] = means[k];
    if (pairs) frame->left[k][lane] = pull * parts[k];
  }
  return pull * term;
}

// The flags are constants, so that the loop over lanes has no branches.
ESP_INLINE void gbt_shap_close_as(const gbt_shap_tile *tile, const gbt_shap_step *step,
                                  bool left_leaf, bool right_leaf, double *slot) {
  gbt_shap_frame *frame = &tile->frames[step->depth];
  gbt_lanes *mean = step->depth > 0 && step->side == 0 ? frame[-1].left : frame->reach;
  GBT_EACH_LANE(tile, gbt_shap_put(tile, slot, lane,
                                   gbt_shap_ascend(step, left_leaf, right_leaf, tile->pairs, frame,
                                                   mean, lane)))
}

ESP_INLINE void gbt_shap_close(const gbt_shap_tile *tile, const gbt_shap_step *step, double *slot) {
  if (step->leaf[0] && step->leaf[1]) {
    gbt_shap_close_as(tile, step, true, true, slot);
  } else if (step->leaf[0]) {
    gbt_shap_close_as(tile, step, true, false, slot);
  } else if (step->leaf[1]) {
    gbt_shap_close_as(tile, step, false, true, slot);
  } else {
    gbt_shap_close_as(tile, step, false, false, slot);
  }
}

// The gradient of a split's term in the chance of a feature above it.
ESP_INLINE double gbt_shap_pair(const gbt_shap_frame *frame, bool followed,
                                const gbt_shap_rate *rate, const gbt_shap_rate *strayed,
                                int32_t lane) {
  double term = 0;
  GBT_EACH_POINT {
    const double on_path = rate->at[k], off_path = strayed->at[k];
    const double part = frame->left[k][lane] * (followed ? on_path : off_path);
    term = k == 0 ? part : term + part;
  }
  return term;
}

ESP_INLINE void gbt_shap_put_pair(const gbt_shap_tile *tile, const gbt_shap_batch *batch,
                                  gbt_shap_rate strayed, int32_t depth, gbt_shap_term term) {
  const gbt_shap_frame *frame = &tile->frames[depth];
  const gbt_shap_rate rate = batch->rates[term.branch];
  const double *ways = tile->frames[batch->steps[term.branch / 2].depth].way;
  const double taken = gbt_shap_way(term.branch % 2);
  double *slot = tile->slots[term.slot];
  GBT_EACH_LANE(tile,
                gbt_shap_put(tile, slot, lane,
                             gbt_shap_pair(frame, ways[lane] == taken, &rate, &strayed, lane)))
}

ESP_INLINE void gbt_shap_walk(const gbt_shap_tile *tile, const gbt_shap_batch *batch,
                              int32_t pass_index) {
  const gbt_shap_pass pass = batch->passes[pass_index];
  const gbt_shap_term *term = batch->terms + pass.first_term;
  for (int32_t index = pass.first_step; index < pass.end_step; index++) {
    gbt_shap_open(tile, batch->steps, index);
    for (int32_t open = index, closes = batch->steps[index].closes; closes > 0; closes--) {
      const gbt_shap_step step = batch->steps[open];
      gbt_shap_close(tile, &step, tile->slots[term++->slot]);
      for (int32_t partner = 0; tile->pairs && partner < step.partners; partner++) {
        gbt_shap_put_pair(tile, batch, pass.strayed, step.depth, *term++);
      }
      open = step.parent;
    }
  }
}

#endif
