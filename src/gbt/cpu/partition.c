// Dividing a parent's rows between its children. Each child keeps them in ascending order, which
// the update relies on.
#include "base/sort.h"
#include "gbt/cpu/state.h"
#include "gbt/data/level_bits.h"

// The codes are fetched first, by a loop so short that many of its loads can wait at once. Those
// of one byte are fetched into `goes_left`, and tested there.
ESP_INLINE void test_narrow(esp_simd simd, gbt_route route, const uint32_t *level_sets,
                            const uint8_t *column, const int32_t *rows, int32_t count,
                            uint8_t *restrict goes_left) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; i++) goes_left[i] = column[rows[i]];
  if (route.test == GBT_LEVEL_BITS) {
    gbt_test_level_bits(simd, route, level_sets, goes_left, count, goes_left);
    return;
  }
  // Shows the compiler that the test is one of the two thresholds.
  route.test &= 1;
#pragma omp simd
  for (int32_t i = 0; i < count; i++) goes_left[i] = gbt_code_goes_left(route, NULL, goes_left[i]);
}

ESP_INLINE void test_wide(gbt_route route, const uint32_t *level_sets, const uint8_t *column,
                          const int32_t *rows, int32_t count, uint8_t *restrict goes_left) {
  uint16_t codes[GBT_CHUNK_ROWS];
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; i++) codes[i] = (uint16_t)gbt_dense_code(column, 2, rows[i]);
  if (route.test == GBT_LEVEL_BITS) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
      goes_left[i] = gbt_code_goes_left(route, level_sets, codes[i]);
    return;
  }
  route.test &= 1;
#pragma omp simd
  for (int32_t i = 0; i < count; i++) goes_left[i] = gbt_code_goes_left(route, NULL, codes[i]);
}

ESP_INLINE void test_rows(const gbt_cpu *cpu, gbt_route route, gbt_chunk *chunk) {
  const gbt_codes *data = &cpu->table->codes;
  const uint32_t *level_sets = cpu->grower.growth.trees.level_sets;
  const int32_t *rows = chunk->rows, count = chunk->count;
  uint8_t *restrict goes_left = chunk->goes_left;
  if (route.width == 1) {
    test_narrow(cpu->context->simd, route, level_sets, data->dense + route.column * data->stride,
                rows, count, goes_left);
  } else if (route.width == 2) {
    test_wide(route, level_sets, data->dense + route.column * data->stride, rows, count, goes_left);
  } else {
    for (int32_t i = 0; i < count; i++)
      goes_left[i] = gbt_goes_left(route, level_sets, data, rows[i]);
  }
  chunk->left = gbt_count_flags(goes_left, count);
}
ESP_VECTORISE(test_rows, (const gbt_cpu *cpu, gbt_route route, gbt_chunk *chunk),
              (cpu, route, chunk));

void gbt_cpu_test_chunk(const gbt_cpu *cpu, gbt_route route, gbt_chunk *chunk) {
  test_rows_on[cpu->context->simd](cpu, route, chunk);
}

static void move_chunk(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const gbt_cpu *cpu = data;
  const gbt_expansion *expansion = &cpu->grower.expansions[cpu->chunks[index].expansion];
  gbt_move_chunk(cpu->context->simd, &cpu->chunks[index], expansion->rows[0],
                 gbt_cpu_rows(cpu, expansion->output, expansion->depth) + expansion->begin);
}

// A chunk that is all of its parent need not wait for the second loop.
static void test_chunk(void *data, int64_t index, int32_t thread) {
  const gbt_cpu *cpu = data;
  gbt_chunk *chunk = &cpu->chunks[index];
  gbt_expansion *expansion = &cpu->grower.expansions[chunk->expansion];
  gbt_cpu_test_chunk(cpu, expansion->route, chunk);
  if (chunk->count < expansion->total_rows) return;
  gbt_count_chunk(chunk, expansion->rows);
  move_chunk(data, index, thread);
}

// Returns the end of the list.
static gbt_chunk *list_chunks(const gbt_cpu *cpu, int32_t index, gbt_chunk *next) {
  const gbt_expansion *expansion = &cpu->grower.expansions[index];
  const int32_t *rows = gbt_cpu_rows(cpu, expansion->output, expansion->depth - 1);
  uint8_t *goes_left = gbt_cpu_flags(cpu, expansion->output);
  const int64_t end = (int64_t)expansion->begin + expansion->total_rows;
  for (int64_t first = expansion->begin; first < end; first += GBT_CHUNK_ROWS) {
    *next++ = (gbt_chunk){.rows = rows + first,
                          .goes_left = goes_left + first,
                          .count = (int32_t)esp_min(GBT_CHUNK_ROWS, end - first),
                          .expansion = index};
  }
  return next;
}

void gbt_cpu_partition(gbt_cpu *cpu) {
  gbt_expansion *expansions = cpu->grower.expansions;
  gbt_chunk *end = cpu->chunks;
  double rows = 0;
  // Nodes that split on one column follow each other, so that it stays in the cache.
  uint64_t *keys = cpu->expansion_keys;
  int32_t count = 0;
  for (int32_t i = 0; i < cpu->grower.expansion_count; i++) {
    const bool is_root = expansions[i].count == 1;
    if (!is_root) keys[count++] = (uint64_t)expansions[i].route.column << 32 | (uint64_t)i;
  }
  esp_sort_keys(keys, keys + count, count);
  for (int32_t k = 0; k < count; k++) {
    const int32_t i = (int32_t)(uint32_t)keys[k];
    end = list_chunks(cpu, i, end);
    rows += expansions[i].total_rows;
  }
  esp_parallel(cpu->context, end - cpu->chunks, 1.5 * rows, test_chunk, cpu);

  int64_t unmoved = 0;
  for (gbt_chunk *chunk = cpu->chunks; chunk < end; chunk++) {
    if (chunk->count == expansions[chunk->expansion].total_rows) continue;
    gbt_count_chunk(chunk, expansions[chunk->expansion].rows);
    cpu->chunks[unmoved++] = *chunk;
  }
  esp_parallel(cpu->context, unmoved, 0.5 * GBT_CHUNK_ROWS * (double)unmoved, move_chunk, cpu);
}
