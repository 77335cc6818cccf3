// Adding rows to the bins of a dense group. A block of rows is gathered once, and its codes become
// places in the histogram. Passes over the block then fill a few features each, whose bins stay in
// the first-level cache. They also prefetch the next block, so that waiting overlaps with adding.
//
// The time goes to one load and one store for each sum of each cell. Narrow pairs leave spare bits
// in which a large node can pack its sums into fewer or shorter words: see `cell_format`.
#include "gbt/cpu/state.h"

enum { PASS_WIDTH = 8, PREFETCH_DISTANCE = 24, ROWS_PER_BURST = 16, WORDS = GBT_GROUP_BYTES / 2 };

// What a row adds to a bin. The packed formats are summed in the thread's own bins, and unpacked
// into the histogram before they can overflow.
typedef enum {
  PAIR,           // g and h
  PAIR_AND_COUNT, // those, and 1 to the bin's count
  PACKED_PAIR,    // g, and h above a count of 1
  PACKED_GRADIENT // g above a count of 1, where every row has the same h
} cell_format;

enum { COUNT_BITS = 16, MOST_PACKED_ROWS = 1 << (COUNT_BITS - 1) };
_Static_assert(GBT_NARROW_BITS + 2 * COUNT_BITS < 64, "Packed sums fit in a word.");
_Static_assert(MOST_PACKED_ROWS % GBT_GATHER_ROWS == 0, "Sums are unpacked between blocks.");

// Plan -------------------------------------------------------------------------------------------

// Features with one format, by their columns in a gathered row.
typedef struct {
  uint8_t columns[GBT_GROUP_BYTES];
  int32_t count;
} column_list;

// A row is read as 16-bit words, each of which holds one wide code or two narrow ones. The low
// parts become the first half of the gathered row, and the high bytes the second.
typedef struct {
  uint16_t low_masks[WORDS];
  uint16_t first_places[2 * WORDS];
  int32_t words;
  cell_format format; // of the `main` features
  column_list main, counted;
} row_plan;

// Unpacking visits every bin, so it pays only where a bin gets several rows.
static cell_format choose_format(const gbt_cpu *cpu, const gbt_histogram_task *task,
                                 const row_plan *plan) {
  const int64_t rows = task->count, bins = task->group->bins;
  if (task->pairs.wide) return PAIR;
  if (cpu->common_hessians[task->output] > 0 &&
      rows * (plan->main.count + 4 * plan->counted.count) >= 8 * bins) {
    return PACKED_GRADIENT;
  }
  return rows * plan->counted.count >= 2 * bins ? PACKED_PAIR : PAIR;
}

static row_plan plan_rows(const gbt_cpu *cpu, const gbt_histogram_task *task) {
  const gbt_growth *growth = &cpu->grower.growth;
  const gbt_group *group = task->group;
  row_plan plan = {.words = group->row_bytes > WORDS ? WORDS : WORDS / 2};
  for (int32_t k = 0; k < group->count; k++) {
    if (!gbt_tree_uses(growth, task->output, group->features[k])) continue;
    const gbt_feature *feature = &growth->features[group->features[k]];
    const int32_t word = group->offsets[k] / 2;
    const bool high =
        feature->width == 1 && group->offsets[k] % 2 == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    const int32_t column = high ? plan.words + word : word;
    if (!high) plan.low_masks[word] = feature->width == 1 ? UINT8_MAX : UINT16_MAX;
    plan.first_places[column] = (uint16_t)(2 * (feature->first_bin - group->first_bin));
    column_list *list = gbt_counts_rows(&growth->params, feature) ? &plan.counted : &plan.main;
    list->columns[list->count++] = (uint8_t)column;
  }
  plan.format = choose_format(cpu, task, &plan);
  while (plan.format != PAIR && plan.counted.count > 0) {
    plan.main.columns[plan.main.count++] = plan.counted.columns[--plan.counted.count];
  }
  return plan;
}

// Gather -----------------------------------------------------------------------------------------

// Two bytes of a row, at any address.
typedef uint16_t loose_word __attribute__((aligned(1), may_alias));

ESP_INLINE void prefetch_row(const gbt_histogram_task *task, int64_t row) {
  const int64_t bytes = task->group->row_bytes;
  const uint8_t *codes = task->group->codes + row * bytes;
  __builtin_prefetch(codes, 0, 2);
  // The gather reads 16 or 32 bytes, which for other sizes of row may reach the next cache line.
  if (bytes % WORDS != 0) __builtin_prefetch(codes + (bytes | (WORDS - 1)), 0, 2);
  gbt_prefetch_pair(task->pairs, row);
}

ESP_INLINE gbt_packed_pair term_of(cell_format format, gbt_pair pair) {
  const int64_t one = (int64_t)1 << COUNT_BITS;
  if (format == PACKED_GRADIENT) return (gbt_packed_pair){pair.g * one + 1, 0};
  if (format == PACKED_PAIR) return (gbt_packed_pair){pair.g, pair.h * one + 1};
  return (gbt_packed_pair){pair.g, pair.h};
}

ESP_INLINE void gather(const gbt_histogram_task *task, const row_plan *restrict plan,
                       cell_format format, int32_t words, gbt_row_block own, bool is_first,
                       gbt_gathered_row *restrict gathered) {
  const int32_t *rows = own.rows, count = own.count;
  const uint8_t *codes = task->group->codes;
  const int64_t bytes = task->group->row_bytes;
  const gbt_row_pairs pairs = {task->pairs.values, format == PAIR && task->pairs.wide};
  // Nothing has prefetched the first block.
  const int64_t cold = is_first ? count : 0;
  for (int64_t i = 0; i < esp_min(cold, PREFETCH_DISTANCE); i++) prefetch_row(task, rows[i]);
  for (int64_t i = 0; i < count; i++) {
    if (i + PREFETCH_DISTANCE < cold) prefetch_row(task, rows[i + PREFETCH_DISTANCE]);
    const loose_word *row = (const loose_word *)(codes + rows[i] * bytes);
    gathered[i].term = term_of(format, gbt_row_pair(pairs, rows[i]));
    uint16_t *places = gathered[i].places;
#pragma omp simd
    for (int64_t k = 0; k < words; k++) {
      places[k] = (uint16_t)(plan->first_places[k] + 2 * (row[k] & plan->low_masks[k]));
      places[words + k] = (uint16_t)(plan->first_places[words + k] + 2 * (row[k] >> 8));
    }
  }
}

// Unpack -----------------------------------------------------------------------------------------

ESP_INLINE void unpack_bins(cell_format format, const int64_t *restrict packed, int64_t hessian,
                            bool counted, gbt_histogram to, int32_t bins) {
#pragma omp simd
  for (int64_t bin = 0; bin < bins; bin++) {
    const int64_t word = packed[format == PACKED_PAIR ? 2 * bin + 1 : bin];
    const int64_t rows = word & ((1 << COUNT_BITS) - 1), sum = word >> COUNT_BITS;
    to.sums[bin].g += format == PACKED_PAIR ? packed[2 * bin] : sum;
    to.sums[bin].h += format == PACKED_PAIR ? sum : rows * hessian;
    if (counted) to.counts[bin] += (int32_t)rows;
  }
}

// Leaves the packed bins zero. A feature that needs no counts must get none, since small nodes
// leave them zero and histograms are subtracted.
ESP_INLINE void unpack(const gbt_cpu *cpu, const gbt_histogram_task *task, cell_format format,
                       gbt_scratch *scratch) {
  const gbt_growth *growth = &cpu->grower.growth;
  const int64_t words = format == PACKED_PAIR ? 2 : 1, hessian = cpu->common_hessians[task->output];
  for (int32_t k = 0; k < task->group->count; k++) {
    if (!gbt_tree_uses(growth, task->output, task->group->features[k])) continue;
    const gbt_feature *feature = &growth->features[task->group->features[k]];
    const int32_t first = feature->first_bin - task->group->first_bin;
    const gbt_histogram to = gbt_histogram_at(task->histogram, first);
    int64_t *packed = scratch->packed + words * first;
    if (gbt_counts_rows(&growth->params, feature)) {
      unpack_bins(format, packed, hessian, true, to, feature->bins);
    } else {
      unpack_bins(format, packed, hessian, false, to, feature->bins);
    }
    memset(packed, 0, (size_t)(words * feature->bins) * sizeof *packed);
  }
}

// Add --------------------------------------------------------------------------------------------

// The gathered rows, and those of the next block that are still to be prefetched.
typedef struct {
  const gbt_histogram_task *task;
  gbt_scratch *scratch;
  int64_t count;
  const int32_t *ahead, *ahead_end;
  int32_t prefetches_per_burst;
} block;

ESP_INLINE void add_pass(block *rows, cell_format format, const uint8_t *columns, int32_t width) {
  const gbt_histogram histogram = rows->task->histogram;
  uint8_t *const sums =
      format >= PACKED_PAIR ? (uint8_t *)rows->scratch->packed : (uint8_t *)histogram.sums;
  const gbt_gathered_row *row = rows->scratch->gathered, *const end = row + rows->count;
  size_t own[PASS_WIDTH];
#pragma GCC unroll 8
  for (int32_t k = 0; k < PASS_WIDTH; k++) own[k] = k < width ? columns[k] : 0;
  while (row < end) {
    for (int32_t k = 0; k < rows->prefetches_per_burst && rows->ahead < rows->ahead_end; k++) {
      prefetch_row(rows->task, *rows->ahead++);
    }
    const bool bursts = rows->ahead < rows->ahead_end && end - row > ROWS_PER_BURST;
    const gbt_gathered_row *const pause = bursts ? row + ROWS_PER_BURST : end;
    for (; row < pause; row++) {
      const gbt_packed_pair term = row->term;
#pragma GCC unroll 8
      for (int32_t k = 0; k < PASS_WIDTH; k++) {
        // clang unrolls before it knows the width, so that cannot be the loop's bound.
        if (k >= width) continue;
        const size_t place = row->places[own[k]];
        if (format == PACKED_GRADIENT) {
          *(int64_t *)(sums + 4 * place) += term[0];
        } else {
          *(gbt_packed_pair *)(sums + 8 * place) += term;
        }
        if (format == PAIR_AND_COUNT) *(int32_t *)((uint8_t *)histogram.counts + 2 * place) += 1;
      }
    }
  }
}

ESP_INLINE int32_t count_passes(const column_list *list) {
  return (int32_t)esp_ceil_div(list->count, PASS_WIDTH);
}

// The passes are equally wide, since a narrow one costs more for a cell. Each width is a constant,
// which keeps the columns in registers.
ESP_INLINE void add_passes(block *rows, cell_format format, const column_list *list) {
  for (int32_t done = 0, passes = count_passes(list); passes > 0; passes--) {
    const int32_t width = (list->count - done) / passes;
    const uint8_t *columns = list->columns + done;
    if (width == 1) add_pass(rows, format, columns, 1);
    if (width == 2) add_pass(rows, format, columns, 2);
    if (width == 3) add_pass(rows, format, columns, 3);
    if (width == 4) add_pass(rows, format, columns, 4);
    if (width == 5) add_pass(rows, format, columns, 5);
    if (width == 6) add_pass(rows, format, columns, 6);
    if (width == 7) add_pass(rows, format, columns, 7);
    if (width == PASS_WIDTH) add_pass(rows, format, columns, PASS_WIDTH);
    done += width;
  }
}

ESP_INLINE void add_block(const gbt_histogram_task *task, const row_plan *plan, cell_format format,
                          gbt_row_block own, gbt_row_block next, bool is_first,
                          gbt_scratch *scratch) {
  const int32_t passes = count_passes(&plan->main) + count_passes(&plan->counted);
  if (plan->words == WORDS) {
    gather(task, plan, format, WORDS, own, is_first, scratch->gathered);
  } else {
    gather(task, plan, format, WORDS / 2, own, is_first, scratch->gathered);
  }
  block rows = {.task = task,
                .scratch = scratch,
                .count = own.count,
                .ahead = next.rows,
                .ahead_end = next.rows + next.count,
                .prefetches_per_burst = (int32_t)esp_ceil_div(ROWS_PER_BURST, passes)};
  add_passes(&rows, format, &plan->main);
  if (format == PAIR) add_passes(&rows, PAIR_AND_COUNT, &plan->counted);
}

ESP_INLINE void add_rows(const gbt_cpu *cpu, const gbt_histogram_task *task, const row_plan *plan,
                         cell_format format, gbt_scratch *scratch) {
  gbt_row_block own = gbt_take_rows(task, GBT_GATHER_ROWS);
  for (int64_t done = 0; own.count > 0;) {
    const gbt_row_block next = gbt_take_rows(task, GBT_GATHER_ROWS);
    add_block(task, plan, format, own, next, done == 0, scratch);
    done += GBT_GATHER_ROWS;
    if (format != PAIR && (next.count == 0 || done % MOST_PACKED_ROWS == 0)) {
      unpack(cpu, task, format, scratch);
    }
    own = next;
  }
}

ESP_INLINE void add_dense(const gbt_cpu *cpu, const gbt_histogram_task *task,
                          gbt_scratch *scratch) {
  const row_plan plan = plan_rows(cpu, task);
  if (plan.main.count + plan.counted.count == 0) return;
  if (plan.format == PAIR) add_rows(cpu, task, &plan, PAIR, scratch);
  if (plan.format == PACKED_PAIR) add_rows(cpu, task, &plan, PACKED_PAIR, scratch);
  if (plan.format == PACKED_GRADIENT) add_rows(cpu, task, &plan, PACKED_GRADIENT, scratch);
}
ESP_VECTORISE(add_dense, (const gbt_cpu *cpu, const gbt_histogram_task *task, gbt_scratch *scratch),
              (cpu, task, scratch));

void gbt_cpu_add_dense(const gbt_cpu *cpu, const gbt_histogram_task *task, gbt_scratch *scratch) {
  add_dense_on[cpu->context->simd](cpu, task, scratch);
}
