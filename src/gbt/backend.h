// A backend keeps one table on its device for as long as its context lasts, and runs the steps of a
// round for the boosters that it has admitted. There are three: cpu/, cuda/ and cluster/.
//
// A backend may queue the work, and report a failure from a later call. collect() waits for all of
// it. The steps are this coarse so that a GPU can run many rounds without the host.
#ifndef ESP_GBT_BACKEND_H
#define ESP_GBT_BACKEND_H

#include "gbt/rows.h"

ESP_BEGIN_C

typedef struct gbt_steps gbt_steps;
typedef struct gbt_vector_steps gbt_vector_steps;
typedef bool gbt_round_step(gbt_backend *backend, gbt_booster *booster);

// Boosters that train together. Their tables may differ, but are on one device.
typedef struct gbt_set gbt_set;
struct gbt_set {
  esp_context *context;
  gbt_booster *boosters;
  int32_t count;

  // Set by a backend that runs them side by side. `advance` runs rounds for a moment, of boosters
  // that have some to go.
  bool (*advance)(gbt_set *set);
  void *workspace;
};

struct gbt_backend {
  esp_context *context;
  const gbt_table *table;
  bool queues; // whether it can queue several rounds, and more while the host reads their trees

  // The booster's rows, for finding its base scores. NULL on failure.
  gbt_rows *(*rows)(gbt_backend *backend, const gbt_booster *booster);

  // Gives each booster its scores and the memory to grow trees in. They take turns with most of
  // that memory, so one booster's rounds must be collected before another's begin.
  bool (*admit)(gbt_backend *backend, gbt_booster *boosters, int32_t count);

  // Admits the whole set to run side by side, if that is possible and quicker than taking turns.
  // Otherwise it does nothing. NULL where it never is.
  void (*admit_side_by_side)(gbt_set *set);

  // A round, in order:
  gbt_round_step *gradient; // of the loss, at the current scores
  gbt_round_step *grow;     // samples the rows, and fits the round's trees to their gradients
  gbt_round_step *refit;    // replaces the leaves' values; only for a loss that asks for it
  gbt_round_step *linear;   // fits a line in each leaf; only if the booster has lines
  gbt_round_step *update;   // adds the trees to the scores
  gbt_round_step *evaluate; // sums the metrics' terms; only if the booster's `backend_evaluates`

  // In place of update(), once the trees have been collected: adds those of any one draw, from
  // the host's memory.
  bool (*add_trees)(gbt_backend *backend, gbt_booster *booster, const gbt_model *round);

  // The trees of the rounds since the last call, and the sums from evaluate() for each round and
  // metric. They last until the next round starts, or if it `queues`, until the next call.
  bool (*collect)(gbt_backend *backend, gbt_booster *booster, gbt_grown *grown,
                  const esp_sum **metric_sums);

  // The scores of the rows that are evaluated, in the host's memory until the next call.
  const double *(*evaluated_scores)(gbt_backend *backend, const gbt_booster *booster);

  // The rest are NULL where the rows are on other machines. Their arrays are in the host's memory.
  // A finished model is added to scores of the table's rows, or weighed; see node_weights.h.
  bool (*predict)(gbt_backend *backend, const gbt_model *model, double *scores);
  bool (*weigh_leaves)(gbt_backend *backend, const gbt_model *model, const int64_t *weights,
                       int64_t *sums);
  const gbt_steps *steps;
  const gbt_vector_steps *vector_steps;
};

// The `rows` of a backend whose table is in this process.
static inline gbt_rows *gbt_local_rows(gbt_backend *backend, const gbt_booster *booster) {
  return gbt_host_rows(backend->context, backend->table, booster);
}

// Each belongs to the context, and is NULL on failure. The table must outlive it.
gbt_backend *gbt_cpu_backend(esp_context *context, const gbt_table *table, int32_t trees_per_round);
gbt_backend *gbt_cuda_backend(esp_context *context, const gbt_table *table);

ESP_END_C

#endif
