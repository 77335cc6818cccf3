// What the boosting driver asks of a device. An engine may queue the work and report a failure
// from a later call; collect() waits for all of it.
#ifndef ESP_GBT_BACKEND_H
#define ESP_GBT_BACKEND_H

#include "gbt/loss/cox.h"
#include "gbt/loss/lambdarank.h"
#include "gbt/metric/metric.h"
#include "gbt/tree/grow.h"

ESP_BEGIN_C

// The rows on which each round is measured: a separate table in the layout of the training rows, or
// those rows themselves under other weights.
typedef struct {
  bool separate;
  gbt_codes data;
  gbt_outcome outcome;
  const gbt_metric *metrics;
  int32_t metric_count; // 0 if nothing is watched
} gbt_watch;

// The caller's functions, which the driver runs on the host.
typedef struct {
  const void *data;
  // Writes the loss's gradients and then its hessians, unweighted.
  bool (*derive)(esp_context *context, const void *data, const double *links, double *values);
  double (*measure)(esp_context *context, const void *data, int32_t metric, const double *links);
  // Is told each metric of each new round. May be NULL.
  bool (*report)(esp_context *context, const void *data, const double *values, int64_t count);
} gbt_user;

typedef struct gbt_cluster gbt_cluster;

// A fit, in the host's memory.
typedef struct {
  gbt_params params;
  gbt_constraints constraints;
  gbt_objective objective;
  gbt_layout layout;
  gbt_codes data;
  gbt_outcome outcome;
  const double *base_scores; // for each output
  gbt_watch watch;
  gbt_user user;
  gbt_cluster *cluster;        // if set, its workers hold the rows
  int32_t first_round, rounds; // how many an earlier fit has grown, and how many to add

  // What gbt_prepare_loss() finds for some losses:
  gbt_cox cox;
  gbt_queries queries;
  int32_t weight_unit;
  double most_refitted_step; // 0 for no limit
} gbt_task;

// Whether the loss leaves it to the engine to zero the gradients of some rows without weight.
static inline bool gbt_skips_rows(const gbt_task *task) {
  const int64_t listed = task->cox.count + task->queries.places;
  return listed > 0 && listed < task->outcome.rows;
}

// Whole rounds of trees. The roots come in order of round and output; other nodes in no fixed
// order.
typedef struct {
  const gbt_node *nodes;
  gbt_trees trees;
  int32_t node_count;
  uint32_t faults;
  const esp_sum *metric_sums; // for each round that the engine measured, and each metric
} gbt_grown;

typedef struct gbt_engine gbt_engine;
struct gbt_engine {
  // Computes the loss's gradients at the current scores.
  bool (*derive)(gbt_engine *engine);
  // Takes them from the host's memory instead.
  bool (*take)(gbt_engine *engine, const gbt_gradient *gradients);
  // Samples rows, and grows a tree for each output.
  bool (*grow)(gbt_engine *engine);
  // Gives their leaves the values with the least loss. Only for a loss that gbt_refits().
  bool (*refit)(gbt_engine *engine);
  // Adds those trees to the scores, and to those of separate watched rows, which ends the round.
  bool (*advance)(gbt_engine *engine);
  // Sums the terms of the metrics, which are all pointwise. NULL if the host does that as well.
  bool (*measure)(gbt_engine *engine);
  // The training rows' scores or the separate ones, in the host's memory until the next call.
  const double *(*scores)(gbt_engine *engine, bool separate);
  // Hands over the trees of the rounds since the last call. They last until the next round starts.
  bool (*collect)(gbt_engine *engine, gbt_grown *grown);
  int32_t most_rounds_held;
};

// The engines belong to the context. NULL on failure.
gbt_engine *gbt_cpu_engine(esp_context *context, const gbt_task *task);
gbt_engine *gbt_cuda_engine(esp_context *context, const gbt_task *task);

// The sizes that an engine needs to plan its memory.
typedef struct {
  int64_t tree_leaves;    // the most that a tree can have
  int32_t batch;          // expansions in a step
  int32_t trees;          // grown together
  int32_t slots;          // histograms in the pool
  int32_t kept_slots;     // how many of them open nodes may hold
  bool counts_rows;       // whether histograms count rows
  bool one_batch_a_depth; // whether a whole level of every tree fits in one batch
} gbt_capacity;

// `extra_slot_bytes` is what the engine needs for each slot besides the histogram.
gbt_capacity gbt_plan_capacity(const gbt_task *task, int64_t extra_slot_bytes);

ESP_END_C

#endif
