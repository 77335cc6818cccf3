// From a round's gradients to the rows and integers that its trees are grown from. Each thread
// counts into its own scratch, which is left zeroed when the counts are merged.
#include "gbt/cpu/exponents.h"
#include "gbt/cpu/state.h"

typedef struct {
  int64_t begin, end, rows;
  int32_t outputs;
} chunk;

static chunk chunk_of(const gbt_cpu *cpu, int64_t task) {
  const int64_t rows = cpu->table->codes.rows, begin = task * cpu->chunk_rows;
  return (chunk){begin, esp_min(begin + cpu->chunk_rows, rows), rows, cpu->trees};
}

static void count_exponents(void *data, int64_t task, int32_t thread) {
  const gbt_cpu *cpu = data;
  const chunk own = chunk_of(cpu, task);
  for (int64_t k = 0; k < own.outputs; k++) {
    gbt_count_exponents(cpu->context->simd, cpu->gradients + k * own.rows + own.begin,
                        own.end - own.begin, cpu->scratch[thread].exponents + 2 * k);
  }
}

static void gather_exponents(const gbt_cpu *cpu, gbt_exponents *exponents) {
  const int64_t count = 2 * (int64_t)cpu->trees;
  memset(exponents, 0, (size_t)count * sizeof *exponents);
  for (int32_t thread = 0; thread < cpu->context->threads; thread++) {
    for (int64_t i = 0; i < count; i++)
      gbt_merge_exponents(&exponents[i], &cpu->scratch[thread].exponents[i]);
  }
}

static void count_buckets(void *data, int64_t task, int32_t thread) {
  const gbt_cpu *cpu = data;
  const chunk own = chunk_of(cpu, task);
  uint32_t *buckets = cpu->scratch[thread].buckets;
  for (int64_t row = own.begin; row < own.end; row++) {
    const int32_t bucket =
        gbt_importance_bucket(cpu->gradients + row, own.rows, own.outputs, cpu->importance_factors);
    buckets[bucket] += gbt_weight(&cpu->booster->outcome, row) > 0;
  }
}

static void bucket_rows(gbt_cpu *cpu, const gbt_exponents *exponents, uint32_t *buckets) {
  for (int64_t k = 0; k < cpu->trees; k++) {
    cpu->importance_factors[k] = gbt_importance_factors(exponents + 2 * k);
  }
  gbt_cpu_each_chunk(cpu, count_buckets);
  memset(buckets, 0, GBT_BUCKETS * sizeof *buckets);
  for (int32_t thread = 0; thread < cpu->context->threads; thread++) {
    for (int32_t bucket = 0; bucket < GBT_BUCKETS; bucket++) {
      buckets[bucket] += cpu->scratch[thread].buckets[bucket];
      cpu->scratch[thread].buckets[bucket] = 0;
    }
  }
}

// A uniform draw is the same for each tree alone, and so becomes a loop that vectorises.
ESP_INLINE void draw_uniformly(gbt_sampler sampler, const double *weights, chunk own,
                               gbt_gradient *restrict gradients, uint8_t *restrict drawn) {
  const gbt_outcome outcome = {.rows = own.rows, .weights = weights};
  sampler.factors = NULL;
  sampler.outputs = 1;
  for (int64_t k = 0; k < own.outputs; k++, gradients += own.rows) {
#pragma omp simd
    for (int64_t row = own.begin; row < own.end; row++) {
      drawn[row] = gbt_draw_row(&sampler, &outcome, row, gradients);
    }
  }
}

ESP_INLINE void draw_chunk(const gbt_cpu *cpu, int64_t task) {
  const chunk own = chunk_of(cpu, task);
  const gbt_sampler sampler = cpu->sampler;
  const gbt_outcome outcome = cpu->booster->outcome;
  uint8_t *restrict drawn = gbt_cpu_flags(cpu, 0);
  if (sampler.factors) {
    for (int64_t row = own.begin; row < own.end; row++) {
      drawn[row] = gbt_draw_row(&sampler, &outcome, row, cpu->gradients);
    }
  } else if (outcome.weights) {
    draw_uniformly(sampler, outcome.weights, own, cpu->gradients, drawn);
  } else if (sampler.subsample != 1) {
    draw_uniformly(sampler, NULL, own, cpu->gradients, drawn);
  } else {
    memset(drawn + own.begin, 1, (size_t)(own.end - own.begin));
  }
  const int32_t count = (int32_t)(own.end - own.begin);
  cpu->chunks[task] = (gbt_chunk){.goes_left = drawn + own.begin,
                                  .count = count,
                                  .left = gbt_count_flags(drawn + own.begin, count)};
}
ESP_VECTORISE(draw_chunk, (const gbt_cpu *cpu, int64_t task), (cpu, task));

static void draw_rows(void *data, int64_t task, int32_t thread) {
  const gbt_cpu *cpu = data;
  draw_chunk_on[cpu->context->simd](cpu, task);
  count_exponents(data, task, thread);
}

static void count_drawn_rows(gbt_cpu *cpu) {
  int32_t rows[2] = {0, 0};
  for (int64_t task = 0; task * cpu->chunk_rows < cpu->table->codes.rows; task++) {
    gbt_count_chunk(&cpu->chunks[task], rows);
  }
  cpu->sampled_rows = rows[0];
}

// The draw is a partition of all rows. Each root's list gets the drawn ones, and then the rest.
ESP_INLINE void list_rows(const gbt_cpu *cpu, int64_t task, int32_t output) {
  const bool all = cpu->sampled_rows == cpu->table->codes.rows;
  const int32_t first = (int32_t)(task * cpu->chunk_rows);
  gbt_chunk own = cpu->chunks[task];
  int32_t *rows = gbt_cpu_rows(cpu, output, all ? 0 : 1) + first;
#pragma omp simd
  for (int32_t i = 0; i < own.count; i++) rows[i] = first + i;
  own.rows = rows;
  if (!all)
    gbt_move_chunk(cpu->context->simd, &own, cpu->sampled_rows, gbt_cpu_rows(cpu, output, 0));
}

ESP_INLINE void quantise(const gbt_gradient *gradients, chunk own, gbt_scale scale,
                         gbt_row_pairs pairs, gbt_tally *tally) {
  int64_t all_g = 0, all_h = 0, largest = tally->largest_hessian;
#pragma omp simd reduction(+ : all_g, all_h) reduction(max : largest)
  for (int64_t row = own.begin; row < own.end; row++) {
    const int64_t g = gbt_quantise(gradients[row].g, gradients[row].h, scale).g;
    const int64_t h = gbt_quantise(gradients[row].g, gradients[row].h, scale).h;
    gbt_set_row_pair(pairs, row, g, h);
    all_g += g;
    all_h += h;
    largest = esp_max(largest, h);
  }
  *tally = (gbt_tally){{tally->total.g + all_g, tally->total.h + all_h}, largest};
}

ESP_INLINE void quantise_chunk(const gbt_cpu *cpu, int64_t task, int32_t output, gbt_tally *tally) {
  const chunk own = chunk_of(cpu, task);
  const gbt_gradient *gradients = cpu->gradients + output * own.rows;
  const gbt_scale scale = cpu->grower.growth.tree_params[output].scale;
  void *values = gbt_cpu_pairs(cpu, output).values;
  if (scale.wide) {
    quantise(gradients, own, scale, (gbt_row_pairs){values, true}, tally);
  } else {
    quantise(gradients, own, scale, (gbt_row_pairs){values, false}, tally);
  }
  list_rows(cpu, task, output);
}
ESP_VECTORISE(quantise_chunk, (const gbt_cpu *cpu, int64_t task, int32_t output, gbt_tally *tally),
              (cpu, task, output, tally));

static void quantise_rows(void *data, int64_t task, int32_t thread) {
  const gbt_cpu *cpu = data;
  for (int32_t k = 0; k < cpu->trees; k++)
    quantise_chunk_on[cpu->context->simd](cpu, task, k, &cpu->scratch[thread].tallies[k]);
}

static void gather_totals(const gbt_cpu *cpu, gbt_pair *totals) {
  const int32_t outputs = cpu->trees;
  for (int32_t k = 0; k < outputs; k++) {
    totals[k] = (gbt_pair){0, 0};
    int64_t largest = 0;
    for (int32_t thread = 0; thread < cpu->context->threads; thread++) {
      gbt_tally *tally = &cpu->scratch[thread].tallies[k];
      totals[k] = gbt_add(totals[k], tally->total);
      largest = esp_max(largest, tally->largest_hessian);
      *tally = (gbt_tally){{0, 0}, 0};
    }
    cpu->common_hessians[k] = totals[k].h == largest * cpu->sampled_rows ? largest : 0;
  }
  totals[outputs] = (gbt_pair){cpu->sampled_rows, 0};
}

void gbt_cpu_sample_stage(gbt_cpu *cpu, gbt_stage stage, const void *before, void *after) {
  const gbt_params *params = &cpu->booster->params;
  switch (stage) {
  case GBT_COUNT_EXPONENTS:
    gbt_cpu_each_chunk(cpu, count_exponents);
    gather_exponents(cpu, after);
    break;
  case GBT_COUNT_BUCKETS:
    bucket_rows(cpu, before, after);
    break;
  case GBT_DRAW:
    cpu->sampler = gbt_make_sampler(
        params, cpu->booster->draws, cpu->table->first_row, cpu->trees, cpu->importance_factors,
        before ? gbt_importance_threshold(before, params->subsample) : 0);
    gbt_cpu_each_chunk(cpu, draw_rows);
    count_drawn_rows(cpu);
    gather_exponents(cpu, after);
    break;
  case GBT_QUANTISE:
    gbt_prepare_trees(&cpu->grower, cpu->booster->draws, before);
    gbt_cpu_each_chunk(cpu, quantise_rows);
    gather_totals(cpu, after);
  }
}

void gbt_cpu_sample(gbt_cpu *cpu) {
  uint32_t buckets[GBT_BUCKETS];
  void *const counts[] = {cpu->exponents, buckets, cpu->exponents, cpu->totals};
  const void *before = NULL;
  for (gbt_stage stage = gbt_first_stage(&cpu->booster->params); stage <= GBT_QUANTISE; stage++) {
    gbt_cpu_sample_stage(cpu, stage, before, counts[stage]);
    before = counts[stage];
  }
}
