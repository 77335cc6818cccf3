// Chooses a step's winner by the pairwise likelihood ratio (Hyvarinen and Smith, 2013), exactly,
// from a small share of the pairs.
//
// Candidate i has the penalty sum_j min(0, D_ij)^2, and the lowest wins. Each D_ij is unknown,
// screened (known within a proven error, from float) or exact, which puts bounds on each penalty.
// Rounding is monotonic and the bounds are summed in the same order as the penalty, so they hold
// to the last bit. A candidate whose lower bound passes another's upper bound has lost. Rounds go
// on until one is left:
//
// - The likeliest winner asks for all its pairs, to set a low upper bound.
// - The others ask for the few pairs most likely to sink them, and for more in each round.
//
// What is likely comes from earlier steps, since removing one variable leaves most pairs almost as
// they were. These guesses, like the screened values, change only how much work is done. The
// winner is the one that exact values for all pairs would give, on any device.
#include "base/threads.h"
#include "lingam/order/ratios.h"

enum { QUOTA_GROWTH = 3 };

// However short the columns, booking this many pairs costs the host as much as another round.
enum { MOST_SPARE_PAIRS = 512 };

typedef struct {
  float gain;
  int32_t group, other;
} wish;

typedef struct {
  double lower, upper, expected; // the penalty
  int32_t unknown, refinable;    // pairs with no value, and those whose exact value would matter
  int32_t wishes;
  bool racing, leading;
} runner;

struct lingam_race {
  lingam_search *search;
  lingam_ledger ledger;
  int64_t quota;          // the pairs that a runner may ask for in this round
  runner *runners;        // [problem][variable]
  wish *wishes;           // [problem][variable][groups * p]
  int64_t *field, racing; // the numbers of the runners still racing, ascending, and their count
};

static double penalty(double difference) {
  const double negative = difference < 0 ? difference : 0;
  return negative * negative;
}

static bool is_open(const lingam_race *race, const lingam_estimate *known) {
  const int32_t level = lingam_level(&race->ledger, known);
  return level == LINGAM_UNKNOWN ||
         (level == LINGAM_SCREENED && (race->search->scores || known->value < known->error));
}

static void review(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const lingam_race *race = data;
  const lingam_search *search = race->search;
  const int64_t problem = race->field[index] / search->p;
  const int32_t i = (int32_t)(race->field[index] % search->p);
  const int32_t *unordered = search->unordered + problem * search->p;
  runner found = {.racing = true};
  for (int32_t group = 0; group < search->groups; group++) {
    const lingam_estimate *row =
        lingam_differences(&race->ledger, problem * search->groups + group, i);
    double lower = 0, upper = 0, expected = 0;
    for (int32_t k = 0; k < search->left; k++) {
      if (unordered[k] == i) continue;
      const lingam_estimate *known = &row[unordered[k]];
      expected += penalty(known->value);
      if (lingam_level(&race->ledger, known) == LINGAM_UNKNOWN) {
        found.unknown++;
        continue;
      }
      found.refinable += is_open(race, known);
      lower += penalty(known->value + lingam_error(&race->ledger, known));
      upper += penalty(known->value - lingam_error(&race->ledger, known));
    }
    const double weight = lingam_group_weight(search, group);
    found.lower += weight * lower;
    found.upper += weight * upper;
    found.expected += weight * expected;
  }
  if (found.unknown) found.upper = (double)INFINITY;
  race->runners[race->field[index]] = found;
}

// Judges one problem's part of the field. Of equal penalties, the lowest column's wins.
static void judge(lingam_race *race, const int64_t *field, int64_t count) {
  lingam_search *search = race->search;
  runner *best = &race->runners[field[0]], *leader = NULL;
  bool settled = true;
  for (int64_t k = 0; k < count; k++) {
    runner *next = &race->runners[field[k]];
    if (next->upper < best->upper) best = next;
    settled &= next->unknown + next->refinable == 0;
  }
  if (search->scores && !settled) return;
  int64_t racing = 0;
  for (int64_t k = 0; k < count; k++) {
    runner *next = &race->runners[field[k]];
    if (search->scores && field[k] < search->p) search->scores[field[k]] = -next->lower;
    next->racing = next->lower < best->upper || (next->lower == best->upper && next <= best);
    racing += next->racing;
    if (next->racing && (!leader || next->expected < leader->expected)) leader = next;
  }
  if (leader) leader->leading = true;
  if (racing > 1) return;
  best->racing = false;
  search->winners[field[0] / search->p] = (int32_t)((best - race->runners) % search->p);
}

static void thin_field(lingam_race *race) {
  const int64_t p = race->search->p;
  for (int64_t first = 0, end = 0; first < race->racing; first = end) {
    while (end < race->racing && race->field[end] / p == race->field[first] / p) end++;
    judge(race, race->field + first, end - first);
  }
  int64_t kept = 0;
  for (int64_t k = 0; k < race->racing; k++) {
    if (race->runners[race->field[k]].racing) race->field[kept++] = race->field[k];
  }
  race->racing = kept;
}

// Puts `item` in the place of heap[at], in a heap with the least gain on top.
static void sift_down(wish *heap, int64_t size, int64_t at, wish item) {
  for (int64_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
    if (child + 1 < size && heap[child + 1].gain < heap[child].gain) child++;
    if (heap[child].gain >= item.gain) break;
    heap[at] = heap[child];
  }
  heap[at] = item;
}

// Keeps the `room` wishes of greatest gain, and returns how many are held.
static int32_t offer(wish *heap, int32_t size, int64_t room, wish item) {
  if (size == room) {
    if (item.gain > heap[0].gain) sift_down(heap, size, 0, item);
    return size;
  }
  heap[size++] = item;
  for (int64_t at = size / 2 - 1; at >= 0 && size == room; at--)
    sift_down(heap, size, at, heap[at]);
  return size;
}

// How far a better value should raise the lower bound. Failing that, small values may change sign.
static float gain_of(const lingam_race *race, const lingam_estimate *known) {
  if (known->value >= 0) return (float)-known->value;
  const double counted = lingam_level(&race->ledger, known) == LINGAM_UNKNOWN
                             ? 0
                             : penalty(known->value + known->error);
  return (float)(penalty(known->value) - counted);
}

static wish *wishes_of(const lingam_race *race, int64_t number) {
  return race->wishes + number * race->search->groups * race->search->p;
}

static void make_wishes(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const lingam_race *race = data;
  const lingam_search *search = race->search;
  const int64_t number = race->field[index], problem = number / search->p;
  const int32_t i = (int32_t)(number % search->p);
  const int32_t *unordered = search->unordered + problem * search->p;
  runner *own = &race->runners[number];
  const bool wants_all = own->leading && own->upper > 2 * own->lower;
  // Double precision waits for the unknown pairs, if they can all be had now.
  const bool unknown_only = own->unknown && (wants_all || own->unknown <= race->quota);
  for (int32_t group = 0; group < search->groups; group++) {
    const lingam_estimate *row =
        lingam_differences(&race->ledger, problem * search->groups + group, i);
    for (int32_t k = 0; k < search->left; k++) {
      const lingam_estimate *known = &row[unordered[k]];
      if (unordered[k] == i || !is_open(race, known)) continue;
      if (unknown_only && lingam_level(&race->ledger, known) != LINGAM_UNKNOWN) continue;
      const wish item = {gain_of(race, known), group, unordered[k]};
      own->wishes =
          offer(wishes_of(race, number), own->wishes, wants_all ? INT64_MAX : race->quota, item);
    }
  }
}

static bool grant_wishes(lingam_race *race) {
  const lingam_search *search = race->search;
  for (int64_t k = 0; k < race->racing; k++) {
    const int64_t number = race->field[k];
    const int32_t first_table = (int32_t)(number / search->p) * search->groups;
    const wish *wishes = wishes_of(race, number);
    for (const wish *next = wishes; next < wishes + race->runners[number].wishes; next++) {
      if (!lingam_ledger_request(&race->ledger, first_table + next->group,
                                 (int32_t)(number % search->p), next->other)) {
        return false;
      }
    }
  }
  return true;
}

bool lingam_race_run(lingam_race *race) {
  lingam_search *search = race->search;
  esp_context *context = search->engine->context;
  lingam_ledger_next_step(&race->ledger);
  race->racing = 0;
  for (int64_t problem = 0; problem < search->problems; problem++) {
    for (int32_t k = 0; k < search->left && search->winners[problem] == LINGAM_UNDECIDED; k++) {
      const int64_t number = problem * search->p + search->unordered[problem * search->p + k];
      if (search->roles[number] == LINGAM_CANDIDATE) race->field[race->racing++] = number;
    }
  }
  const int64_t row_length = (int64_t)search->groups * search->left;
  const int64_t pairs_per_call = esp_min(
      MOST_SPARE_PAIRS, (int64_t)(search->engine->rows_per_call * search->groups / search->rows));
  const double work = 3.0 * (double)row_length;
  for (int64_t least = 1;; least = esp_min(QUOTA_GROWTH * race->quota, row_length)) {
    if (!esp_parallel_polled(context, race->racing, work, review, race)) return false;
    thin_field(race);
    if (race->racing == 0) return true;
    race->quota = esp_max(least, pairs_per_call / race->racing);
    if (!esp_parallel_polled(context, race->racing, work, make_wishes, race) ||
        !grant_wishes(race) || !lingam_ledger_settle(&race->ledger) ||
        !esp_poll(context, ESP_NO_PROGRESS)) {
      return false;
    }
  }
}

lingam_race *lingam_race_new(lingam_search *search) {
  esp_context *context = search->engine->context;
  const int64_t runners = (int64_t)search->problems * search->p;
  lingam_race *race = ESP_NEW(context, lingam_race, 1);
  if (!race) return NULL;
  *race = (lingam_race){.search = search,
                        .runners = ESP_NEW(context, runner, runners),
                        .wishes = ESP_NEW(context, wish, runners * search->groups * search->p),
                        .field = ESP_NEW(context, int64_t, runners)};
  return lingam_ledger_open(&race->ledger, search) ? race : NULL;
}
