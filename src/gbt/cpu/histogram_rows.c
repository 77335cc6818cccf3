// Adding rows to a group's bins. A block of rows is gathered once; then passes over it fill
// PASS_WIDTH features each, whose bins fit the first-level cache together. The passes also prefetch
// the next block, so that waiting for memory overlaps with adding.
#include "gbt/cpu/state.h"

enum { PASS_WIDTH = 4, PREFETCH_DISTANCE = 24, ROWS_PER_BURST = 16 };

ESP_INLINE void add_to_bin(gbt_histogram histogram, bool counted, size_t bin,
                           const gbt_pair *pair) {
  *(gbt_packed_pair *)&histogram.sums[bin] += *(const gbt_packed_pair *)pair;
  if (counted) histogram.counts[bin]++;
}

// A feature's place in a gathered row, and its bins.
typedef struct {
  size_t offset;
  gbt_histogram histogram;
} target;

// Features that can share a pass: their codes have one width, and all or none count rows.
typedef struct {
  target targets[GBT_GROUP_BYTES];
  int32_t count;
} target_list;

enum { PLAIN, COUNTED, WIDE, TARGET_KINDS };

// The rows of the next block that are still to be prefetched.
typedef struct {
  const int32_t *next, *end;
  int32_t per_burst;
} lookahead;

ESP_INLINE void prefetch_row(const gbt_histogram_task *sum, int64_t row) {
  const int64_t bytes = sum->group->row_bytes;
  __builtin_prefetch(sum->group->codes + row * bytes, 0, 2);
  __builtin_prefetch(sum->pairs + row, 0, 2);
}

ESP_INLINE void gather(const gbt_histogram_task *sum, const int32_t *rows, int32_t count,
                       bool prefetched, gbt_scratch *scratch) {
  const uint8_t *codes = sum->group->codes;
  const gbt_pair *pairs = sum->pairs;
  const int64_t bytes = sum->group->row_bytes;
  for (int32_t i = 0; !prefetched && i < esp_min(count, PREFETCH_DISTANCE); i++) {
    prefetch_row(sum, rows[i]);
  }
  for (int64_t i = 0; i < count; i++) {
    if (!prefetched && i + PREFETCH_DISTANCE < count)
      prefetch_row(sum, rows[i + PREFETCH_DISTANCE]);
    const int64_t row = rows[i];
    scratch->gathered_pairs[i] = pairs[row];
    memcpy(scratch->gathered_codes + i * GBT_GROUP_BYTES, codes + row * bytes, GBT_GROUP_BYTES);
  }
}

ESP_INLINE void add_pass(const gbt_histogram_task *sum, const gbt_scratch *scratch, int32_t rows,
                         const target *targets, int32_t features, int32_t width, bool counted,
                         lookahead *ahead) {
  target own[PASS_WIDTH];
  memcpy(own, targets, (size_t)features * sizeof *own);
  const uint8_t *codes = scratch->gathered_codes;
  const gbt_pair *pair = scratch->gathered_pairs, *const end = pair + rows;
  while (pair < end) {
    for (int32_t k = 0; k < ahead->per_burst && ahead->next < ahead->end; k++) {
      prefetch_row(sum, *ahead->next++);
    }
    const gbt_pair *const pause =
        ahead->next < ahead->end && end - pair > ROWS_PER_BURST ? pair + ROWS_PER_BURST : end;
    for (; pair < pause; pair++, codes += GBT_GROUP_BYTES) {
      const gbt_pair term = *pair;
#pragma GCC unroll 4
      for (int32_t k = 0; k < features; k++) {
        add_to_bin(own[k].histogram, counted, gbt_dense_code(codes + own[k].offset, width, 0),
                   &term);
      }
    }
  }
}

ESP_INLINE void add_passes(const gbt_histogram_task *sum, const gbt_scratch *scratch, int32_t rows,
                           const target_list *list, int32_t width, bool counted, lookahead *ahead) {
  const target *next = list->targets, *const end = next + list->count;
  for (; end - next >= PASS_WIDTH; next += PASS_WIDTH) {
    add_pass(sum, scratch, rows, next, PASS_WIDTH, width, counted, ahead);
  }
  for (; end - next >= 2; next += 2) add_pass(sum, scratch, rows, next, 2, width, counted, ahead);
  if (next < end) add_pass(sum, scratch, rows, next, 1, width, counted, ahead);
}

// Returns how many passes a block takes.
static int32_t list_targets(const gbt_growth *growth, const gbt_histogram_task *sum,
                            target_list *lists) {
  const gbt_group *group = sum->group;
  for (int32_t kind = 0; kind < TARGET_KINDS; kind++) lists[kind].count = 0;
  for (int32_t k = 0; k < group->count; k++) {
    if (!gbt_tree_uses(growth, sum->output, group->features[k])) continue;
    const gbt_feature *feature = &growth->features[group->features[k]];
    target_list *list =
        &lists[feature->width > 1 ? WIDE : gbt_counts_rows(&growth->params, feature)];
    list->targets[list->count++] = (target){
        group->offsets[k], gbt_histogram_at(sum->histogram, feature->first_bin - group->first_bin)};
  }
  int32_t passes = 0;
  for (int32_t kind = 0; kind < TARGET_KINDS; kind++) {
    passes += (int32_t)esp_ceil_div(lists[kind].count, PASS_WIDTH);
  }
  return passes;
}

ESP_INLINE void add_dense(const gbt_growth *growth, const gbt_histogram_task *task,
                          gbt_scratch *scratch) {
  const gbt_histogram_task sum = *task;
  target_list lists[TARGET_KINDS];
  const int32_t passes = list_targets(growth, task, lists);
  const int32_t *rows = sum.rows, *const end = rows + sum.count;
  while (passes > 0 && rows < end) {
    const int32_t block = (int32_t)esp_min(GBT_GATHER_ROWS, end - rows);
    gather(&sum, rows, block, rows > sum.rows, scratch);
    rows += block;
    lookahead ahead = {rows, rows + esp_min(GBT_GATHER_ROWS, end - rows),
                       (int32_t)esp_ceil_div(ROWS_PER_BURST, passes)};
    add_passes(&sum, scratch, block, &lists[PLAIN], 1, false, &ahead);
    add_passes(&sum, scratch, block, &lists[COUNTED], 1, true, &ahead);
    if (sum.histogram.counts) {
      add_passes(&sum, scratch, block, &lists[WIDE], 2, true, &ahead);
    } else {
      add_passes(&sum, scratch, block, &lists[WIDE], 2, false, &ahead);
    }
  }
}
ESP_VECTORISE(add_dense,
              (const gbt_growth *growth, const gbt_histogram_task *task, gbt_scratch *scratch),
              (growth, task, scratch));

// A feature with so many bins that it is a group by itself.
static void add_column(const gbt_growth *growth, const gbt_histogram_task *sum) {
  const gbt_group *group = sum->group;
  if (!gbt_tree_uses(growth, sum->output, group->features[0])) return;
  for (int64_t i = 0; i < sum->count; i++) {
    prefetch_row(sum, sum->rows[esp_min(i + PREFETCH_DISTANCE, sum->count - 1)]);
    const int32_t row = sum->rows[i];
    add_to_bin(sum->histogram, sum->histogram.counts,
               gbt_dense_code(group->codes, group->row_bytes, row), sum->pairs + row);
  }
}

// Each step from a row's number to its bins waits for memory, so each is begun some rows earlier.
ESP_INLINE void prefetch_sparse(const gbt_codes *data, const gbt_histogram_task *sum, int64_t i) {
  const int64_t last = sum->count - 1;
  const int32_t far = sum->rows[esp_min(i + 12, last)], nearer = sum->rows[esp_min(i + 6, last)];
  __builtin_prefetch(data->row_starts + far);
  __builtin_prefetch(sum->pairs + far);
  __builtin_prefetch(data->entries + data->row_starts[nearer]);
  __builtin_prefetch(data->entries + data->row_starts[nearer + 1]);
  const int32_t next = sum->rows[esp_min(i + 2, last)];
  for (int32_t at = data->row_starts[next]; at < data->row_starts[next + 1]; at++) {
    const uint32_t bin = (uint32_t)(data->entries[at] - sum->group->first_bin);
    __builtin_prefetch(sum->histogram.sums + (bin < (uint32_t)sum->group->bins ? bin : 0), 1);
  }
}

// Leaves each feature's zero bin empty; the search finds it by subtraction.
static void add_sparse(const gbt_codes *data, const gbt_histogram_task *sum) {
  const gbt_histogram histogram = sum->histogram;
  const int32_t first_bin = sum->group->first_bin, bins = sum->group->bins;
  for (int32_t i = 0; i < sum->count; i++) {
    prefetch_sparse(data, sum, i);
    const int32_t row = sum->rows[i];
    for (int32_t at = data->row_starts[row]; at < data->row_starts[row + 1]; at++) {
      const uint32_t bin = (uint32_t)(data->entries[at] - first_bin);
      if (bin < (uint32_t)bins) add_to_bin(histogram, histogram.counts, bin, sum->pairs + row);
    }
  }
}

void gbt_cpu_add_rows(const gbt_cpu *cpu, const gbt_histogram_task *sum, gbt_scratch *scratch) {
  if (sum->group->row_bytes == 0) {
    add_sparse(&cpu->table->codes, sum);
  } else if (sum->group->bins > GBT_GROUP_BINS) {
    add_column(&cpu->grower.growth, sum);
  } else {
    add_dense_on[cpu->context->simd](&cpu->grower.growth, sum, scratch);
  }
}
