// A measure chooses the most exogenous of a step's candidates. Each measure is one file.
#ifndef ESP_LINGAM_ORDER_MEASURE_H
#define ESP_LINGAM_ORDER_MEASURE_H

#include "lingam/order/search.h"

typedef struct {
  // Returns the measure's state, which lasts through all steps, or NULL after a failure.
  void *(*open)(lingam_search *search);
  // Sets the winner of each problem that has active candidates. It may consume their list.
  bool (*choose)(void *state);
} lingam_measure_operations;

extern const lingam_measure_operations lingam_pwling_measure, lingam_kernel_measure;

#endif
