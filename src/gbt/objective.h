// The losses: their derivatives on the link scale, starting values and inverse links.
#ifndef ESP_GBT_OBJECTIVE_H
#define ESP_GBT_OBJECTIVE_H

#include "base/context.h"
#include "base/math.h"

ESP_BEGIN_C

typedef enum { GBT_SQUARED, GBT_LOGISTIC, GBT_SOFTMAX, GBT_LOSSES } gbt_loss;

typedef struct {
  gbt_loss loss;
  int32_t outputs; // trees in a round
} gbt_objective;

// Classes are numbered from 0. `weights` may be NULL, and so may `offsets`, which lie like scores.
typedef struct {
  int64_t rows;
  const double *y, *weights, *offsets;
} gbt_outcome;

// Arrays of scores and derivatives hold all rows of the first output, then of the next.
typedef struct __attribute__((aligned(16))) {
  double g, h;
} gbt_derivative;

// Keeps Newton steps finite where a probability has reached 0 or 1.
#define GBT_LEAST_PROBABILITY 1e-16

ESP_SHARED double gbt_weight(const gbt_outcome *outcome, int64_t row) {
  return outcome->weights ? outcome->weights[row] : 1.0;
}

ESP_SHARED gbt_derivative gbt_weighted(double g, double h, double weight) {
  const gbt_derivative derivative = {weight > 0 ? g * weight : 0, weight > 0 ? h * weight : 0};
  return derivative;
}

ESP_SHARED double gbt_sigmoid(double link) {
  return 1.0 / (1.0 + esp_exp(-link));
}

// The inverse link of a loss with one output.
ESP_SHARED double gbt_response(const gbt_objective *objective, double link) {
  return objective->loss == GBT_LOGISTIC ? gbt_sigmoid(link) : link;
}

ESP_SHARED double gbt_class_curvature(double probability) {
  const double variance = probability * (1.0 - probability);
  return variance < GBT_LEAST_PROBABILITY ? GBT_LEAST_PROBABILITY : variance;
}

// For the losses in which an output depends on its own score alone.
ESP_SHARED gbt_derivative gbt_pointwise(gbt_loss loss, double link, double y, double weight) {
  if (loss == GBT_LOGISTIC) {
    const double probability = gbt_sigmoid(link);
    return gbt_weighted(probability - y, gbt_class_curvature(probability), weight);
  }
  return gbt_weighted(link - y, 1.0, weight);
}

// `share` is exp(link - the row's largest link), and `total` its sum over the classes in order.
// Twice the diagonal of the Hessian bounds the whole, which lets all classes step at once.
ESP_SHARED gbt_derivative gbt_softmax(double share, double total, bool observed, double weight) {
  const double probability = share / total;
  return gbt_weighted(probability - (observed ? 1.0 : 0.0), 2.0 * gbt_class_curvature(probability),
                      weight);
}

// The scores before the first tree: each output's constant, plus any offsets.
void gbt_start_scores(const double *constants, int32_t outputs, const gbt_outcome *outcome,
                      double *scores);

// Turns one row of responses into links, in place.
void gbt_to_link(gbt_objective objective, double *values);

// Turns the links of `rows` rows into responses, in place.
void gbt_to_response(const esp_context *context, gbt_objective objective, int64_t rows,
                     double *scores);

ESP_END_C

#endif
