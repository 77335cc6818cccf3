// A booster's rows, as base scores and refitted leaves need them: as exact sums. The rows may be in
// this process, or on the workers of a cluster.
#ifndef ESP_GBT_ROWS_H
#define ESP_GBT_ROWS_H

#include "gbt/booster.h"
#include "gbt/tree/refit.h"

ESP_BEGIN_C

// What is summed, at scores that are the given constants plus the offsets.
typedef enum {
  GBT_SUM_OUTCOMES,      // for each score, its outcome; then the weight; then the first offset
  GBT_SUM_GRADIENTS,     // g and h, of a loss with one score
  GBT_SUM_PROBABILITIES, // of each class
  GBT_SUM_EXPONENTS      // of the first score's residuals that are not zero; then their weight
} gbt_terms;

typedef struct gbt_rows gbt_rows;
struct gbt_rows {
  esp_context *context;
  const gbt_table *table;
  const gbt_booster *booster;

  // Writes `count` weighted sums over all rows.
  bool (*sum)(gbt_rows *rows, gbt_terms terms, const double *constants, int32_t count,
              esp_sum *sums);

  // Starts a refit: finds each row's leaf and its residual from `scores`, which may be NULL for
  // zeros. Without a `round`, all rows of an output are in one leaf.
  bool (*find_residuals)(gbt_rows *rows, const gbt_model *round, const double *scores,
                         gbt_refit *refit);

  // Fills the refit's totals for one pass.
  bool (*count_residuals)(gbt_rows *rows, const gbt_refit *refit, int32_t pass);
};

// The rows of a table in this process. NULL on failure.
gbt_rows *gbt_host_rows(esp_context *context, const gbt_table *table, const gbt_booster *booster);

ESP_END_C

#endif
