// How trees grow, apart from the passes over rows. Every backend repeats these steps:
//
//   plan       take a batch of open nodes, and expand each into two children
//   partition  divide each parent's rows between its children
//   histogram  sum the smaller child's rows into bins; the larger's are the parent's minus those
//   search     find each child's best split on each feature (split.h)
//   choose     keep the best, and open the child if that gains enough
//
// A node is "open" when it has a split that waits to be made. A round starts with an expansion for
// the root of each tree; `output` says which tree of the round a node belongs to. Histograms lie in
// the slots of a pool, where an open node keeps its own if there is room, to subtract from later.
//
// Nothing in a finished tree depends on the size or order of the batches, or on which histograms
// the pool had room to keep.
#ifndef ESP_GBT_TREE_GROW_H
#define ESP_GBT_TREE_GROW_H

#include "gbt/data/route.h"
#include "gbt/tree/sample.h"
#include "gbt/tree/split.h"

typedef struct {
  gbt_pair sum;
  gbt_split split; // in force only if the node's route has children
  double lower, upper;
  double gain, cover; // in the user's units
  uint64_t key;       // for random draws; a function of the path from the root
  int32_t begin, rows;
  int32_t parent, output, depth;
  int32_t slot; // of its histogram in the pool
  uint32_t level_set;
  int32_t place; // in the order of gbt_splits_sooner(), where a GPU splits ahead of that
} gbt_node;

// What the steps share. The pointers are to the memory of the device that grows the trees.
typedef struct {
  gbt_params params;
  gbt_constraints constraints;
  const gbt_feature *features;
  int32_t feature_count;
  int32_t slot_bins;
  gbt_histogram pool;
  gbt_tree_params *tree_params; // for each output
  int32_t *ranks;               // for each output and feature, from gbt_draw_rank()
  gbt_node *nodes;
  gbt_trees trees; // of this round; routes and values run parallel to the nodes
} gbt_growth;

// The nodes that one step adds to a tree at one place: a root, or the two children of a split.
typedef struct {
  gbt_route route;
  int32_t first, count; // its nodes
  int32_t output, depth;
  int32_t begin, total_rows;
  int32_t rows[2];  // left and right, counted by the partition
  int32_t slots[2]; // for the smaller and the larger node
  bool searched;    // whether any of its nodes may split
  bool subtract;    // whether slots[1] holds the parent's histogram
} gbt_expansion;

// Each output has two lists of row numbers. A node's rows are a range of the list for its depth's
// parity, and the partition writes its children's to the same range of the other.
ESP_INLINE int64_t gbt_row_list(int32_t output, int32_t depth, int64_t rows) {
  return (2 * (int64_t)output + depth % 2) * rows;
}

// A node's rows.
typedef struct {
  int32_t output, depth, begin, rows;
} gbt_range;

ESP_INLINE gbt_histogram gbt_slot(const gbt_growth *growth, int32_t slot, int32_t bin) {
  return gbt_histogram_at(growth->pool, (int64_t)slot * growth->slot_bins + bin);
}

ESP_INLINE int32_t gbt_draw_rank(const gbt_growth *growth, int32_t output, int32_t feature) {
  return gbt_column_rank(&growth->params, growth->tree_params[output].key,
                         gbt_column_number(&growth->constraints, feature));
}

ESP_INLINE int32_t gbt_rank(const gbt_growth *growth, int32_t output, int32_t feature) {
  return growth->ranks[(int64_t)output * growth->feature_count + feature];
}

ESP_INLINE bool gbt_tree_uses(const gbt_growth *growth, int32_t output, int32_t feature) {
  return gbt_rank(growth, output, feature) < growth->params.tree_columns;
}

ESP_INLINE bool gbt_sorts_levels(const gbt_params *params, const gbt_feature *feature) {
  return feature->categorical && feature->bins - 1 > params->max_cat_to_onehot;
}

// Whether a limit on rows can rule out a split on the feature. If not, its counts may be left zero.
ESP_INLINE bool gbt_counts_rows(const gbt_params *params, const gbt_feature *feature) {
  return params->min_data_in_leaf > 1 ||
         (params->min_data_per_group > 1 && gbt_sorts_levels(params, feature));
}

ESP_INLINE int32_t gbt_monotone_sign(const gbt_growth *growth, int32_t output, int32_t feature) {
  const int32_t *signs = growth->constraints.monotone;
  return signs ? signs[(int64_t)output * growth->constraints.monotone_stride + feature] : 0;
}

ESP_INLINE bool gbt_is_bounded(const gbt_growth *growth) {
  return growth->constraints.monotone || growth->params.max_delta_step > 0;
}

ESP_INLINE gbt_criterion gbt_node_criterion(const gbt_growth *growth, const gbt_node *node) {
  const gbt_tree_params *tree_params = &growth->tree_params[node->output];
  gbt_criterion criterion;
  criterion.total = node->sum;
  criterion.lambda = tree_params->lambda;
  criterion.alpha = tree_params->alpha;
  criterion.min_hessian = tree_params->min_hessian;
  criterion.lower = node->lower;
  criterion.upper = node->upper;
  criterion.free_nats = 0;
  criterion.rows = node->rows;
  criterion.min_rows = growth->params.min_data_in_leaf > 1 ? growth->params.min_data_in_leaf : 0;
  criterion.monotone = 0;
  criterion.thresholds.first = criterion.thresholds.step = 1;
  criterion.bounded = gbt_is_bounded(growth);
  return criterion;
}

ESP_INLINE gbt_criterion gbt_feature_criterion(const gbt_growth *growth, const gbt_node *node,
                                               int32_t feature) {
  gbt_criterion criterion = gbt_node_criterion(growth, node);
  criterion.monotone = gbt_monotone_sign(growth, node->output, feature);
  criterion.thresholds = gbt_draw_thresholds(&growth->params, node->key,
                                             gbt_column_number(&growth->constraints, feature),
                                             growth->features[feature].bins);
  if (gbt_sorts_levels(&growth->params, &growth->features[feature])) {
    criterion.lambda += growth->tree_params[node->output].cat_l2;
    criterion.free_nats = gbt_free_nats(growth->features[feature].bins);
    if (growth->pool.counts) {
      criterion.min_rows = (int32_t)esp_max(criterion.min_rows, growth->params.min_data_per_group);
    }
  }
  return criterion;
}

ESP_INLINE double gbt_node_step(const gbt_criterion *criterion, gbt_pair sum) {
  return sum.h > 0 ? gbt_step(criterion, (double)sum.g, (double)sum.h) : 0;
}

// Whether one interaction group holds the feature and all that the path to the node splits on.
ESP_INLINE bool gbt_may_interact(const gbt_growth *growth, const gbt_node *node, int32_t feature) {
  const int32_t *interactions = growth->constraints.interactions;
  const int64_t words = growth->constraints.interaction_words;
  for (int64_t word = 0; word < words; word++) {
    int32_t common = interactions[feature * words + word];
    bool alone = true;
    for (int32_t at = node->parent; at != GBT_NONE; at = growth->nodes[at].parent) {
      const int32_t other = growth->nodes[at].split.feature;
      common &= interactions[other * words + word];
      alone &= other == feature;
    }
    if (common || alone) return true;
  }
  return words == 0;
}

// Whether the node may split on a feature that its tree uses, with the given rank.
ESP_INLINE bool gbt_node_tries(const gbt_growth *growth, const gbt_node *node, int32_t feature,
                               int32_t rank) {
  return gbt_node_draws_column(&growth->params, growth->tree_params[node->output].key, node->depth,
                               node->key, rank) &&
         gbt_may_interact(growth, node, feature) &&
         gbt_monotone_sign(growth, node->output, feature) != GBT_FLAT;
}

ESP_INLINE bool gbt_has_room_to_split(const gbt_growth *growth, const gbt_node *node) {
  return node->depth < growth->params.max_depth &&
         (double)node->sum.h >= 2 * growth->tree_params[node->output].min_hessian;
}

ESP_INLINE bool gbt_may_split(const gbt_growth *growth, const gbt_node *node) {
  return gbt_has_room_to_split(growth, node) && node->rows / 2 >= growth->params.min_data_in_leaf;
}

// Stores a node, whose sum, bounds, key and place in the tree are set, as a leaf.
ESP_INLINE void gbt_add_leaf(const gbt_growth *growth, int32_t index, gbt_node node) {
  const gbt_scale scale = growth->tree_params[node.output].scale;
  const gbt_criterion criterion = gbt_node_criterion(growth, &node);
  node.split = gbt_no_split();
  node.gain = 0;
  node.cover = esp_times_pow2((double)node.sum.h, scale.h_unit);
  node.slot = GBT_NONE;
  node.level_set = 0;
  growth->nodes[index] = node;
  growth->trees.routes[index] = gbt_leaf_route(index);
  growth->trees.values[index] =
      growth->params.learning_rate *
      esp_times_pow2(gbt_node_step(&criterion, node.sum), scale.g_unit - scale.h_unit);
}

// How many of an expansion's nodes, smallest first, are summed from their rows. Each needs a free
// slot.
ESP_INLINE int32_t gbt_summed_nodes(const gbt_expansion *expansion) {
  return expansion->searched ? expansion->count - expansion->subtract : 0;
}

ESP_INLINE gbt_expansion gbt_root_expansion(const gbt_growth *growth, int32_t index, int32_t output,
                                            gbt_pair sum, int32_t rows) {
  const gbt_tree_params *tree_params = &growth->tree_params[output];
  const gbt_node root = {sum,
                         gbt_no_split(),
                         -tree_params->max_step,
                         tree_params->max_step,
                         0,
                         0,
                         esp_random(tree_params->key, GBT_DRAW_LEFT),
                         0,
                         rows,
                         GBT_NONE,
                         output,
                         0,
                         GBT_NONE,
                         0,
                         0};
  gbt_add_leaf(growth, index, root);
  growth->trees.roots[output] = index;
  const gbt_expansion expansion = {
      gbt_leaf_route(index),        index, 1, output, 0, 0, rows, {rows, 0}, {GBT_NONE, GBT_NONE},
      gbt_may_split(growth, &root), false};
  return expansion;
}

// Makes an open node's split, with its children at `first`. Under a monotone constraint, the middle
// of the children's steps becomes a bound on all that grows below them.
ESP_INLINE gbt_expansion gbt_expand(const gbt_growth *growth, int32_t index, int32_t first) {
  const gbt_node parent = growth->nodes[index];
  const gbt_split *split = &parent.split;
  const gbt_pair sums[2] = {split->left, gbt_subtract(parent.sum, split->left)};
  const int32_t monotone = gbt_monotone_sign(growth, parent.output, split->feature);
  const gbt_criterion criterion = gbt_node_criterion(growth, &parent);
  const double middle =
      monotone ? (gbt_node_step(&criterion, sums[0]) + gbt_node_step(&criterion, sums[1])) / 2 : 0;
  bool searched = false;
  for (int32_t side = 0; side < 2; side++) {
    gbt_node child = parent;
    child.sum = sums[side];
    child.parent = index;
    child.depth++;
    child.key = esp_random(parent.key, side ? GBT_DRAW_RIGHT : GBT_DRAW_LEFT);
    if (monotone == (side ? 1 : -1)) child.lower = middle;
    if (monotone == (side ? -1 : 1)) child.upper = middle;
    gbt_add_leaf(growth, first + side, child);
    searched |= gbt_has_room_to_split(growth, &child);
  }
  const bool numeric = !gbt_has_level_set(split);
  const gbt_test test = !numeric                       ? GBT_LEVEL_BITS
                        : split->kind == GBT_UP_TO_BIN ? GBT_MISSING_RIGHT
                                                       : GBT_MISSING_LEFT;
  const gbt_route route = gbt_split_route(growth->features, split->feature, test,
                                          numeric ? (uint32_t)split->bin : parent.level_set, first);
  growth->trees.routes[index] = route;
  const bool subtract = searched && parent.slot != GBT_NONE;
  const gbt_expansion expansion = {route,
                                   first,
                                   2,
                                   parent.output,
                                   parent.depth + 1,
                                   parent.begin,
                                   parent.rows,
                                   {0, 0},
                                   {GBT_NONE, subtract ? parent.slot : GBT_NONE},
                                   searched,
                                   subtract};
  return expansion;
}

// The node that uses slots[which], once the rows are counted.
ESP_INLINE int32_t gbt_expansion_node(const gbt_expansion *expansion, int32_t which) {
  return expansion->first +
         (which ^ (expansion->count == 2 && expansion->rows[1] < expansion->rows[0]));
}

// Hands the expansion's rows and slots to its nodes.
ESP_INLINE void gbt_fill_nodes(const gbt_growth *growth, const gbt_expansion *expansion) {
  for (int32_t which = 0; which < expansion->count; which++) {
    const int32_t index = gbt_expansion_node(expansion, which);
    const bool right = index != expansion->first;
    gbt_node *node = &growth->nodes[index];
    node->begin = expansion->begin + (right ? expansion->rows[0] : 0);
    node->rows = right ? expansion->rows[1] : expansion->rows[0];
    node->slot = which ? expansion->slots[1] : expansion->slots[0];
  }
}

// Records a node's best split, and says whether it is worth making.
ESP_INLINE bool gbt_accept_split(const gbt_growth *growth, gbt_node *node, gbt_split best) {
  if (!(best.score > GBT_NO_SCORE)) return false;
  const gbt_tree_params *tree_params = &growth->tree_params[node->output];
  const gbt_criterion criterion = gbt_node_criterion(growth, node);
  const double gain =
      best.score - gbt_step_score(&criterion, (double)node->sum.g, (double)node->sum.h,
                                  gbt_node_step(&criterion, node->sum));
  // A gain within the rounding of the scores is no gain.
  if (gain < tree_params->min_gain || gain <= 0x1p-48 * fabs(best.score)) return false;
  node->split = best;
  node->gain = esp_times_pow2(gain, 2 * tree_params->scale.g_unit - tree_params->scale.h_unit);
  return true;
}

// Under max_leaves a tree splits one node at a time: the first of its open nodes in this order.
ESP_INLINE bool gbt_splits_sooner(const gbt_growth *growth, int32_t first, int32_t second) {
  if (first == GBT_NONE || second == GBT_NONE) return first != GBT_NONE;
  const gbt_node *a = &growth->nodes[first], *b = &growth->nodes[second];
  if (!growth->params.loss_guided && a->depth != b->depth) return a->depth < b->depth;
  if (a->gain != b->gain) return a->gain > b->gain;
  return a->begin < b->begin;
}

#endif
