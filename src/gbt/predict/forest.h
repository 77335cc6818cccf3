// Finished trees, as a fit stores them. A tree's nodes are in breadth-first order, left before
// right.
#ifndef ESP_GBT_PREDICT_FOREST_H
#define ESP_GBT_PREDICT_FOREST_H

#include "gbt/backend.h"

ESP_BEGIN_C

// Features and nodes are numbered from 1, as in R. A leaf has 0 for both.
typedef struct {
  int32_t feature;
  int32_t left; // within the tree; the right child follows it
  int32_t bin;  // the last that goes left; for a factor, how many levels do
  int32_t missing_left;
  int32_t rows;
  double value, gain, cover;
} gbt_record;

typedef struct {
  esp_vector *sizes;   // int32_t: the nodes in each tree
  esp_vector *records; // gbt_record
  esp_vector *levels;  // int32_t: those that go left, ascending, for each split of a factor in turn
  esp_vector *queue;   // int32_t: scratch
} gbt_forest_builder;

bool gbt_forest_start(esp_context *context, gbt_forest_builder *forest);
bool gbt_forest_append(esp_context *context, const gbt_forest_builder *forest,
                       const gbt_feature *features, const gbt_grown *grown);

// The same, field by field, from a fit that may have been damaged.
typedef struct {
  const int32_t *sizes, *feature, *left, *bin, *missing_left, *levels;
  const double *value;
  int64_t nodes, level_count;
  int32_t trees, outputs;
} gbt_forest;

// Proves that walking the forest ends and stays within bounds. Sets used[feature] for each split.
bool gbt_forest_check(esp_context *context, const gbt_forest *forest, const gbt_bins *bins,
                      bool *used);

typedef struct {
  gbt_trees trees;
  int64_t nodes, level_words;
} gbt_model;

// Makes a checked forest ready to walk over codes in the given layout.
bool gbt_forest_compile(esp_context *context, const gbt_forest *forest, const gbt_layout *layout,
                        gbt_model *model);

ESP_END_C

#endif
