// Threads take chunks of a parent's rows. Each chunk reserves room for its left rows from the front
// of the range and for its right rows from the back. The order of the chunks varies between runs,
// which no integer sum can notice.
#include "gbt/cpu/state.h"

// Inlined with a constant width and kind of test, which leaves a loop without branches.
ESP_INLINE void test_dense(gbt_route route, uint16_t width, bool has_set, const gbt_cpu *cpu,
                           const int32_t *rows, int32_t count, bool *restrict goes_left) {
  const gbt_codes *data = &cpu->table->codes;
  const uint8_t *codes = data->dense + route.column * data->stride;
  const uint32_t *level_sets = cpu->grower.growth.trees.level_sets;
  route.test = has_set ? GBT_LEVEL_BITS : route.test & 1;
#pragma GCC unroll 4
  for (int32_t i = 0; i < count; i++) {
    goes_left[i] = gbt_code_goes_left(route, level_sets, gbt_dense_code(codes, width, rows[i]));
  }
}

static void test_rows(const gbt_cpu *cpu, gbt_route route, const int32_t *rows, int32_t count,
                      bool *restrict goes_left) {
  const bool has_set = route.test == GBT_LEVEL_BITS;
  if (route.width == 1 && !has_set) {
    test_dense(route, 1, false, cpu, rows, count, goes_left);
  } else if (route.width == 1) {
    test_dense(route, 1, true, cpu, rows, count, goes_left);
  } else if (route.width == 2 && has_set) {
    test_dense(route, 2, true, cpu, rows, count, goes_left);
  } else {
    for (int32_t i = 0; i < count; i++) {
      goes_left[i] =
          gbt_goes_left(route, cpu->grower.growth.trees.level_sets, &cpu->table->codes, rows[i]);
    }
  }
}

// Writes each row to both sides and advances one, to avoid a branch. Returns how many go left.
static int32_t divide(const int32_t *rows, int32_t count, gbt_scratch *scratch) {
  int64_t left = 0;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) {
    const bool goes_left = scratch->goes_left[i];
    scratch->sides[0][left] = scratch->sides[1][i - left] = rows[i];
    left += goes_left;
  }
  return (int32_t)left;
}

static gbt_expansion *expansion_of_chunk(const gbt_cpu *cpu, int64_t *chunk) {
  const int32_t index =
      gbt_lower_bound(cpu->first_chunks, cpu->grower.expansion_count, (int32_t)*chunk + 1) - 1;
  *chunk -= cpu->first_chunks[index];
  return &cpu->grower.expansions[index];
}

static void partition_chunk(void *data, int64_t chunk, int32_t thread) {
  const gbt_cpu *cpu = data;
  gbt_scratch *scratch = &cpu->scratch[thread];
  gbt_expansion *expansion = expansion_of_chunk(cpu, &chunk);
  const int32_t *from = gbt_cpu_rows(cpu, expansion->output, expansion->depth - 1) +
                        expansion->begin + chunk * GBT_CHUNK_ROWS;
  const int32_t count =
      (int32_t)esp_min(GBT_CHUNK_ROWS, expansion->total_rows - chunk * GBT_CHUNK_ROWS);
  test_rows(cpu, expansion->route, from, count, scratch->goes_left);
  const int32_t left = divide(from, count, scratch);
  const int32_t right = count - left;
  const int32_t left_end = __atomic_add_fetch(&expansion->rows[0], left, __ATOMIC_RELAXED);
  const int32_t right_end = __atomic_add_fetch(&expansion->rows[1], right, __ATOMIC_RELAXED);
  int32_t *to = gbt_cpu_rows(cpu, expansion->output, expansion->depth) + expansion->begin;
  memcpy(to + left_end - left, scratch->sides[0], (size_t)left * sizeof *to);
  memcpy(to + expansion->total_rows - right_end, scratch->sides[1], (size_t)right * sizeof *to);
}

void gbt_cpu_partition(gbt_cpu *cpu) {
  int32_t chunks = 0;
  double rows = 0;
  for (int32_t i = 0; i < cpu->grower.expansion_count; i++) {
    cpu->first_chunks[i] = chunks;
    if (cpu->grower.expansions[i].count == 1) continue;
    chunks += (int32_t)esp_ceil_div(cpu->grower.expansions[i].total_rows, GBT_CHUNK_ROWS);
    rows += cpu->grower.expansions[i].total_rows;
  }
  esp_parallel(cpu->context, chunks, 1.5 * rows, partition_chunk, cpu);
}
