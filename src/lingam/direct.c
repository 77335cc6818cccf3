#include "lingam/direct.h"

#include "lingam/edges/edges.h"
#include "lingam/order/order.h"

static lingam_table *group_tables(esp_context *context, const lingam_data *data, int64_t problems) {
  lingam_table *tables = ESP_NEW(context, lingam_table, problems * data->groups);
  for (int64_t k = 0; k < problems * data->groups && tables; k++) {
    const int64_t group = k % data->groups;
    tables[k].first_row = group ? tables[k - 1].first_row + tables[k - 1].rows : 0;
    tables[k].rows = data->group_rows[group];
  }
  return tables;
}

static bool finish(lingam_batch *batch, int32_t groups, const lingam_method *method,
                   lingam_fits fits) {
  lingam_batch_drop_rows(batch);
  memcpy(fits.statuses, batch->statuses,
         (size_t)batch->backend.table_count * sizeof *fits.statuses);
  return method->edges == LINGAM_NO_EDGES ||
         lingam_edges(batch, groups, method, fits.orders, fits.coefficients, fits.intercepts);
}

bool lingam_direct_fit(esp_context *context, const lingam_data *data, const lingam_method *method,
                       bool ordered, lingam_fits fit, double *scores) {
  lingam_table *tables = group_tables(context, data, 1);
  lingam_batch batch;
  return lingam_batch_open(context, &batch, &data->source, tables, data->groups) &&
         (ordered || lingam_order(&batch, data->groups, method, (lingam_progress){0, 1}, fit.orders,
                                  scores)) &&
         finish(&batch, data->groups, method, fit);
}

bool lingam_direct_bootstrap(esp_context *context, const lingam_data *data,
                             const lingam_method *method, lingam_replicates wanted,
                             lingam_fits fits) {
  const int32_t p = data->source.variables, groups = data->groups, times = wanted.times;
  const int64_t size = lingam_batch_size(context, data->source.rows, p, groups);
  for (int64_t first = 0; first < times; first += size) {
    const esp_resource *mark = esp_mark(context);
    const int64_t count = esp_min(size, times - first);
    lingam_table *tables = group_tables(context, data, count);
    for (int64_t k = 0; k < count * groups && tables; k++) {
      tables[k].resampled = true;
      tables[k].key = lingam_replicate_key(wanted.seed, wanted.skipped + first + k / groups,
                                           (int32_t)(k % groups));
    }
    const lingam_fits part = lingam_fits_from(fits, first, first * groups, p, 0);
    const lingam_progress progress = {(double)first / times, (double)(first + count) / times};
    lingam_batch batch;
    if (!lingam_batch_open(context, &batch, &data->source, tables, (int32_t)(count * groups)) ||
        !lingam_order(&batch, groups, method, progress, part.orders, NULL) ||
        !finish(&batch, groups, method, part)) {
      return false;
    }
    esp_release_to(context, mark);
  }
  return true;
}
