// The causal order of DirectLiNGAM (Shimizu et al., 2011).
#ifndef ESP_LINGAM_ORDER_ORDER_H
#define ESP_LINGAM_ORDER_ORDER_H

#include "lingam/data/batch.h"

// R's arguments follow these orders.
typedef enum { LINGAM_PWLING, LINGAM_KERNEL } lingam_measure;
typedef enum { LINGAM_ADAPTIVE_LASSO, LINGAM_OLS, LINGAM_NO_EDGES } lingam_edge_method;

typedef struct {
  // NULL, or [j][i]: 1 if j has a path to i, 0 if it has none, negative if that is unknown.
  const int32_t *prior;
  bool soft_prior;
  lingam_measure measure;
  lingam_edge_method edges;
} lingam_method;

// The part of a job's progress bar that some work covers.
typedef struct {
  double from, to;
} lingam_progress;

// Writes orders[problem][position] for a batch in which each problem has `groups` tables, skipping
// those with a flaw. This consumes the working columns. `scores` is NULL or, to check the search,
// [step][variable] of the first problem, whose candidates are then all scored in full.
bool lingam_order(lingam_batch *batch, int32_t groups, const lingam_method *method,
                  lingam_progress progress, int32_t *orders, double *scores);

// Whether none of a problem's tables has a flaw.
bool lingam_problem_valid(const lingam_batch *batch, int32_t groups, int64_t problem);

#endif
