// Whether a table can be fitted, and if not, which column is at fault. A bad table does not fail
// the call, because a bootstrap must go on with its other replicates.
#ifndef ESP_LINGAM_DATA_STATUS_H
#define ESP_LINGAM_DATA_STATUS_H

#include "base/context.h"
#include "lingam/backend/table.h"

// R's messages follow this order.
enum { LINGAM_VALID, LINGAM_NOT_FINITE, LINGAM_CONSTANT, LINGAM_COLLINEAR };

typedef struct {
  int32_t kind, column;
} lingam_status;

// Finds the first column that is constant or not finite, in one pass on the host. A batch finds
// these too, but only after its Gram matrix, which takes p times as long.
bool lingam_check_source(esp_context *context, const lingam_source *source, lingam_status *status);

// Marks each valid table in which a column is a linear function of the others.
bool lingam_check_collinearity(esp_context *context, const double *correlations, int64_t tables,
                               int32_t p, lingam_status *statuses);

#endif
