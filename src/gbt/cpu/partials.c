// Sharing a large node's rows between threads. Each sums blocks of them into a partial histogram,
// and those are then added up.
//
// Smaller nodes are summed whole, and first. A thread that comes free joins in where most work is
// left, so all end together however their speeds differ.
#include "gbt/cpu/state.h"

enum { SUMS_PER_THREAD = 2, OTHERS_PER_THREAD = 8, LEAST_SHARED_ROWS = 4096 };

// In nanoseconds: to clear a bin of a partial histogram, and to merge it.
static const double PARTIAL_WORK_PER_BIN = 2;

// In nanoseconds for a row: the gather, and an addition for each feature.
static double row_cost(const gbt_group *group) {
  return 2 + 0.5 * group->count;
}

// Which nodes are shared -------------------------------------------------------------------------

// The most work that is left to one thread: half of its share of the step.
static double largest_task(const gbt_cpu *cpu, const gbt_range *ranges, int32_t count) {
  const gbt_groups *groups = cpu->grower.groups;
  double rows = 0, cost = 0;
  for (int32_t g = 0; g < groups->count; g++) cost += row_cost(&groups->groups[g]);
  for (int32_t i = 0; i < count; i++) rows += ranges[i].rows;
  return rows * cost / cpu->context->threads / 2;
}

static bool is_worth_joining(const gbt_group *group, double work) {
  return work > PARTIAL_WORK_PER_BIN * group->bins;
}

// Returns how many of the first `ranges` it takes to include every shared one.
static int32_t list_sums(gbt_cpu *cpu, const gbt_range *ranges, int32_t count) {
  const gbt_groups *groups = cpu->grower.groups;
  gbt_partials *partials = &cpu->partials;
  partials->count = 0;
  if (partials->most == 0) return 0;
  const double largest = largest_task(cpu, ranges, count);
  int32_t end = 0;
  for (int32_t i = 0; i < count; i++) {
    for (int32_t g = 0; ranges[i].rows >= LEAST_SHARED_ROWS && g < groups->count; g++) {
      const gbt_group *group = &groups->groups[g];
      const double work = ranges[i].rows * row_cost(group);
      if (group->row_bytes == 0 || work <= largest || !is_worth_joining(group, work / 2)) continue;
      if (partials->count == partials->most) return end;
      gbt_shared_sum *sum = &partials->sums[partials->count++];
      *sum = (gbt_shared_sum){.range = ranges[i], .group = group, .total = sum->total};
      end = i + 1;
    }
  }
  return end;
}

const gbt_shared_sum *gbt_cpu_shared_sum(const gbt_cpu *cpu, gbt_range range,
                                         const gbt_group *group) {
  for (int32_t i = 0; range.rows >= LEAST_SHARED_ROWS && i < cpu->partials.count; i++) {
    const gbt_shared_sum *sum = &cpu->partials.sums[i];
    if (sum->group == group && memcmp(&sum->range, &range, sizeof range) == 0) return sum;
  }
  return NULL;
}

// Summing them -----------------------------------------------------------------------------------

// The sum in which one more thread would get the most work, and how many `threads` it has. NULL if
// each has a thread, and none is worth another or the caller has no `spare` partial.
static gbt_shared_sum *find_sum(const gbt_partials *partials, bool spare, int32_t *threads) {
  gbt_shared_sum *best = NULL;
  double most = 0;
  for (gbt_shared_sum *sum = partials->sums; sum < partials->sums + partials->count; sum++) {
    const int32_t joined = __atomic_load_n(&sum->threads, __ATOMIC_RELAXED);
    const int64_t rows = sum->range.rows - __atomic_load_n(&sum->taken_rows, __ATOMIC_RELAXED);
    const double work = (double)rows * row_cost(sum->group) / (joined + 1);
    if (work <= most || (joined > 0 && !(spare && is_worth_joining(sum->group, work)))) continue;
    best = sum, most = work, *threads = joined;
  }
  return best;
}

static void join_sums(const gbt_cpu *cpu, int32_t thread) {
  int32_t *used = &cpu->scratch[thread].used_partials, threads = 0;
  for (gbt_shared_sum *sum;
       (sum = find_sum(&cpu->partials, *used < OTHERS_PER_THREAD, &threads));) {
    // If another thread has joined meanwhile, a different sum may need this one more.
    if (!__atomic_compare_exchange_n(&sum->threads, &threads, threads + 1, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
      continue;
    gbt_histogram bins = sum->total;
    if (threads > 0) {
      gbt_partial *own = &cpu->partials.others[thread * OTHERS_PER_THREAD + (*used)++];
      own->next = __atomic_exchange_n(&sum->others, own, __ATOMIC_RELAXED);
      bins = own->histogram;
    }
    gbt_cpu_sum_rows(cpu, sum->range, sum->group, &sum->taken_rows, bins, thread);
    // No row was taken if the tree uses none of the group's features.
    __atomic_store_n(&sum->taken_rows, sum->range.rows, __ATOMIC_RELAXED);
  }
}

// The caller's tasks from `first` on, and then a task for each thread to join the sums.
typedef struct {
  const gbt_cpu *cpu;
  gbt_histogram_loop loop;
  int64_t first, end;
} summing_job;

static void sum_nodes(void *data, int64_t index, int32_t thread) {
  const summing_job *job = data;
  if (job->first + index < job->end) {
    job->loop.task(job->loop.job, job->first + index, thread);
  } else {
    join_sums(job->cpu, thread);
  }
}

// So many tasks share the merging of a sum's bins.
static int64_t count_slices(const gbt_cpu *cpu) {
  return esp_ceil_div(2 * (int64_t)cpu->context->threads, cpu->partials.count);
}

static void merge_slice(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const gbt_cpu *cpu = data;
  const gbt_growth *growth = &cpu->grower.growth;
  const int64_t slices = count_slices(cpu), slice = index % slices;
  const gbt_shared_sum *sum = &cpu->partials.sums[index / slices];
  const gbt_group *group = sum->group;
  for (int32_t k = 0; sum->others && k < group->count; k++) {
    const gbt_feature *feature = &growth->features[group->features[k]];
    const int32_t first = feature->first_bin - group->first_bin;
    const int64_t begin = esp_max(first, group->bins * slice / slices);
    const int64_t end = esp_min(first + feature->bins, group->bins * (slice + 1) / slices);
    if (begin >= end || !gbt_tree_uses(growth, sum->range.output, group->features[k])) continue;
    for (const gbt_partial *other = sum->others; other; other = other->next) {
      gbt_add_bins(cpu->context->simd, gbt_histogram_at(sum->total, begin),
                   gbt_histogram_at(other->histogram, begin), (int32_t)(end - begin));
    }
  }
}

void gbt_cpu_run_histogram_loop(gbt_cpu *cpu, gbt_histogram_loop loop) {
  esp_context *context = cpu->context;
  const int64_t groups = cpu->grower.groups->count, tasks = loop.items * groups;
  const int32_t shared = list_sums(cpu, loop.ranges, loop.items * loop.ranges_per_item);
  if (shared == 0) {
    esp_parallel(context, tasks, loop.work, loop.task, loop.job);
    return;
  }
  const int32_t threads = context->threads;
  for (int32_t thread = 0; thread < threads; thread++) cpu->scratch[thread].used_partials = 0;
  summing_job job = {cpu, loop, esp_ceil_div(shared, loop.ranges_per_item) * groups, tasks};
  esp_parallel_on(context, threads, job.end - job.first + threads, sum_nodes, &job);
  esp_parallel_on(context, threads, cpu->partials.count * count_slices(cpu), merge_slice, cpu);
  esp_parallel_on(context, threads, job.first, loop.task, loop.job);
}

gbt_partials gbt_new_partials(esp_context *context, const gbt_groups *groups, bool counts_rows) {
  const int32_t threads = context->threads > 1 ? context->threads : 0;
  const int32_t sums = SUMS_PER_THREAD * threads, others = OTHERS_PER_THREAD * threads;
  const gbt_partials partials = {.sums = ESP_NEW(context, gbt_shared_sum, sums),
                                 .most = sums,
                                 .others = ESP_NEW(context, gbt_partial, others)};
  const int64_t bins = groups->most_dense_bins;
  const gbt_histogram pool = gbt_new_histogram(context, (sums + others) * bins, counts_rows);
  if (!esp_ok(context)) return partials;
  for (int32_t i = 0; i < sums; i++) partials.sums[i].total = gbt_histogram_at(pool, i * bins);
  for (int32_t i = 0; i < others; i++)
    partials.others[i].histogram = gbt_histogram_at(pool, (sums + i) * bins);
  return partials;
}
