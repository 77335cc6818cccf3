// The losses: their gradients on the link scale, starting values and inverse links.
#ifndef ESP_GBT_LOSS_LOSS_H
#define ESP_GBT_LOSS_LOSS_H

#include "base/context.h"
#include "gbt/loss/aft.h"

ESP_BEGIN_C

typedef enum {
  GBT_SQUARED,
  GBT_ABSOLUTE,
  GBT_HUBER,
  GBT_QUANTILE,
  GBT_LOGISTIC,
  GBT_SOFTMAX,
  GBT_POISSON,
  GBT_GAMMA,
  GBT_TWEEDIE,
  GBT_COX,
  GBT_AFT,
  GBT_LAMBDARANK,
  GBT_USER_LOSS,
  GBT_LOSSES
} gbt_loss;

typedef struct {
  gbt_loss loss;
  int32_t outputs; // trees in a round
  // For each output: Huber's slope, the quantile's level, Tweedie's power or AFT's scale. Else
  // NULL.
  const double *shapes;
  gbt_aft_error aft_error;
  int32_t top_ranks; // of which LambdaRank's pairs have at least one
} gbt_objective;

// Classes are numbered from 0, and queries from 1. A censored `y` holds the lower bounds of the
// times, and then the upper. The other arrays may be NULL; `offsets` lie like scores.
typedef struct {
  int64_t rows;
  const double *y, *weights, *offsets;
  const int32_t *queries;
} gbt_outcome;

ESP_INLINE bool gbt_refits(gbt_loss loss) {
  return loss >= GBT_ABSOLUTE && loss <= GBT_QUANTILE;
}

ESP_INLINE bool gbt_has_log_link(gbt_loss loss) {
  return loss >= GBT_POISSON && loss <= GBT_AFT;
}

ESP_INLINE bool gbt_is_censored(gbt_loss loss) {
  return loss == GBT_COX || loss == GBT_AFT;
}

ESP_INLINE double gbt_shape(const gbt_objective *objective, int32_t output) {
  return objective->shapes ? objective->shapes[output] : 0;
}

// Arrays of scores and gradients hold all rows of the first output, then of the next.
typedef struct __attribute__((aligned(16))) {
  double g, h;
} gbt_gradient;

// Keeps Newton steps finite where a probability has reached 0 or 1.
#define GBT_LEAST_PROBABILITY 1e-16

ESP_INLINE double gbt_weight(const gbt_outcome *outcome, int64_t row) {
  return outcome->weights ? outcome->weights[row] : 1.0;
}

ESP_INLINE gbt_gradient gbt_weighted(double g, double h, double weight) {
  const gbt_gradient gradient = {weight > 0 ? g * weight : 0, weight > 0 ? h * weight : 0};
  return gradient;
}

ESP_INLINE double gbt_sigmoid(double link) {
  return 1.0 / (1.0 + esp_exp(-link));
}

// AFT's response is the median time, whose log lies this far from the link.
ESP_INLINE double gbt_median_shift(const gbt_objective *objective) {
  return objective->loss == GBT_AFT ? objective->shapes[0] * gbt_aft_median(objective->aft_error)
                                    : 0;
}

// The inverse link of a loss with one output.
ESP_INLINE double gbt_response(const gbt_objective *objective, double link) {
  if (gbt_has_log_link(objective->loss)) return esp_exp(link + gbt_median_shift(objective));
  return objective->loss == GBT_LOGISTIC ? gbt_sigmoid(link) : link;
}

ESP_INLINE double gbt_class_curvature(double probability) {
  const double variance = probability * (1.0 - probability);
  return variance < GBT_LEAST_PROBABILITY ? GBT_LEAST_PROBABILITY : variance;
}

// For the losses of one link and one number. Those that refit their leaves use the gradient only to
// shape the tree, by least squares, so their hessian is 1.
ESP_INLINE gbt_gradient gbt_pointwise(gbt_loss loss, double shape, double link, double y,
                                      double weight) {
  double g = link - y, h = 1;
  if (loss == GBT_LOGISTIC) {
    const double probability = gbt_sigmoid(link);
    g = probability - y;
    h = gbt_class_curvature(probability);
  } else if (loss == GBT_ABSOLUTE) {
    g = g > 0 ? 1.0 : g < 0 ? -1.0 : 0.0;
  } else if (loss == GBT_HUBER) {
    g = esp_clamp(g, -shape, shape);
  } else if (loss == GBT_QUANTILE) {
    g = g > 0 ? 1 - shape : g < 0 ? -shape : 0.0;
  } else if (loss == GBT_POISSON) {
    h = esp_exp(link);
    g = h - y;
  } else if (loss == GBT_GAMMA) {
    h = y * esp_exp(-link);
    g = 1 - h;
  } else if (loss == GBT_TWEEDIE) {
    const double observed = y * esp_exp((1 - shape) * link), expected = esp_exp((2 - shape) * link);
    g = expected - observed;
    h = (2 - shape) * expected + (shape - 1) * observed;
  }
  return gbt_weighted(g, h, weight);
}

ESP_INLINE gbt_gradient gbt_aft_derivative(const gbt_objective *objective,
                                           const gbt_outcome *outcome, int64_t row, double link) {
  const gbt_aft_terms terms = gbt_aft(objective->aft_error, objective->shapes[0], link,
                                      outcome->y[row], outcome->y[outcome->rows + row], false);
  return gbt_weighted(terms.g, terms.h, gbt_weight(outcome, row));
}

// `share` is exp(link - the row's largest link), and `total` its sum over the classes in order.
// Twice the diagonal of the Hessian bounds the whole, which lets all classes step at once.
ESP_INLINE gbt_gradient gbt_softmax(double share, double total, bool observed, double weight) {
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
void gbt_to_response(esp_context *context, gbt_objective objective, int64_t rows, double *scores);

ESP_END_C

#endif
