// What a loss is, to the rest of the package.
//
// Boosting needs little of a loss L(y, score): its first and second derivatives by the score, the
// gradient g and hessian h. Each loss has one file in this folder, with that arithmetic and a
// descriptor that answers every other question about it. list.h registers the files, and
// docs/architecture.md works through adding one.
#ifndef ESP_GBT_LOSS_LOSS_H
#define ESP_GBT_LOSS_LOSS_H

#include "base/context.h"
#include "base/math.h"

// The outcomes that a loss takes. R checks that they are so.
typedef enum {
  GBT_NUMBERS,
  GBT_NONNEGATIVE,
  GBT_POSITIVE,
  GBT_COUNTS,
  GBT_BINARY,  // from 0 to 1
  GBT_CLASSES, // numbered from 0
  GBT_RIGHT_CENSORED,
  GBT_CENSORED,
  GBT_RELEVANCE, // whole numbers from 0 to 31, in queries
  GBT_ANY_OUTCOME,
  GBT_OUTCOME_KINDS
} gbt_outcome_kind;

// How a row's scores give its response; see link.h.
typedef enum {
  GBT_IDENTITY,
  GBT_SORTED, // the scores in ascending order
  GBT_LOG,
  GBT_LOGIT,
  GBT_SOFTMAX,
  GBT_UNKNOWN_LINK, // the response is the score
  GBT_LINKS
} gbt_link;

// An output is a class, or one of several values of the loss's parameter.
typedef enum { GBT_ONE, GBT_PER_OUTPUT } gbt_width;

// How the score before the first tree is found; see base_score.c.
typedef enum {
  GBT_START_BY_NEWTON,
  GBT_START_AT_MEAN, // without offsets, the best response is the outcome's mean
  GBT_START_AT_ZERO  // adding a constant does not change the loss
} gbt_start_rule;

// What replaces a leaf's Newton step, from the residuals of its rows; see tree/refit.h.
typedef enum { GBT_NO_REFIT, GBT_REFIT_MEDIAN, GBT_REFIT_QUANTILE, GBT_REFIT_HUBER } gbt_refit_kind;

// The rows to train or evaluate on. A censored `y` holds the lower bounds of the times, and then
// the upper. Several outcomes lie as scores do, with NaN where one is missing. The other arrays may
// be NULL. `offsets` lie as scores do too, and queries count from 1.
typedef struct {
  int64_t rows;
  const double *y, *weights, *offsets;
  const int32_t *queries;
  // Under Cox's loss, both or neither: the time after which a row is at risk, which may be minus
  // infinity, and the number of its stratum, from 1. They stay on the host.
  const double *starts, *strata;
  const double *spreads; // the standard deviations of rows that are evaluated under the normal loss
} gbt_outcome;

// A row's gradient and hessian. An array of these, or of scores, holds all rows of the first
// output, then all of the next.
typedef struct __attribute__((aligned(16))) {
  double g, h;
} gbt_gradient;

typedef struct gbt_loss gbt_loss;

// A loss with the settings of one fit. Kernels take it by value, and read neither `loss` nor
// `callback`, which are on the host.
typedef struct {
  const gbt_loss *loss;
  int32_t id; // its place in list.h
  gbt_link link;
  int32_t score_width;      // scores in a row
  int32_t trees_per_round;  // tree k of a round is fitted to gradient k, and added to score k
  const double *parameters; // for each tree of a round; NULL if the loss has none
  int32_t outcomes;         // if several, each has a score, and they share a parameter
  int32_t option;
  double response_shift; // added to a score before the inverse link
  double gradient_shift; // added to a score before this round's gradient is taken
  esp_callback callback; // of a loss that is written in R
} gbt_objective;

ESP_INLINE gbt_objective gbt_with_one_score(gbt_objective objective) {
  objective.outcomes = objective.score_width = objective.trees_per_round = 1;
  return objective;
}

// The descriptor. A field that a loss leaves out is zero, and so takes the first value of its enum.
struct gbt_loss {
  const char *name;
  const char *label; // in "the ... loss", if not its name
  gbt_outcome_kind outcome;
  gbt_link link;
  gbt_width score_width, trees_per_round;
  gbt_start_rule start;
  gbt_refit_kind refit;
  const char *metrics;         // those that suit it, with spaces between; the first is the default
  const char *export_name;     // xgboost's objective with the same inverse link; NULL if none has
  double max_delta_step;       // the default, for a hessian that fades in a tail; 0 for no limit
  bool has_kink;               // where the score equals the outcome; see gbt_gradient_shift()
  bool takes_several_outcomes; // only of kind POINTWISE, and without a refit
  bool score_is_risk;          // whether a higher score means a shorter time
  bool tolerates_extra_rounds; // whether the default fit may train further past the best trial
  bool parameter_is_optional;  // whether a fit may lack it, as only metrics read it

  // Arguments of gbt_fit() that only this loss takes. A parameter is a number. An option is a whole
  // number, or one of `choices`, which end with NULL.
  const char *parameter, *option;
  const char *const *choices;
  double (*response_shift)(const gbt_objective *objective);

  // For a hessian whose size follows the outcome's unit: its value at the
  // score that predicts `y` exactly. The default penalties are scaled by it, or a Poisson rate of
  // 1e-5 would be drowned by a penalty of 1.
  double (*own_hessian)(double y, double parameter);

  // Only for a loss of kind JOINT, in which a row's gradient depends on other rows. Its rows cannot
  // be divided into shards. These run on the host, and are given what `prepare` returned.
  const void *(*prepare)(esp_context *context, const gbt_objective *objective,
                         const gbt_outcome *outcome);
  bool (*gradients)(esp_context *context, const gbt_objective *objective,
                    const gbt_outcome *outcome, const void *prepared, const double *scores,
                    gbt_gradient *gradients);
  double (*deviance)(esp_context *context, const gbt_outcome *outcome, const void *prepared,
                     const double *scores);
};

static inline bool gbt_is_joint(const gbt_loss *loss) {
  return loss->gradients != NULL;
}

static inline bool gbt_is_censored(const gbt_loss *loss) {
  return loss->outcome == GBT_RIGHT_CENSORED || loss->outcome == GBT_CENSORED;
}

ESP_INLINE double gbt_parameter(const gbt_objective *objective, int32_t output) {
  return objective->parameters ? objective->parameters[output] : 0;
}

static inline int32_t gbt_parameter_count(const gbt_objective *objective) {
  return objective->trees_per_round / objective->outcomes;
}

ESP_INLINE double gbt_weight(const gbt_outcome *outcome, int64_t row) {
  return outcome->weights ? outcome->weights[row] : 1.0;
}

// From 0.
static inline int32_t gbt_stratum(const gbt_outcome *outcome, int64_t row) {
  return outcome->strata ? (int32_t)outcome->strata[row] - 1 : 0;
}

ESP_INLINE gbt_gradient gbt_make_gradient(double g, double h) {
  const gbt_gradient gradient = {g, h};
  return gradient;
}

// A row of weight zero gives zeros, even if its own gradient has overflowed. A negative hessian
// would step uphill, and counts as zero. Masks, since a branch here keeps loops from vectorising.
ESP_INLINE gbt_gradient gbt_weighted(gbt_gradient gradient, double weight) {
  const uint64_t counts = -(uint64_t)(weight > 0), downhill = -(uint64_t) !(gradient.h < 0);
  return gbt_make_gradient(esp_from_bits(esp_bits(gradient.g * weight) & counts),
                           esp_from_bits(esp_bits(gradient.h * weight) & counts & downhill));
}

// False for NaN.
ESP_INLINE bool gbt_is_observed(double y) {
  return y >= -(double)INFINITY;
}

// Zeros where the outcome `y` is missing.
ESP_INLINE gbt_gradient gbt_if_observed(gbt_gradient gradient, double y) {
  const uint64_t observed = -(uint64_t)gbt_is_observed(y);
  return gbt_make_gradient(esp_from_bits(esp_bits(gradient.g) & observed),
                           esp_from_bits(esp_bits(gradient.h) & observed));
}

// One row. Its further scores, and the upper bound of a censored time, follow at `stride`.
typedef struct {
  const double *scores, *y;
  int64_t stride;
  const double *spread; // NULL unless the outcome has `spreads`
} gbt_row;

// Neighbouring rows, whose gradients are computed together: many on the CPU, so that loops over
// them vectorise, and one in each thread of the GPU.
#ifdef __CUDACC__
#define GBT_BLOCK_ROWS 1
#else
#define GBT_BLOCK_ROWS 512
#endif

typedef struct {
  const double *scores, *y, *weights;
  gbt_gradient *gradients;
  int64_t stride;
  int32_t count;
} gbt_block;

// Weights and stores a gradient. Field by field, since compilers do not vectorise a struct's copy.
ESP_INLINE void gbt_set_gradient(gbt_block block, int32_t output, int32_t i,
                                 gbt_gradient gradient) {
  const gbt_gradient weighted = gbt_weighted(gradient, block.weights[i]);
  block.gradients[output * block.stride + i].g = weighted.g;
  block.gradients[output * block.stride + i].h = weighted.h;
}

#endif
