// A series beside its L lagged copies is L + 1 times its size, so it is loaded in as many
// segments of rows, whose statistics are pooled in order. The segments depend only on the series'
// shape, and so not on the device.
#include "lingam/data/series.h"

enum { SHORTEST_SEGMENT = 4096 };

static int32_t matrix_count(const lingam_source *series) {
  return (int32_t)(series->count / series->rows / series->variables);
}

// `first` counts from row `lags`, the first that has all its lagged values.
static lingam_table *segment_tables(esp_context *context, const lingam_source *series,
                                    int64_t first, int64_t rows) {
  lingam_table *tables = ESP_NEW(context, lingam_table, matrix_count(series));
  for (int64_t k = 0; k < matrix_count(series) && tables; k++) {
    tables[k] = (lingam_table){.matrix = k * series->rows * series->variables,
                               .first_row = (int32_t)(series->lags + first),
                               .rows = (int32_t)rows};
  }
  return tables;
}

bool lingam_series_open(esp_context *context, lingam_batch *batch, const lingam_source *series) {
  lingam_table *tables = segment_tables(context, series, 0, series->rows - series->lags);
  return lingam_batch_open(context, batch, series, tables, matrix_count(series));
}

// A pooled variance is the sum of three squares, from the earlier rows, the later rows, and the gap
// between their means. These are their roots, over the pooled deviation.
typedef struct {
  double earlier, later, between;
} variance_parts;

// `share` is the later rows' share of all. A deviation that is NaN stays so.
static variance_parts pool_column(lingam_moments *pooled, lingam_moments later, double share) {
  const double gap = later.mean - pooled->mean;
  // Working in this unit keeps the squares in range.
  const double unit = pooled->deviation + later.deviation + fabs(gap);
  const variance_parts parts = {sqrt(1 - share) * (pooled->deviation / unit),
                                sqrt(share) * (later.deviation / unit),
                                sqrt(share * (1 - share)) * (gap / unit)};
  const double length = sqrt(parts.earlier * parts.earlier + parts.later * parts.later +
                             parts.between * parts.between);
  pooled->mean += share * gap;
  // As within a segment, values that differ only by rounding count as equal.
  if (unit <= DBL_EPSILON * fabs(pooled->mean)) {
    pooled->deviation = 0;
    return (variance_parts){0, 0, 0};
  }
  pooled->deviation = unit * length;
  return (variance_parts){parts.earlier / length, parts.later / length, parts.between / length};
}

static void pool(lingam_batch *pooled, const lingam_batch *later, double share,
                 variance_parts *parts_of) {
  const int64_t p = pooled->backend.columns, columns = pooled->backend.table_count * p;
  for (int64_t i = 0; i < columns; i++) {
    parts_of[i] = pool_column(&pooled->moments[i], later->moments[i], share);
  }
  for (int64_t i = 0; i < columns; i++) {
    const variance_parts own = parts_of[i], *others = parts_of + i - i % p;
    for (int64_t j = 0; j < p; j++) {
      double *rho = &pooled->correlations[i * p + j];
      *rho = *rho * (own.earlier * others[j].earlier) +
             later->correlations[i * p + j] * (own.later * others[j].later) +
             own.between * others[j].between;
    }
  }
}

bool lingam_series_statistics(esp_context *context, lingam_batch *batch,
                              const lingam_source *series) {
  const int32_t count = matrix_count(series), rows = series->rows - series->lags;
  const int64_t step = esp_max(SHORTEST_SEGMENT, esp_ceil_div(rows, series->lags + 1));
  const int64_t columns = (int64_t)count * lingam_columns(series);
  variance_parts *parts_of = ESP_NEW(context, variance_parts, columns);
  lingam_batch_new(context, batch, series, segment_tables(context, series, 0, rows), count);
  for (int64_t first = 0; first < rows && esp_poll(context, ESP_NO_PROGRESS); first += step) {
    const int64_t length = esp_min(step, rows - first);
    lingam_table *tables = segment_tables(context, series, first, length);
    lingam_batch segment;
    if (!lingam_batch_load(context, &segment, series, tables, count)) return false;
    if (first == 0) {
      memcpy(batch->moments, segment.moments, (size_t)columns * sizeof *batch->moments);
      memcpy(batch->correlations, segment.correlations,
             (size_t)(columns * batch->backend.columns) * sizeof *batch->correlations);
    } else {
      pool(batch, &segment, (double)length / (double)(first + length), parts_of);
    }
    esp_release_to(context, batch->before_backend);
  }
  return esp_ok(context) && lingam_batch_check(batch);
}

bool lingam_has_zero_means(const lingam_batch *batch, int64_t table, double negligible) {
  const int64_t p = batch->backend.columns;
  const lingam_moments *moments = batch->moments + table * p;
  int64_t j = 0;
  while (j < p && fabs(moments[j].mean) < negligible * moments[j].deviation) j++;
  return j == p;
}

bool lingam_uncentre(const lingam_batch *batch, double negligible, lingam_batch *about_zero) {
  esp_context *context = batch->backend.context;
  const int64_t p = batch->backend.columns, columns = batch->backend.table_count * p;
  *about_zero = *batch;
  about_zero->moments = ESP_NEW(context, lingam_moments, columns);
  about_zero->correlations = ESP_NEW(context, double, (columns * p));
  for (int64_t i = 0; i < columns && esp_ok(context); i++) {
    const lingam_moments *table = batch->moments + i - i % p;
    const bool zero = lingam_has_zero_means(batch, i / p, negligible);
    const double t_i = zero ? 0 : batch->moments[i].mean / batch->moments[i].deviation;
    about_zero->moments[i].deviation = batch->moments[i].deviation * sqrt(1 + t_i * t_i);
    for (int64_t j = 0; j < p; j++) {
      const double t_j = zero ? 0 : table[j].mean / table[j].deviation;
      about_zero->correlations[i * p + j] =
          (batch->correlations[i * p + j] + t_i * t_j) / sqrt((1 + t_i * t_i) * (1 + t_j * t_j));
    }
  }
  return esp_ok(context);
}

bool lingam_design_open(esp_context *context, const lingam_source *series, bool intercept,
                        lingam_batch *centred, lingam_batch *design) {
  if (!lingam_series_statistics(context, centred, series)) return false;
  *design = *centred;
  return intercept ||
         (lingam_uncentre(centred, 0, design) &&
          lingam_check_collinearity(context, design->correlations, design->backend.table_count,
                                    design->backend.columns, design->statuses));
}
