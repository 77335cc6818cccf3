// Boosters side by side on the CPU. On a small table, threads that share a booster mostly wait for
// each other. Here each runs the rounds of a whole booster by itself, and then takes one that
// waits.
#include "gbt/cpu/state.h"
#include "gbt/rounds.h"

// The threads stop this often, so that the caller can poll.
static const double SECONDS_PER_ADVANCE = 0.05;

// In cells of the table, times the trees in a round: what keeps one thread busy in a shared round,
// and the most that one thread should take on between two polls.
static const double CELLS_PER_SHARING_THREAD = 2.5e5, MOST_CELLS = 2e7;

// What one thread trains with.
typedef struct {
  esp_context context; // of one thread; it owns the workspace
  gbt_cpu *workspace;
  gbt_booster *booster; // NULL between two
} runner;

typedef struct {
  const gbt_set *set;
  gbt_groups *groups; // for each booster; those on one table share their codes
  bool *held;         // whether a runner has the booster
  int64_t next;       // counts the boosters that runners have looked at, round and round
  double deadline;
  int32_t runner_count;
  runner runners[];
} side_by_side;

// NULL if every booster is held or has no rounds to go.
static gbt_booster *take_waiting(side_by_side *all) {
  const gbt_set *set = all->set;
  for (int32_t looked = 0; looked < set->count; looked++) {
    const int64_t k = __atomic_fetch_add(&all->next, 1, __ATOMIC_RELAXED) % set->count;
    if (__atomic_test_and_set(&all->held[k], __ATOMIC_ACQUIRE)) continue;
    if (gbt_rounds_to_go(&set->boosters[k]) > 0) return &set->boosters[k];
    __atomic_clear(&all->held[k], __ATOMIC_RELEASE);
  }
  return NULL;
}

static void let_go(side_by_side *all, runner *own) {
  if (own->booster) __atomic_clear(&all->held[own->booster - all->set->boosters], __ATOMIC_RELEASE);
  own->booster = NULL;
}

static bool give_workspace(const side_by_side *all, runner *own) {
  if (!gbt_cpu_suits(own->workspace, own->booster, GBT_SIDE_POOL_BYTES)) {
    esp_release_to(&own->context, NULL);
    own->workspace =
        gbt_cpu_workspace(&own->context, &all->groups[own->booster - all->set->boosters],
                          own->booster, GBT_SIDE_POOL_BYTES);
  }
  own->booster->workspace = own->workspace;
  return own->workspace != NULL;
}

// At least one round, however late the thread starts.
static void run(void *data, int64_t index, int32_t thread) {
  (void)thread;
  side_by_side *all = data;
  runner *own = &all->runners[index];
  do {
    if (!own->booster) own->booster = take_waiting(all);
    if (!own->booster || !give_workspace(all, own)) return;
    gbt_backend backend = *own->booster->backend;
    backend.context = &own->context;
    if (!gbt_run_rounds(&backend, own->booster, 1)) return;
    if (gbt_rounds_to_go(own->booster) == 0) let_go(all, own);
  } while (esp_seconds() < all->deadline);
}

static bool advance(gbt_set *set) {
  side_by_side *all = set->workspace;
  int32_t unfinished = 0;
  for (int32_t k = 0; k < set->count; k++) unfinished += gbt_rounds_to_go(&set->boosters[k]) > 0;
  // The last few take turns, so that they end together and no thread is left idle.
  const bool rotate = unfinished > all->runner_count && unfinished < 3 * all->runner_count;
  for (int32_t i = 0; rotate && i < all->runner_count; i++) let_go(all, &all->runners[i]);
  all->deadline = esp_seconds() + SECONDS_PER_ADVANCE;
  esp_parallel_on(set->context, all->runner_count, all->runner_count, run, all);
  for (int32_t i = 0; i < all->runner_count; i++) {
    const esp_context *own = &all->runners[i].context;
    if (!esp_ok(own)) esp_fail(set->context, own->status, "%s", own->message);
  }
  return esp_ok(set->context);
}

static double cells_in_round(const gbt_booster *booster) {
  const gbt_table *table = booster->backend->table;
  const gbt_codes *codes = &table->codes;
  const double sparse = codes->row_starts ? codes->row_starts[codes->rows] : 0;
  const double dense = (double)codes->rows * (table->layout.narrow + table->layout.wide);
  // A histogram is written and searched for each of a few dozen nodes.
  return (dense + sparse + 30.0 * table->layout.bins) * booster->objective.trees_per_round;
}

static bool gains(const gbt_set *set) {
  double cells = 0;
  for (int32_t k = 0; k < set->count; k++) {
    if (gbt_calls_back(&set->boosters[k])) return false;
    cells = fmax(cells, cells_in_round(&set->boosters[k]));
  }
  const int32_t threads = set->context->threads;
  const double sharing = fmin(cells / CELLS_PER_SHARING_THREAD, 0.75 * threads);
  return cells <= MOST_CELLS && (double)esp_min(set->count, threads) > sharing;
}

static void close_runners(void *memory) {
  side_by_side *all = memory;
  for (int32_t i = 0; i < all->runner_count; i++) esp_close(&all->runners[i].context);
}

void gbt_cpu_admit_side_by_side(gbt_set *set) {
  if (!gains(set)) return;
  esp_context *context = set->context;
  const int32_t runners = (int32_t)esp_min(set->count, context->threads);
  side_by_side *all =
      esp_own(context, sizeof *all + (size_t)runners * sizeof(runner), close_runners);
  if (!all) return;
  all->set = set;
  all->groups = ESP_NEW(context, gbt_groups, set->count);
  all->held = ESP_NEW(context, bool, set->count);
  while (all->runner_count < runners)
    all->runners[all->runner_count++].context = esp_open(ESP_CPU, 1);
  for (int32_t k = 0; k < set->count && gbt_start_host_scores(context, &set->boosters[k]); k++) {
    gbt_booster *booster = &set->boosters[k];
    booster->most_queued_rounds = 1;
    if (k > 0 && booster[-1].backend == booster->backend) {
      all->groups[k] = all->groups[k - 1];
    } else {
      gbt_make_groups(context, booster->backend->table, 1, 1, &all->groups[k]);
    }
  }
  set->advance = advance;
  set->workspace = all;
}
