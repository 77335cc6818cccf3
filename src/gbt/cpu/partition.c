// Threads take chunks of a parent's rows. Each chunk reserves room for its left rows from the front
// of the range and for its right rows from the back. The order of the chunks varies between runs,
// which no integer sum can notice.
#include "gbt/cpu/state.h"

enum { PREFETCH_DISTANCE = 32 };

// Writes each row to both sides and advances one, to avoid a branch. Returns how many go left.
ESP_SHARED int32_t divide(gbt_route route, const uint32_t *level_sets, const gbt_binned *data,
                          const int32_t *rows, int32_t count, gbt_scratch *scratch) {
  const uint8_t *codes = data->dense + (route.width ? route.column * data->stride : 0);
  int32_t left = 0;
  for (int32_t i = 0; i < count; i++) {
    if (i + PREFETCH_DISTANCE < count) {
      __builtin_prefetch(codes + (int64_t)rows[i + PREFETCH_DISTANCE] * route.width);
    }
    const int32_t row = rows[i];
    const uint32_t code = route.width ? gbt_dense_code(codes, route.width, row)
                                      : gbt_sparse_code(data, route.column, row);
    scratch->sides[0][left] = scratch->sides[1][i - left] = row;
    left += gbt_code_goes_left(route, level_sets, code);
  }
  return left;
}

static gbt_job *job_of_chunk(const gbt_cpu *cpu, int64_t *chunk) {
  const int32_t index = gbt_lower_bound(cpu->first_chunks, cpu->job_count, (int32_t)*chunk + 1) - 1;
  *chunk -= cpu->first_chunks[index];
  return &cpu->jobs[index];
}

static void partition_chunk(void *data, int64_t chunk, int32_t thread) {
  const gbt_cpu *cpu = data;
  gbt_scratch *scratch = &cpu->scratch[thread];
  gbt_job *job = job_of_chunk(cpu, &chunk);
  const int32_t *from =
      gbt_cpu_rows(cpu, job->output, job->depth - 1) + job->begin + chunk * GBT_CHUNK_ROWS;
  const int32_t count = (int32_t)esp_min(GBT_CHUNK_ROWS, job->total_rows - chunk * GBT_CHUNK_ROWS);
  const gbt_route route = job->route;
  const uint32_t *level_sets = cpu->growth.trees.level_sets;
  // The same call twice: the first is compiled knowing that it has the commonest kind of split.
  int32_t left;
  if (route.width == 1 && route.test <= GBT_MISSING_RIGHT) { // NOLINT(bugprone-branch-clone)
    left = divide(route, level_sets, &cpu->task->data, from, count, scratch);
  } else {
    left = divide(route, level_sets, &cpu->task->data, from, count, scratch);
  }
  const int32_t right = count - left;
  const int32_t left_end = __atomic_add_fetch(&job->rows[0], left, __ATOMIC_RELAXED);
  const int32_t right_end = __atomic_add_fetch(&job->rows[1], right, __ATOMIC_RELAXED);
  if (!job->searched) return;
  int32_t *to = gbt_cpu_rows(cpu, job->output, job->depth) + job->begin;
  memcpy(to + left_end - left, scratch->sides[0], (size_t)left * sizeof *to);
  memcpy(to + job->total_rows - right_end, scratch->sides[1], (size_t)right * sizeof *to);
}

void gbt_cpu_partition(gbt_cpu *cpu) {
  int32_t chunks = 0;
  double rows = 0;
  for (int32_t i = 0; i < cpu->job_count; i++) {
    cpu->first_chunks[i] = chunks;
    if (cpu->jobs[i].count == 1) continue;
    chunks += (int32_t)esp_ceil_div(cpu->jobs[i].total_rows, GBT_CHUNK_ROWS);
    rows += cpu->jobs[i].total_rows;
  }
  esp_parallel(esp_threads_for(cpu->context, 1.5 * rows), chunks, partition_chunk, cpu);
}
