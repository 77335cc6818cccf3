// The gradients of the losses that look at one row, in vector loops over blocks of rows.
#include "gbt/cpu/state.h"

enum { BLOCK = 512 };

typedef struct {
  const double *links, *y, *weights;
  gbt_gradient *out;
  int64_t stride; // between outputs
  int32_t count;
} row_block;

// Field by field, since compilers do not vectorise the copy of a struct.
ESP_INLINE void store(gbt_gradient *out, gbt_gradient gradient) {
  out->g = gradient.g;
  out->h = gradient.h;
}

// Inlined with a constant `loss`, which leaves a loop without branches.
ESP_INLINE void derive_pointwise(gbt_loss loss, double shape, row_block block) {
#pragma omp simd
  for (int32_t i = 0; i < block.count; i++) {
    store(&block.out[i], gbt_pointwise(loss, shape, block.links[i], block.y[i], block.weights[i]));
  }
}

ESP_INLINE void derive_softmax(int32_t classes, row_block block) {
  double largest[BLOCK], total[BLOCK];
  for (int32_t i = 0; i < block.count; i++) largest[i] = block.links[i], total[i] = 0;
  for (int32_t k = 1; k < classes; k++) {
    const double *links = block.links + k * block.stride;
#pragma omp simd
    for (int32_t i = 0; i < block.count; i++)
      largest[i] = links[i] > largest[i] ? links[i] : largest[i];
  }
  for (int32_t k = 0; k < classes; k++) {
    const double *links = block.links + k * block.stride;
    gbt_gradient *out = block.out + k * block.stride;
#pragma omp simd
    for (int32_t i = 0; i < block.count; i++) {
      out[i].g = out[i].h = esp_exp(links[i] - largest[i]);
      total[i] += out[i].g;
    }
  }
  for (int32_t k = 0; k < classes; k++) {
    gbt_gradient *out = block.out + k * block.stride;
#pragma omp simd
    for (int32_t i = 0; i < block.count; i++) {
      store(&out[i], gbt_softmax(out[i].g, total[i], block.y[i] == k, block.weights[i]));
    }
  }
}

ESP_INLINE void derive_block(gbt_objective objective, row_block block) {
  switch (objective.loss) {
  case GBT_SOFTMAX:
    derive_softmax(objective.outputs, block);
    break;
  case GBT_QUANTILE:
    for (int32_t k = 0; k < objective.outputs; k++) {
      row_block own = block;
      own.links += k * block.stride;
      own.out += k * block.stride;
      derive_pointwise(GBT_QUANTILE, objective.shapes[k], own);
    }
    break;
  case GBT_ABSOLUTE:
    derive_pointwise(GBT_ABSOLUTE, 0, block);
    break;
  case GBT_HUBER:
    derive_pointwise(GBT_HUBER, objective.shapes[0], block);
    break;
  case GBT_LOGISTIC:
    derive_pointwise(GBT_LOGISTIC, 0, block);
    break;
  case GBT_POISSON:
    derive_pointwise(GBT_POISSON, 0, block);
    break;
  case GBT_GAMMA:
    derive_pointwise(GBT_GAMMA, 0, block);
    break;
  case GBT_TWEEDIE:
    derive_pointwise(GBT_TWEEDIE, objective.shapes[0], block);
    break;
  default:
    derive_pointwise(GBT_SQUARED, 0, block);
  }
}
ESP_VECTORISE(derive_block, (gbt_objective objective, row_block block), (objective, block));

static void derive_rows(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const gbt_cpu *cpu = data;
  const gbt_outcome *outcome = &cpu->task->outcome;
  double ones[BLOCK];
  for (int32_t i = 0; i < BLOCK; i++) ones[i] = 1;
  const int64_t end = esp_min((task + 1) * GBT_CHUNK_ROWS, outcome->rows);
  for (int64_t row = task * GBT_CHUNK_ROWS; row < end; row += BLOCK) {
    const row_block block = {
        cpu->scores + row,    outcome->y + row, outcome->weights ? outcome->weights + row : ones,
        cpu->gradients + row, outcome->rows,    (int32_t)esp_min(BLOCK, end - row)};
    derive_block_on[cpu->context->simd](cpu->task->objective, block);
  }
}

static void derive_aft(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const gbt_cpu *cpu = data;
  const gbt_outcome *outcome = &cpu->task->outcome;
  const int64_t end = esp_min((task + 1) * GBT_CHUNK_ROWS, outcome->rows);
  for (int64_t row = task * GBT_CHUNK_ROWS; row < end; row++) {
    cpu->gradients[row] = gbt_aft_derivative(&cpu->task->objective, outcome, row, cpu->scores[row]);
  }
}

void gbt_cpu_derive(gbt_cpu *cpu) {
  gbt_cpu_each_chunk(cpu, cpu->task->objective.loss == GBT_AFT ? derive_aft : derive_rows);
}
