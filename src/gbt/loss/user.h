// A loss that is written in R. The function is given every row's scores, so the loss is joint.
#ifdef GBT_LOSS
GBT_LOSS(user, JOINT, .outcome = GBT_ANY_OUTCOME, .link = GBT_UNKNOWN_LINK,
         .score_width = GBT_PER_OUTPUT, .trees_per_round = GBT_PER_OUTPUT, .metrics = "rmse mae",
         .export_name = "reg:squarederror", .gradients = gbt_user_gradients)
#elif !defined(ESP_GBT_LOSS_USER_H)
#define ESP_GBT_LOSS_USER_H

#include "gbt/loss/link.h"

// The fixed-point unit comes from the hessians, and so needs one that is not zero.
static inline void gbt_ensure_curvature(gbt_gradient *gradients, int64_t rows) {
  for (int64_t row = 0; row < rows; row++) {
    if (gradients[row].h > 0) return;
  }
  for (int64_t row = 0; row < rows; row++) {
    gradients[row].h = GBT_LEAST_PROBABILITY * fabs(gradients[row].g);
  }
}

// The callback returns all gradients and then all hessians, unweighted.
static inline bool gbt_user_gradients(esp_context *context, const gbt_objective *objective,
                                      const gbt_outcome *outcome, const void *prepared,
                                      const double *scores, gbt_gradient *gradients) {
  (void)prepared;
  const int64_t rows = outcome->rows, cells = rows * objective->trees_per_round;
  const esp_resource *mark = esp_mark(context);
  double *values = ESP_NEW(context, double, 2 * cells);
  if (!esp_call(context, objective->callback, scores, cells, values, 2 * cells)) return false;
  for (int64_t first = 0; first < cells; first += rows) {
    for (int64_t row = 0, i = first; row < rows; row++, i++) {
      gradients[i] =
          gbt_weighted(gbt_make_gradient(values[i], values[cells + i]), gbt_weight(outcome, row));
    }
    gbt_ensure_curvature(gradients + first, rows);
  }
  esp_release_to(context, mark);
  return true;
}

#endif
