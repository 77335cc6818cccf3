// Which rows and columns a tree sees. Every draw is a function of the seed, the round, and the
// number of the row or column.
#ifndef ESP_GBT_TREE_SAMPLE_H
#define ESP_GBT_TREE_SAMPLE_H

#include "base/random.h"
#include "gbt/data/table.h"
#include "gbt/tree/params.h"
#include "gbt/tree/quantise.h"

typedef enum { GBT_DRAW_ROWS, GBT_DRAW_TREES, GBT_DRAW_DROPPED, GBT_DRAW_DIRECTION } gbt_round_draw;
enum { GBT_DRAW_LEFT, GBT_DRAW_RIGHT, GBT_DRAW_COLUMNS, GBT_DRAW_DEPTHS, GBT_DRAW_THRESHOLDS };

ESP_INLINE uint64_t gbt_round_key(const gbt_params *params, int32_t round, gbt_round_draw purpose) {
  return esp_random(esp_random(esp_mix(params->seed), (uint64_t)round), purpose);
}

ESP_INLINE uint64_t gbt_tree_key(const gbt_params *params, int32_t round, int32_t output) {
  return esp_random(gbt_round_key(params, round, GBT_DRAW_TREES), (uint64_t)output);
}

// Columns
//
// A tree ranks the columns at random and uses the first tree_columns. Each depth shuffles those
// ranks and keeps the first depth_columns, and a node does so once more.

ESP_INLINE int32_t gbt_column_number(const gbt_constraints *constraints, int32_t feature) {
  return constraints->column_numbers ? constraints->column_numbers[feature] : feature;
}

ESP_INLINE uint64_t gbt_columns_key(uint64_t tree_or_node_key) {
  return esp_random(tree_or_node_key, GBT_DRAW_COLUMNS);
}

// A column that is masked out ranks below all others.
ESP_INLINE int32_t gbt_column_rank(const gbt_params *params, uint64_t tree_key, int32_t number) {
  if (number == GBT_NONE) return INT32_MAX;
  if (params->tree_columns == params->columns) return number;
  const uint64_t key = gbt_columns_key(tree_key);
  return (int32_t)esp_permute(key, (uint32_t)number, (uint32_t)params->columns);
}

ESP_INLINE uint32_t gbt_place_at_depth(const gbt_params *params, uint64_t tree_key, int32_t depth,
                                       int32_t rank) {
  uint32_t place = (uint32_t)rank;
  if (params->depth_columns < params->tree_columns) {
    const uint64_t key = esp_random(esp_random(tree_key, GBT_DRAW_DEPTHS), (uint64_t)depth);
    place = esp_permute(key, place, (uint32_t)params->tree_columns);
  }
  return place;
}

ESP_INLINE bool gbt_node_draws_column(const gbt_params *params, uint64_t tree_key, int32_t depth,
                                      uint64_t node_key, int32_t rank) {
  uint32_t place = gbt_place_at_depth(params, tree_key, depth, rank);
  if (params->node_columns < params->depth_columns && place < (uint32_t)params->depth_columns) {
    place = esp_permute(gbt_columns_key(node_key), place, (uint32_t)params->depth_columns);
  }
  return place < (uint32_t)params->node_columns;
}

// Under max_thresholds a node tries the splits after bin `first`, after every `step`th bin from
// there, and after the last, whether or not they hold rows. With a step of 1 it skips the empty.
typedef struct {
  int32_t first, step; // a power of two
} gbt_thresholds;

ESP_INLINE gbt_thresholds gbt_draw_thresholds(const gbt_params *params, uint64_t node_key,
                                              int32_t number, int32_t bins) {
  gbt_thresholds drawn = {1, 1};
  if (params->max_thresholds == 0) return drawn;
  while ((int64_t)drawn.step * params->max_thresholds < bins - 2) drawn.step *= 2;
  const uint64_t key = esp_random(node_key, GBT_DRAW_THRESHOLDS);
  drawn.first += (int32_t)esp_below(esp_random(key, (uint64_t)number), (uint32_t)drawn.step);
  return drawn;
}

// Rows
//
// Gradient-based sampling keeps a row with probability min(1, importance / threshold) and divides
// its gradients by that probability, so sums stay unbiased (Ibragimov and Gusev, 2019). The
// importance is rounded down to a power of two, its bucket. A count of the rows in each bucket then
// gives the threshold exactly, in any order of rows.

enum { GBT_BUCKETS = 64, GBT_TYPICAL_BUCKET = 16 };

ESP_INLINE bool gbt_samples_by_gradient(const gbt_params *params) {
  return params->gradient_sampling && params->subsample < 1;
}

// Factors that bring an output's median gradient to about 1, and its median hessian to about 1/4.
ESP_INLINE gbt_gradient gbt_importance_factors(const gbt_exponents *exponents) {
  const gbt_gradient factors = {
      esp_pow2(esp_max(-1022, 1023 - gbt_median_exponent(&exponents[0]))),
      0.25 * esp_pow2(esp_max(-1022, 1023 - gbt_median_exponent(&exponents[1])))};
  return factors;
}

ESP_INLINE int32_t gbt_importance_bucket(const gbt_gradient *row, int64_t stride, int32_t outputs,
                                         const gbt_gradient *factors) {
  double importance = 0;
  for (int32_t k = 0; k < outputs; k++) {
    importance += fabs(row[k * stride].g) * factors[k].g + row[k * stride].h * factors[k].h;
  }
  const int64_t bucket = (int64_t)esp_exponent(importance) - 1023 + GBT_TYPICAL_BUCKET;
  return (int32_t)esp_max(0, esp_min(bucket, GBT_BUCKETS - 1));
}

// The threshold at which the probabilities sum to `share` of the rows.
ESP_INLINE double gbt_importance_threshold(const uint32_t *rows_in_bucket, double share) {
  double above = 0, mass = 0, threshold = 1;
  for (int32_t bucket = 0; bucket < GBT_BUCKETS; bucket++) above += rows_in_bucket[bucket];
  const double wanted = share * above;
  for (int32_t bucket = 0; bucket < GBT_BUCKETS; bucket++) {
    above -= rows_in_bucket[bucket];
    mass += rows_in_bucket[bucket] * esp_pow2(bucket);
    if (esp_pow2(bucket) * (wanted - above) > mass) break;
    if (wanted > above) threshold = mass / (wanted - above);
  }
  return threshold;
}

// Sampling is a series of passes over the rows. Each yields counts, which the next one needs for
// all rows; a cluster adds up its workers' in between. Uniform sampling skips the first two.
typedef enum {
  GBT_COUNT_EXPONENTS, // yields two gbt_exponents for each tree
  GBT_COUNT_BUCKETS,   // yields the rows in each bucket
  GBT_DRAW,            // yields the gbt_exponents of the drawn rows
  GBT_QUANTISE         // yields each tree's total, and then a pair whose `g` counts the drawn rows
} gbt_stage;

ESP_INLINE gbt_stage gbt_first_stage(const gbt_params *params) {
  return gbt_samples_by_gradient(params) ? GBT_COUNT_EXPONENTS : GBT_DRAW;
}

ESP_INLINE int64_t gbt_stage_bytes(gbt_stage stage, int64_t outputs) {
  if (stage == GBT_COUNT_BUCKETS) return GBT_BUCKETS * (int64_t)sizeof(uint32_t);
  return stage == GBT_QUANTISE ? (outputs + 1) * (int64_t)sizeof(gbt_pair)
                               : 2 * outputs * (int64_t)sizeof(gbt_exponents);
}

typedef struct {
  uint64_t key;
  int64_t first_row;
  double subsample;
  double threshold;
  const gbt_gradient *factors; // NULL for uniform sampling
  int32_t outputs;
} gbt_sampler;

ESP_INLINE gbt_sampler gbt_make_sampler(const gbt_params *params, int32_t round, int32_t first_row,
                                        int32_t outputs, const gbt_gradient *factors,
                                        double threshold) {
  const gbt_sampler sampler = {
      gbt_round_key(params, round, GBT_DRAW_ROWS),      first_row, params->subsample, threshold,
      gbt_samples_by_gradient(params) ? factors : NULL, outputs};
  return sampler;
}

// Draws one row for all outputs: rescales its gradients, or marks them as left out.
ESP_INLINE bool gbt_draw_row(const gbt_sampler *sampler, const gbt_outcome *outcome, int64_t row,
                             gbt_gradient *gradients) {
  gbt_gradient *own = gradients + row;
  const int64_t stride = outcome->rows;
  double chance = sampler->subsample;
  if (sampler->factors) {
    chance = esp_pow2(gbt_importance_bucket(own, stride, sampler->outputs, sampler->factors)) /
             sampler->threshold;
  }
  const uint64_t number = (uint64_t)(sampler->first_row + row);
  if (sampler->subsample == 1 && !outcome->weights) return true;
  // Without branches, which a random draw would mispredict.
  const bool weighs = gbt_weight(outcome, row) > 0;
  const bool drawn = esp_uniform(esp_random(sampler->key, number)) < chance;
  const bool kept = weighs & drawn;
  const uint64_t mask = -(uint64_t)kept;
  for (int32_t k = 0; k < sampler->outputs; k++) {
    gbt_gradient gradient = own[k * stride];
    if (sampler->factors && chance < 1)
      gradient = gbt_make_gradient(gradient.g / chance, gradient.h / chance);
    own[k * stride].g = esp_from_bits(esp_bits(gradient.g) & mask);
    own[k * stride].h =
        esp_from_bits((esp_bits(gradient.h) & mask) | (esp_bits(GBT_LEFT_OUT) & ~mask));
  }
  return kept;
}

#endif
