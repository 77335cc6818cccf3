// A few boosters that overlap on a card. Each has its own stream and memory, and plans its launches
// for a share of the multiprocessors. A round on a small table mostly waits for its own launches,
// so several take little longer than one.
#include "gbt/cuda/booster.cuh"
#include "gbt/rounds.h"

namespace {

// The boosters stop about this often, so that the caller can poll.
constexpr double SECONDS_PER_ADVANCE = 0.05;

// The driver has so many queues for all streams, unless the user asks it for more.
constexpr int32_t MOST_SHARES = 8;

// On the host.
struct Overlap {
  int32_t most_rounds;
  int32_t rounds[MOST_OVERLAPPED];
};

// The boosters' rounds are queued in turn, so that no stream waits for the host to fill another.
bool advance(gbt_set *set) {
  Overlap &all = *static_cast<Overlap *>(set->workspace);
  const double start = esp_seconds();
  int32_t longest = 0;
  for (int32_t k = 0; k < set->count; k++) {
    const gbt_booster &booster = set->boosters[k];
    all.rounds[k] = min(min(gbt_next_run(&booster), booster.most_queued_rounds), all.most_rounds);
    longest = max(longest, all.rounds[k]);
  }
  for (int32_t round = 0; round < longest; round++) {
    for (int32_t k = 0; k < set->count; k++) {
      gbt_booster *booster = &set->boosters[k];
      if (round < all.rounds[k] && !gbt_queue_round(booster->backend, booster)) return false;
    }
  }
  for (int32_t k = 0; k < set->count && esp_ok(set->context); k++) {
    gbt_booster *booster = &set->boosters[k];
    gbt_grown grown;
    const esp_sum *sums = nullptr;
    if (all.rounds[k] > 0 && booster->backend->collect(booster->backend, booster, &grown, &sums))
      gbt_take_rounds(booster->backend, booster, all.rounds[k], &grown, sums);
  }
  if (longest == all.most_rounds && esp_seconds() - start < SECONDS_PER_ADVANCE / 2)
    all.most_rounds *= 2;
  return esp_ok(set->context);
}

} // namespace

void gbt_cuda_admit_overlapped(gbt_set *set) {
  Overlap *all = ESP_NEW(set->context, Overlap, 1);
  const int32_t whole = static_cast<Backend *>(set->boosters->backend)->gpu.multiprocessors;
  // Most launches leave some of their blocks idle, so the shares may add up to more than the card.
  const int32_t share = max(1, 3 * whole / 2 / min(set->count, MOST_SHARES));
  if (!all || !gbt_cuda_admit_apart(set, share)) return;
  all->most_rounds = 2;
  set->advance = advance;
  set->workspace = all;
}
