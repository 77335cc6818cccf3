// Between scores and responses. A row's score is the base score, plus its offset, plus one leaf of
// each tree. Its response is the inverse link of that: a mean, a probability or a time.
#ifndef ESP_GBT_LOSS_LINK_H
#define ESP_GBT_LOSS_LINK_H

#include "gbt/loss/loss.h"

ESP_BEGIN_C

// Stands in for a probability or a mean of zero, whose score would be infinite.
#define GBT_LEAST_PROBABILITY 1e-16

ESP_INLINE double gbt_sigmoid(double score) {
  return 1.0 / (1.0 + esp_exp(-score));
}

// The inverse link, for a row with one score.
ESP_INLINE double gbt_response(const gbt_objective *objective, double score) {
  if (objective->link == GBT_LOG) return esp_exp(score + objective->response_shift);
  return objective->link == GBT_LOGIT ? gbt_sigmoid(score) : score;
}

// The scores before the first tree: the base scores, plus any offsets.
void gbt_start_scores(const double *base_scores, int32_t width, const gbt_outcome *outcome,
                      double *scores);

// Turns one row of responses into scores, in place.
void gbt_to_scores(const gbt_objective *objective, double *values);

// Turns the scores of `rows` rows into responses, in place.
void gbt_to_responses(esp_context *context, const gbt_objective *objective, int64_t rows,
                      double *scores);

ESP_END_C

#endif
