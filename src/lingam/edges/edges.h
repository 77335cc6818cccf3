// The coefficients of a model whose order is known.
#ifndef ESP_LINGAM_EDGES_EDGES_H
#define ESP_LINGAM_EDGES_EDGES_H

#include "lingam/data/batch.h"
#include "lingam/fit.h"

// Regresses each variable on those before it in its problem's order and on every lagged column, in
// each table of the valid problems. Writes into zeroed coefficients[table][column][variable], and
// into intercepts[table][variable].
bool lingam_edges(const lingam_batch *batch, int32_t groups, const lingam_method *method,
                  const int32_t *orders, double *coefficients, double *intercepts);

// Estimates the coefficients that are not zero again, by least squares on this batch's statistics.
bool lingam_refit_edges(const lingam_batch *batch, const int32_t *orders, double *coefficients,
                        double *intercepts);

#endif
