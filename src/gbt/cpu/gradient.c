// The gradients of the losses that look at one row, in vector loops over blocks of rows.
#include "gbt/cpu/state.h"
#include "gbt/loss/registry.h"

ESP_VECTORISE(gbt_block_gradients, (int32_t id, const gbt_objective *objective, gbt_block block),
              (id, objective, block));

void gbt_cpu_row_gradients(const gbt_cpu *cpu, int64_t begin, int64_t end,
                           gbt_gradient *gradients) {
  const gbt_objective objective = gbt_round_objective(cpu->booster);
  const gbt_outcome *outcome = &cpu->booster->outcome;
  double ones[GBT_BLOCK_ROWS];
  for (int32_t i = 0; i < GBT_BLOCK_ROWS; i++) ones[i] = 1;
  for (int64_t row = begin; row < end; row += GBT_BLOCK_ROWS) {
    const gbt_block block = {.scores = cpu->booster->scores + row,
                             .y = outcome->y + row,
                             .weights = outcome->weights ? outcome->weights + row : ones,
                             .gradients = gradients + row,
                             .stride = outcome->rows,
                             .count = (int32_t)esp_min(GBT_BLOCK_ROWS, end - row)};
    gbt_block_gradients_on[cpu->context->simd](objective.id, &objective, block);
  }
}

static void compute_gradients(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const gbt_cpu *cpu = data;
  const int64_t end = esp_min((task + 1) * cpu->chunk_rows, cpu->booster->outcome.rows);
  gbt_cpu_row_gradients(cpu, task * cpu->chunk_rows, end, cpu->gradients);
}

bool gbt_cpu_gradient(gbt_cpu *cpu) {
  const gbt_booster *booster = cpu->booster;
  if (gbt_is_joint(booster->objective.loss))
    return gbt_joint_gradients(cpu->context, booster, booster->scores, cpu->gradients);
  return gbt_cpu_each_chunk(cpu, compute_gradients);
}
