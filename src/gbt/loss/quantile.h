// The pinball loss, (y - score) (alpha - [y < score]), with a score and a tree for each alpha. As
// for absolute error, the hessian is 1 and the leaves are refitted.
#ifdef GBT_LOSS
GBT_LOSS(quantile, ROW, .outcome = GBT_NUMBERS, .link = GBT_SORTED, .score_width = GBT_PER_OUTPUT,
         .trees_per_round = GBT_PER_OUTPUT, .has_kink = true, .refit = GBT_REFIT_QUANTILE,
         .parameter = "quantile_alpha", .metrics = "deviance rmse mae",
         .export_name = "reg:squarederror")
#elif !defined(ESP_GBT_LOSS_QUANTILE_H)
#define ESP_GBT_LOSS_QUANTILE_H

#include "gbt/loss/loss.h"

ESP_INLINE void gbt_quantile_gradients(const gbt_objective *objective, gbt_block block) {
  for (int32_t k = 0; k < objective->trees_per_round; k++) {
    const double alpha = gbt_parameter(objective, k), shift = objective->gradient_shift;
    ESP_SIMD_LOOP
    for (int32_t i = 0; i < block.count; i++) {
      const double error = (block.scores[k * block.stride + i] + shift) - block.y[i];
      const double g = error > 0 ? 1 - alpha : error < 0 ? -alpha : 0.0;
      gbt_set_gradient(block, k, i, gbt_make_gradient(g, 1));
    }
  }
}

// The mean over the quantiles. Prediction sorts the scores, so each takes the alpha of its rank.
ESP_INLINE double gbt_quantile_deviance(const gbt_objective *objective, gbt_row row) {
  const double y = *row.y;
  double total = 0;
  for (int32_t k = 0; k < objective->score_width; k++) {
    const double score = row.scores[k * row.stride];
    int32_t rank = 0;
    for (int32_t j = 0; j < objective->score_width; j++) {
      const double other = row.scores[j * row.stride];
      rank += j < k ? other <= score : other < score;
    }
    total += (y - score) * (gbt_parameter(objective, rank) - (y < score ? 1 : 0));
  }
  return total / objective->score_width;
}

#endif
