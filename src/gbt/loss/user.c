#include "gbt/loss/user.h"

// The fixed-point unit comes from the hessians, and so needs one that is not zero.
static void ensure_curvature(gbt_gradient *gradients, int64_t rows) {
  for (int64_t row = 0; row < rows; row++) {
    if (gradients[row].h > 0) return;
  }
  for (int64_t row = 0; row < rows; row++) {
    gradients[row].h = GBT_LEAST_PROBABILITY * fabs(gradients[row].g);
  }
}

gbt_gradient *gbt_user_derivatives(esp_context *context, const gbt_task *task,
                                   const double *links) {
  const int64_t rows = task->outcome.rows, cells = rows * task->objective.outputs;
  gbt_gradient *gradients = ESP_NEW(context, gbt_gradient, cells);
  double *values = ESP_NEW(context, double, 2 * cells);
  if (!values || !task->user.derive(context, task->user.data, links, values)) return NULL;
  for (int64_t first = 0; first < cells; first += rows) {
    for (int64_t row = 0, i = first; row < rows; row++, i++) {
      gradients[i] = gbt_weighted(values[i], values[cells + i], gbt_weight(&task->outcome, row));
    }
    ensure_curvature(gradients + first, rows);
  }
  return gradients;
}
