// From a round's derivatives to the rows and integers that its trees are grown from. Each thread
// counts into its own scratch, which is left zeroed when the counts are merged.
#include "gbt/cpu/state.h"

typedef struct {
  int64_t begin, end, rows;
  int32_t outputs;
} chunk;

static chunk chunk_of(const gbt_cpu *cpu, int64_t task) {
  const int64_t rows = cpu->task->data.rows, begin = task * GBT_CHUNK_ROWS;
  return (chunk){begin, esp_min(begin + GBT_CHUNK_ROWS, rows), rows, cpu->task->objective.outputs};
}

static void count_exponents(void *data, int64_t task, int32_t thread) {
  const gbt_cpu *cpu = data;
  const chunk own = chunk_of(cpu, task);
  for (int64_t k = 0; k < own.outputs; k++) {
    gbt_census *censuses = cpu->scratch[thread].censuses + 2 * k;
    const gbt_derivative *derivatives = cpu->derivatives + k * own.rows;
    uint32_t top_g = censuses[0].top, top_h = censuses[1].top;
    for (int64_t row = own.begin; row < own.end; row++) {
      const uint32_t g = gbt_exponent(derivatives[row].g),
                     h = gbt_hessian_exponent(derivatives[row].h);
      censuses[0].counts[g]++;
      censuses[1].counts[h]++;
      top_g = g > top_g ? g : top_g;
      top_h = h > top_h ? h : top_h;
    }
    censuses[0].top = top_g;
    censuses[1].top = top_h;
    for (int32_t i = 0; i < 2; i++) censuses[i].total += (uint32_t)(own.end - own.begin);
  }
}

// Empties `part` from the top down, which visits only the exponents in use.
static void merge_census(gbt_census *whole, gbt_census *part) {
  uint32_t left = part->total - part->counts[0];
  whole->total += left;
  whole->top = part->top > whole->top ? part->top : whole->top;
  for (uint32_t exponent = part->top; left > 0; exponent--) {
    whole->counts[exponent] += part->counts[exponent];
    left -= part->counts[exponent];
    part->counts[exponent] = 0;
  }
  part->counts[0] = part->total = part->top = 0;
}

// Merges the threads' counts for one output.
static void gather_censuses(const gbt_cpu *cpu, int64_t output, gbt_census censuses[2]) {
  memset(censuses, 0, 2 * sizeof *censuses);
  for (int32_t thread = 0; thread < cpu->context->threads; thread++) {
    for (int32_t i = 0; i < 2; i++) {
      merge_census(&censuses[i], &cpu->scratch[thread].censuses[2 * output + i]);
    }
  }
}

static void count_grades(void *data, int64_t task, int32_t thread) {
  const gbt_cpu *cpu = data;
  const chunk own = chunk_of(cpu, task);
  uint32_t *grades = cpu->scratch[thread].grades;
  for (int64_t row = own.begin; row < own.end; row++) {
    const int32_t grade =
        gbt_grade(cpu->derivatives + row, own.rows, own.outputs, cpu->importance_factors);
    grades[grade] += gbt_weight(&cpu->task->outcome, row) > 0;
  }
}

static double find_threshold(gbt_cpu *cpu) {
  gbt_cpu_each_chunk(cpu, count_exponents);
  for (int32_t k = 0; k < cpu->task->objective.outputs; k++) {
    gbt_census censuses[2];
    gather_censuses(cpu, k, censuses);
    cpu->importance_factors[k] = gbt_importance_factors(censuses);
  }
  gbt_cpu_each_chunk(cpu, count_grades);
  uint32_t grades[GBT_GRADES] = {0};
  for (int32_t thread = 0; thread < cpu->context->threads; thread++) {
    for (int32_t grade = 0; grade < GBT_GRADES; grade++) {
      grades[grade] += cpu->scratch[thread].grades[grade];
      cpu->scratch[thread].grades[grade] = 0;
    }
  }
  return gbt_grade_threshold(grades, cpu->task->params.subsample);
}

static void draw_rows(void *data, int64_t task, int32_t thread) {
  gbt_cpu *cpu = data;
  const chunk own = chunk_of(cpu, task);
  const gbt_sampler sampler = cpu->sampler;
  const gbt_outcome outcome = cpu->task->outcome;
  int32_t *kept = cpu->scratch[thread].sides[0], count = 0;
  for (int64_t row = own.begin; row < own.end; row++) {
    kept[count] = (int32_t)row;
    count += gbt_draw_row(&sampler, &outcome, row, cpu->derivatives);
  }
  const int32_t first = __atomic_fetch_add(&cpu->sampled_rows, count, __ATOMIC_RELAXED);
  for (int32_t k = 0; k < own.outputs; k++) {
    memcpy(gbt_cpu_rows(cpu, k, 0) + first, kept, (size_t)count * sizeof *kept);
  }
  count_exponents(data, task, thread);
}

ESP_SHARED void quantise(const gbt_derivative *restrict derivatives, int64_t count, gbt_scale scale,
                         gbt_pair *restrict pairs, gbt_pair *total) {
  int64_t g = 0, h = 0;
#pragma omp simd reduction(+ : g, h)
  for (int64_t i = 0; i < count; i++) {
    pairs[i].g = gbt_quantise(derivatives[i].g, derivatives[i].h, scale).g;
    pairs[i].h = gbt_quantise(derivatives[i].g, derivatives[i].h, scale).h;
    g += pairs[i].g;
    h += pairs[i].h;
  }
  total->g += g;
  total->h += h;
}
ESP_VECTORISE(quantise,
              (const gbt_derivative *restrict derivatives, int64_t count, gbt_scale scale,
               gbt_pair *restrict pairs, gbt_pair *total),
              (derivatives, count, scale, pairs, total));

static void quantise_rows(void *data, int64_t task, int32_t thread) {
  const gbt_cpu *cpu = data;
  const chunk own = chunk_of(cpu, task);
  for (int32_t k = 0; k < own.outputs; k++) {
    const int64_t first = k * own.rows + own.begin;
    quantise_on[cpu->context->simd](cpu->derivatives + first, own.end - own.begin,
                                    cpu->growth.rules[k].scale, cpu->pairs + first,
                                    &cpu->scratch[thread].totals[k]);
  }
}

void gbt_cpu_sample(gbt_cpu *cpu) {
  const gbt_params *params = &cpu->task->params;
  const int32_t outputs = cpu->task->objective.outputs;
  const double threshold = gbt_samples_by_gradient(params) ? find_threshold(cpu) : 0;
  cpu->sampler = gbt_make_sampler(params, cpu->round, outputs, cpu->importance_factors, threshold);
  cpu->sampled_rows = 0;
  gbt_cpu_each_chunk(cpu, draw_rows);

  for (int32_t k = 0; k < outputs; k++) {
    gbt_census censuses[2];
    gather_censuses(cpu, k, censuses);
    const gbt_scale scale = gbt_choose_scale(censuses, cpu->task->data.rows);
    cpu->growth.rules[k] =
        gbt_make_rules(params, censuses, scale, gbt_tree_key(params, cpu->round, k));
    cpu->faults |= scale.faults;
  }
  gbt_cpu_each_chunk(cpu, quantise_rows);
  for (int32_t k = 0; k < outputs; k++) {
    cpu->totals[k] = (gbt_pair){0, 0};
    for (int32_t thread = 0; thread < cpu->context->threads; thread++) {
      cpu->totals[k] = gbt_add(cpu->totals[k], cpu->scratch[thread].totals[k]);
      cpu->scratch[thread].totals[k] = (gbt_pair){0, 0};
    }
  }
}
