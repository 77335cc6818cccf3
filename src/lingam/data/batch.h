// A batch of tables on a device, with what the host needs to know of each: the moments of its
// columns, their correlations, and whether it can be fitted at all.
#ifndef ESP_LINGAM_DATA_BATCH_H
#define ESP_LINGAM_DATA_BATCH_H

#include "lingam/backend/backend.h"
#include "lingam/data/status.h"

typedef struct {
  lingam_backend backend;
  int32_t variables;
  lingam_moments *moments; // [table][column]
  double *correlations;    // [table][column][column]
  lingam_status *statuses; // [table]
  const esp_resource *before_backend;
} lingam_batch;

// A batch with zeroed statistics and no working columns.
bool lingam_batch_new(esp_context *context, lingam_batch *batch, const lingam_source *source,
                      const lingam_table *tables, int32_t count);

// Copies the tables to the device, standardises them, and finds their moments and correlations.
bool lingam_batch_load(esp_context *context, lingam_batch *batch, const lingam_source *source,
                       lingam_table *tables, int32_t count);

// Sets each table's status from its moments and correlations.
bool lingam_batch_check(lingam_batch *batch);

// Loads a batch and checks it.
bool lingam_batch_open(esp_context *context, lingam_batch *batch, const lingam_source *source,
                       lingam_table *tables, int32_t count);

// Whether all `groups` tables of a problem can be fitted.
bool lingam_problem_valid(const lingam_batch *batch, int32_t groups, int64_t problem);

// Frees the working columns, and whatever was acquired after them. The statistics remain.
void lingam_batch_drop_rows(lingam_batch *batch);

// Standardises tables as they now stand, and writes their columns' moments and correlations.
bool lingam_correlate(lingam_backend *backend, int32_t first, int32_t count,
                      lingam_moments *moments, double *correlations);

// How many problems of this size to fit at once.
int32_t lingam_batch_size(const esp_context *context, int64_t rows, int64_t columns,
                          int64_t groups);

#endif
