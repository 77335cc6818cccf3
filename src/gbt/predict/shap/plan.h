// Trees rewritten as lists of steps, which hold everything that does not depend on the row.
//
// A "pass" walks one tree at GBT_POINTS points of its quadrature rule. Each step of it yields
// "terms", and each cell of the result is the sum of its terms in the order of the plan. Passes are
// planned a batch at a time to bound the memory; the size of a batch does not affect that order.
#ifndef ESP_GBT_PREDICT_SHAP_PLAN_H
#define ESP_GBT_PREDICT_SHAP_PLAN_H

#include "gbt/predict/shap/task.h"

ESP_BEGIN_C

enum { GBT_POINTS = 4 };

// A split. A pass lists them in preorder. A side is 0 for left and 1 for right.
typedef struct {
  gbt_route route;
  double known[GBT_POINTS]; // the chance that the feature is known, if the row has not strayed
  double slope[GBT_POINTS]; // its gradient, times the point's weight
  double share[2];          // of the weight, on each side
  double value[2];          // of a child that is a leaf
  int32_t parent, slot;
  uint8_t depth, side;
  uint8_t earlier_depth, earlier_side; // the last split above on this feature; else its own depth
  uint8_t closes;                      // how many subtrees end here, counting its own
  uint8_t partners;                    // its terms for pairs, which follow its own term
  bool leaf[2];
} gbt_shap_step;

typedef struct {
  int32_t slot;
  int32_t branch; // for a pair, the last turn on the other feature: 2 * step + side
} gbt_shap_term;

// The gradient of the logarithm of the chance that a feature's splits let a row come this far.
typedef struct {
  double at[GBT_POINTS];
} gbt_shap_rate;

typedef struct {
  int32_t first_step, end_step, first_term;
  gbt_shap_rate strayed; // for a row whose own value leads elsewhere
} gbt_shap_pass;

typedef struct {
  gbt_shap_pass *passes;
  gbt_shap_step *steps;
  gbt_shap_term *terms;
  gbt_shap_rate *rates; // of each branch, for a row whose own value leads there; only with pairs
  int64_t *cells;       // of each slot. Slots number the cells that the batch adds to.
  int32_t pass_count, step_count, term_count, slot_count;
} gbt_shap_batch;

typedef struct gbt_shap_planner gbt_shap_planner;

typedef struct {
  gbt_shap_batch batch;
  gbt_shap_batch most; // only its counts, which no batch exceeds
  int32_t depth;       // the most splits on a path
  double *means;       // of each output's trees
  int64_t terms_planned, terms;
  gbt_shap_planner *planner;
} gbt_shap_plan;

// Checks the weights. A batch will have at most `batch_terms` terms, or else a single pass.
bool gbt_shap_plan_start(esp_context *context, const gbt_shap_task *task, int32_t batch_terms,
                         gbt_shap_plan *plan);

// Fills `batch` with the next passes. After the last it returns false, and starts over.
bool gbt_shap_plan_next(gbt_shap_plan *plan);

// Each device sums the terms into `result`. A pair's go to the cell with i < j, in full.
bool gbt_cpu_shap(esp_context *context, const gbt_shap_task *task, gbt_shap_plan *plan,
                  double *result);
bool gbt_cuda_shap(esp_context *context, const gbt_shap_task *task, gbt_shap_plan *plan,
                   double *result);

ESP_END_C

#endif
