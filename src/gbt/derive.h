// Learning derived columns (data/derived.h) from a booster's training rows.
//
// The "mean of the outcome" at a level is the Newton step of its rows from the base score, less
// that of all rows, and shrunk towards zero. For squared error that is the usual smoothed target
// mean (Micci-Barreca, 2001). In this form it serves every loss, with weights and offsets.
//
// A training row must not see its own outcome, or the trees would learn to read it back. So the
// rows are dealt into inner folds, and each gets the mean of the other folds' rows. Rows that are
// held out, and new rows, get the mean of all.
//
// Each column is learnt by one thread, which adds its rows in order.
#ifndef ESP_GBT_DERIVE_H
#define ESP_GBT_DERIVE_H

#include "gbt/data/derived.h"
#include "gbt/loss/loss.h"

enum { GBT_MOST_INNER_FOLDS = 16 };

typedef struct {
  const gbt_table *table;
  const gbt_objective *objective;
  const gbt_outcome *outcome; // with the training weights
  const double *base_scores;
  const int32_t *inner_folds; // for each row, from 1 to GBT_MOST_INNER_FOLDS
} gbt_derive_task;

// A column to learn. The operands of one that is looked up are whole numbers with a sum below 2^32.
typedef struct {
  gbt_derived column; // gets its keys and values, or for "within" its second operands
  int32_t output;     // whose gradients a mean takes
  double *row_values; // gets the value with which each row is trained or evaluated
} gbt_learnt;

bool gbt_learn_derived(esp_context *context, const gbt_derive_task *task, gbt_learnt *learnt,
                       int32_t count);

#endif
