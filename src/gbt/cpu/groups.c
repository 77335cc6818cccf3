#include "gbt/cpu/state.h"

enum { ROWS_PER_TASK = 1024, PIECES_PER_THREAD = 6 };

static void add_group(gbt_cpu *cpu, int32_t first, int32_t count) {
  const gbt_layout *layout = &cpu->task->layout;
  const int32_t *features = layout->order + first;
  const gbt_feature *head = &layout->features[features[0]];
  const gbt_feature *tail = &layout->features[features[count - 1]];
  gbt_group group = {features,        count,
                     head->first_bin, tail->first_bin + tail->bins - head->first_bin,
                     head->width,     NULL};
  // The gather reads a whole GBT_GROUP_WIDTH from the last row too.
  if (group.width == 1) {
    group.codes = ESP_NEW(cpu->context, uint8_t, cpu->task->data.rows * count + GBT_GROUP_WIDTH);
  }
  if (group.width > 0) cpu->piece_bins = (int32_t)esp_max(cpu->piece_bins, group.bins);
  cpu->groups[cpu->group_count++] = group;
}

// Every sparse group reads all of a node's rows, so there are only enough to occupy the threads.
static void add_sparse_groups(gbt_cpu *cpu) {
  const gbt_layout *layout = &cpu->task->layout;
  int32_t first = layout->narrow + layout->wide;
  if (layout->sparse == 0) return;
  const int32_t first_bin = layout->features[layout->order[first]].first_bin;
  const int64_t share = esp_ceil_div(layout->bins - first_bin, cpu->context->threads);
  for (int32_t next = first, bins = 0; next < layout->count;) {
    bins += layout->features[layout->order[next++]].bins;
    if (bins >= share || next == layout->count) {
      add_group(cpu, first, next - first);
      first = next;
      bins = 0;
    }
  }
}

static void transpose(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const gbt_cpu *cpu = data;
  const gbt_binned *binned = &cpu->task->data;
  const int64_t begin = task * ROWS_PER_TASK, end = esp_min(begin + ROWS_PER_TASK, binned->rows);
  for (int32_t g = 0; g < cpu->group_count && cpu->groups[g].width == 1; g++) {
    const gbt_group group = cpu->groups[g];
    for (int32_t k = 0; k < group.count; k++) {
      const uint8_t *column =
          binned->dense + binned->features[group.features[k]].column * binned->stride;
      for (int64_t row = begin; row < end; row++) group.codes[row * group.count + k] = column[row];
    }
  }
}

bool gbt_cpu_make_groups(gbt_cpu *cpu) {
  esp_context *context = cpu->context;
  const gbt_layout *layout = &cpu->task->layout;
  const int64_t narrow_groups = esp_ceil_div(layout->narrow, GBT_GROUP_WIDTH);
  cpu->groups = ESP_NEW(context, gbt_group, narrow_groups + layout->wide + context->threads);
  if (!cpu->groups) return false;
  for (int32_t first = 0; first < layout->narrow; first += GBT_GROUP_WIDTH) {
    add_group(cpu, first, (int32_t)esp_min(GBT_GROUP_WIDTH, layout->narrow - first));
  }
  for (int32_t k = 0; k < layout->wide; k++) add_group(cpu, layout->narrow + k, 1);
  add_sparse_groups(cpu);
  cpu->most_pieces = context->threads > 1 ? PIECES_PER_THREAD * context->threads : 0;
  return esp_parallel_polled(context, esp_ceil_div(cpu->task->data.rows, ROWS_PER_TASK),
                             (double)ROWS_PER_TASK * layout->narrow, transpose, cpu);
}
