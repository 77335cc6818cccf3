// The log loss of several classes, -log p[y], where p[k] is proportional to exp(score[k]).
//
// The hessian is a matrix, and each tree sees only its diagonal, p (1 - p). Twice the diagonal
// bounds the matrix, so with that all classes can step at once without overshooting.
#ifdef GBT_LOSS
GBT_LOSS(softmax, ROW, .outcome = GBT_CLASSES, .link = GBT_SOFTMAX, .score_width = GBT_PER_OUTPUT,
         .trees_per_round = GBT_PER_OUTPUT, .start = GBT_START_AT_MEAN,
         .metrics = "logloss deviance", .export_name = "multi:softprob")
#elif !defined(ESP_GBT_LOSS_SOFTMAX_H)
#define ESP_GBT_LOSS_SOFTMAX_H

#include "gbt/loss/logistic.h"

// Subtracting a row's largest score keeps exp() in range. The gradients hold the exponentials until
// their total is known.
ESP_INLINE void gbt_softmax_gradients(const gbt_objective *objective, gbt_block block) {
  const int32_t classes = objective->score_width;
  double largest[GBT_BLOCK_ROWS], total[GBT_BLOCK_ROWS];
  for (int32_t i = 0; i < block.count; i++) largest[i] = block.scores[i], total[i] = 0;
  for (int32_t k = 1; k < classes; k++) {
    const double *scores = block.scores + k * block.stride;
    ESP_SIMD_LOOP
    for (int32_t i = 0; i < block.count; i++) {
      largest[i] = scores[i] > largest[i] ? scores[i] : largest[i];
    }
  }
  for (int32_t k = 0; k < classes; k++) {
    const double *scores = block.scores + k * block.stride;
    gbt_gradient *held = block.gradients + k * block.stride;
    ESP_SIMD_LOOP
    for (int32_t i = 0; i < block.count; i++) {
      held[i].g = held[i].h = esp_exp(scores[i] - largest[i]);
      total[i] += held[i].g;
    }
  }
  for (int32_t k = 0; k < classes; k++) {
    const gbt_gradient *held = block.gradients + k * block.stride;
    ESP_SIMD_LOOP
    for (int32_t i = 0; i < block.count; i++) {
      const double probability = held[i].g / total[i];
      const double g = probability - (block.y[i] == k ? 1.0 : 0.0);
      gbt_set_gradient(block, k, i, gbt_make_gradient(g, 2.0 * gbt_class_variance(probability)));
    }
  }
}

ESP_INLINE int32_t gbt_likeliest_class(gbt_row row, int32_t classes) {
  int32_t best = 0;
  for (int32_t k = 1; k < classes; k++) {
    best = row.scores[k * row.stride] > row.scores[best * row.stride] ? k : best;
  }
  return best;
}

ESP_INLINE double gbt_class_log_loss(gbt_row row, int32_t classes) {
  const double largest = row.scores[gbt_likeliest_class(row, classes) * row.stride];
  double total = 0;
  for (int32_t k = 0; k < classes; k++) total += esp_exp(row.scores[k * row.stride] - largest);
  return esp_log(total) + (largest - row.scores[(int32_t)*row.y * row.stride]);
}

ESP_INLINE double gbt_softmax_deviance(const gbt_objective *objective, gbt_row row) {
  return 2 * gbt_class_log_loss(row, objective->score_width);
}

#endif
