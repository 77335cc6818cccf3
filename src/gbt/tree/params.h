// The arguments of gbt_fit() that shape a tree, already checked.
#ifndef ESP_GBT_TREE_PARAMS_H
#define ESP_GBT_TREE_PARAMS_H

#include "base/portable.h"

enum { GBT_DEEPEST = 255 };

typedef struct {
  double learning_rate;
  double reg_lambda, reg_alpha, min_split_loss, min_child_weight, max_delta_step;
  double cat_smooth, cat_l2, cat_penalty;
  double subsample;
  uint64_t seed;
  int32_t max_depth;
  int32_t max_leaves, max_thresholds; // 0 for no limit
  int32_t min_data_in_leaf;
  int32_t max_cat_to_onehot, max_cat_threshold, min_data_per_group;
  int32_t tree_columns, depth_columns, node_columns; // how many each may use
  int32_t first_row, other_rows; // on a cluster: rows held before these, and elsewhere
  bool loss_guided, gradient_sampling;
} gbt_params;

// Either pointer may be NULL.
typedef struct {
  const int32_t *monotone;     // -1, 0 or 1 for each feature
  const int32_t *interactions; // for each feature, a bit for each interaction group that holds it
  int32_t interaction_words;
} gbt_constraints;

#endif
