// Boosters side by side on a card. One launch serves them all: each block takes a booster, runs its
// rounds for a moment (block/round.cuh), and then takes one that waits. If none does, it helps
// another block (block/team.cuh).
//
// Each booster has two logs, so that the host takes in the trees of one launch during the next.
#include <initializer_list>
#include <utility>

#include "gbt/cuda/block/round.cuh"
#include "gbt/cuda/booster.cuh"
#include "gbt/rounds.h"

namespace {

constexpr int32_t MOST_THREADS = 512, WARP_BYTES = WARP_WORDS * sizeof(uint32_t);
static_assert(3 * WARP_BYTES >= sizeof(SampleCounts) && 3 * WARP_BYTES >= sizeof(LaneSums));

// The logs of all boosters for one launch, and the most that one round may need of them.
constexpr int64_t LOG_BYTES = 512 << 20, MOST_ROUND_BYTES = 16 << 20;
constexpr int32_t MOST_QUEUED_ROUNDS = 64;

// A booster gives up its block after about 25 ms, so that slow and quick ones end a launch
// together.
constexpr int64_t TICKS_PER_RUN = 40000000;

// A launch has at most this many runs for each block, so that the caller can poll.
constexpr int32_t RUNS_PER_BLOCK = 8;

// For the same reason, launches follow each other for only so long.
constexpr double SECONDS_PER_ADVANCE = 0.25;

// One booster's part in a launch.
struct Run {
  int32_t booster, first_round;
  int32_t rounds; // at most; afterwards, how many were run
  int32_t first_sum;
  GrownCounts grown; // afterwards
};

// What the blocks of a launch have taken so far.
struct Taken {
  int32_t runs, scratch;
};

// On the card.
struct Queue {
  const BlockBooster *boosters;
  Run *runs;
  Team *teams; // one for each run
  Taken *taken;
  esp_sum *sums;
  int64_t scratch_bytes; // of each block that runs boosters
};

template <class... T>
__device__ __forceinline__ void shift(int64_t bytes, T *&...pointers) {
  ((pointers =
        pointers ? reinterpret_cast<T *>(reinterpret_cast<char *>(pointers) + bytes) : nullptr),
   ...);
}

__device__ __forceinline__ void take_booster(const Queue &queue, int32_t number, int32_t scratch,
                                             BlockBooster &own) {
  const auto *from = reinterpret_cast<const uint64_t *>(&queue.boosters[number]);
  for (uint32_t i = threadIdx.x; i < sizeof own / sizeof *from; i += blockDim.x) {
    reinterpret_cast<uint64_t *>(&own)[i] = from[i];
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    State &state = own.state;
    gbt_refit &refit = own.refit;
    shift(scratch * queue.scratch_bytes, state.gradients, state.row_lists, state.open, state.gaps,
          state.growth.pool.sums, state.growth.pool.counts, own.pair_lists, own.splits,
          refit.leaves, refit.keys, refit.nodes, refit.totals);
  }
  __syncthreads();
}

__device__ __forceinline__ void lead(const Queue &queue, int32_t index, int32_t scratch,
                                     BlockBooster &own) {
  Team &team = queue.teams[index];
  if (threadIdx.x == 0) atomicExch(&team.leader, scratch + 1);
  const Run run = queue.runs[index];
  take_booster(queue, run.booster, scratch, own);
  const int64_t deadline = clock64() + TICKS_PER_RUN;
  int32_t done = 0;
  do {
    if (threadIdx.x == 0 && poll(team.helpers) > 0) own.team = &team;
    run_round(own, run.first_round + done, queue.sums + run.first_sum + done * own.metric_count);
  } while (++done < run.rounds && !__syncthreads_or(clock64() > deadline));
  if (threadIdx.x == 0) {
    atomicExch(&team.ended, 1);
    queue.runs[index].rounds = done;
    queue.runs[index].grown = *own.state.grown;
    *own.state.grown = {};
  }
}

// The run must have been taken, so that its leader is running.
__device__ __forceinline__ void help(const Queue &queue, int32_t index, BlockBooster &own) {
  Team &team = queue.teams[index];
  const bool joins =
      threadIdx.x == 0 && !poll(team.ended) && atomicAdd(&team.helpers, 1) < MOST_HELPERS;
  if (!__syncthreads_or(joins)) return;
  while (poll(team.leader) == 0) continue;
  take_booster(queue, queue.runs[index].booster, poll(team.leader) - 1, own);
  help_to_search(own, team);
}

__global__ void __launch_bounds__(MOST_THREADS, 1) run_boosters(const Queue queue, int32_t count) {
  __shared__ BlockBooster own;
  __shared__ int32_t index, scratch;
  for (bool is_first = true;; is_first = false) {
    __syncthreads();
    if (threadIdx.x == 0) {
      index = atomicAdd(&queue.taken->runs, 1);
      if (is_first && index < count) scratch = atomicAdd(&queue.taken->scratch, 1);
    }
    __syncthreads();
    if (index >= count) break;
    lead(queue, index, scratch, own);
  }
  // The runs that were taken last are likely to end last. Each helper starts at another of them.
  const int32_t last_runs = min(count, static_cast<int32_t>(gridDim.x));
  for (int32_t k = 0; k < last_runs; k++) help(queue, count - 1 - (index + k) % last_runs, own);
}

// The boosters with one of their logs, and the launch that last wrote to it.
struct Launch {
  const BlockBooster *boosters; // on the card
  Workspace *workspaces;
  Run *runs;
  int32_t count, sum_count;
};

// On the host.
struct SideBySide {
  Gpu gpu; // its stream only launches; the workspaces have another
  Queue queue;
  int32_t most_runs;
  int32_t next; // the booster that has waited longest
  Launch ended, running;
  int32_t *untaken; // for each booster: its rounds in the launch that has ended
};

int32_t metrics_on_card(const gbt_booster &booster) {
  return booster.backend_evaluates ? booster.evaluation.count : 0;
}

void plan_runs(const gbt_set &set, SideBySide &all) {
  Launch &launch = all.running;
  for (int32_t looked = 0; looked < set.count && launch.count < all.most_runs; looked++) {
    const gbt_booster &booster = set.boosters[all.next];
    const int32_t untaken = all.untaken[all.next];
    const int32_t rounds = min(gbt_next_run(&booster) - untaken, booster.most_queued_rounds);
    if (rounds > 0) {
      launch.runs[launch.count++] = {
          all.next, booster.round + untaken, rounds, launch.sum_count, {}};
      launch.sum_count += rounds * metrics_on_card(booster);
    }
    all.next = (all.next + 1) % set.count;
  }
}

void start_launch(const Gpu &gpu, Queue queue, const Launch &launch) {
  queue.boosters = launch.boosters;
  gpu.upload(queue.runs, launch.runs, launch.count);
  gpu.zero(queue.teams, launch.count);
  gpu.zero(queue.taken, 1);
  gpu.zero(queue.sums, launch.sum_count);
  const int32_t warps =
      min(MOST_THREADS / WARP, (gpu.shared_bytes - STATIC_SHARED_BYTES) / WARP_BYTES);
  const int32_t blocks = min(launch.count * (1 + MOST_HELPERS), gpu.multiprocessors);
  gpu.launch(run_boosters,
             {static_cast<uint32_t>(blocks), warps * WARP, static_cast<size_t>(warps) * WARP_BYTES},
             queue, launch.count);
}

// Leaves the launch without runs.
void take_runs(const gbt_set &set, Launch &launch, const esp_sum *sums, int32_t *untaken) {
  for (const Run *run = launch.runs; run < launch.runs + launch.count; run++) {
    gbt_booster *booster = &set.boosters[run->booster];
    gbt_grown grown;
    if (esp_ok(set.context) &&
        gbt_cuda_fetch_trees(launch.workspaces[run->booster], run->grown, grown))
      gbt_take_rounds(booster->backend, booster, run->rounds, &grown,
                      sums ? sums + run->first_sum : nullptr);
    untaken[run->booster] = 0;
  }
  launch.count = launch.sum_count = 0;
}

// Every round that has run is taken in before it returns.
bool advance(gbt_set *set) {
  SideBySide &all = *static_cast<SideBySide *>(set->workspace);
  const Gpu &gpu = all.gpu;
  Launch &running = all.running;
  esp_vector *host_sums = static_cast<Backend *>(set->boosters->backend)->metric_sums;
  const esp_sum *sums = nullptr;
  const double deadline = esp_seconds() + SECONDS_PER_ADVANCE;
  do {
    if (gpu.ok() && (all.ended.count == 0 || esp_seconds() < deadline)) plan_runs(*set, all);
    if (running.count > 0) start_launch(gpu, all.queue, running);
    take_runs(*set, all.ended, sums, all.untaken);
    gpu.download(running.runs, all.queue.runs, running.count);
    sums = fetch(gpu, host_sums, all.queue.sums, running.sum_count);
    for (const Run *run = running.runs; run < running.runs + running.count; run++)
      all.untaken[run->booster] = run->rounds;
    std::swap(all.ended, running);
  } while (all.ended.count > 0);
  return gpu.ok();
}

// If the booster drops its trees, each round overwrites the last.
int64_t logged_rounds(const gbt_booster &booster) {
  return booster.drops_trees ? 1 : booster.most_queued_rounds;
}

BlockBooster lay_out_booster(Workspace &workspace, Arena &arena, int64_t log_bytes,
                             int32_t *metrics) {
  gbt_booster &booster = *workspace.booster;
  State &state = workspace.state;
  const int64_t logged =
      esp_max(1, esp_min(log_bytes / gbt_cuda_round_bytes(workspace), MOST_QUEUED_ROUNDS));
  booster.most_queued_rounds =
      booster.drops_trees ? MOST_QUEUED_ROUNDS : static_cast<int32_t>(logged);
  arena.reuse_scratch();
  gbt_cuda_lay_out_log(workspace, arena, logged_rounds(booster));
  for (const auto part :
       {gbt_cuda_lay_out_booster, gbt_cuda_lay_out_gradient, gbt_cuda_lay_out_sample,
        gbt_cuda_lay_out_grow, gbt_cuda_lay_out_refit, gbt_cuda_lay_out_evaluate}) {
    part(workspace, arena);
  }
  for (int32_t k = 0; k < metrics_on_card(booster); k++)
    metrics[k] = booster.evaluation.evaluators[k].id;
  return {state,
          workspace.evaluation,
          workspace.refit,
          booster.evaluated_scores,
          arena.clone(metrics, metrics_on_card(booster)),
          metrics_on_card(booster),
          booster.objective.loss->has_kink,
          booster.drops_trees,
          booster.tie_width,
          arena.scratch<gbt_pair>(2 * state.codes.rows * state.objective.trees_per_round),
          arena.scratch<gbt_split>(int64_t{2} * state.capacity.batch *
                                   state.growth.params.tree_columns),
          nullptr};
}

} // namespace

// A block computes the gradients of a row from that row alone, and reads only dense codes. It fits
// no lines.
bool gbt_cuda_suits_block(const Workspace &workspace) {
  return !gbt_is_joint(workspace.state.objective.loss) && workspace.table->layout.sparse == 0 &&
         !gbt_has_lines(workspace.booster) && gbt_cuda_round_bytes(workspace) <= MOST_ROUND_BYTES;
}

void gbt_cuda_admit_in_blocks(gbt_set *set, Workspace *workspaces) {
  esp_context *context = set->context;
  const Gpu gpu = workspaces->gpu;
  int64_t most_metrics = 0;
  for (int32_t k = 0; k < set->count; k++) {
    gbt_cuda_describe(gpu, set->boosters[k], true, GBT_SIDE_POOL_BYTES, workspaces[k]);
    most_metrics = esp_max(most_metrics, set->boosters[k].evaluation.count);
  }
  const int32_t leaders = min(set->count, gpu.multiprocessors),
                most_runs = min(set->count, RUNS_PER_BLOCK * leaders);
  SideBySide *all = ESP_NEW(context, SideBySide, 1);
  Workspace *second_logs = ESP_NEW(context, Workspace, set->count);
  BlockBooster *boosters = ESP_NEW(context, BlockBooster, 2 * int64_t{set->count});
  BlockBooster *seconds = boosters ? boosters + set->count : nullptr;
  int32_t *metrics = ESP_NEW(context, int32_t, most_metrics);
  int32_t *untaken = ESP_NEW(context, int32_t, set->count);
  Run *runs = ESP_NEW(context, Run, 2 * int64_t{most_runs});
  Gpu copying;
  if (!copying.open(context)) return;
  const int64_t room = gpu.room(), log_bytes = esp_min(LOG_BYTES, room / 8) / set->count;
  const auto lay_out = [&](Arena &arena) {
    for (int32_t k = 0; k < set->count; k++) {
      seconds[k] = boosters[k] = lay_out_booster(workspaces[k], arena, log_bytes, metrics);
      second_logs[k] = workspaces[k];
      gbt_cuda_lay_out_log(second_logs[k], arena, logged_rounds(set->boosters[k]));
      seconds[k].state = second_logs[k].state;
    }
    const Queue queue = {nullptr,
                         arena.take<Run>(most_runs),
                         arena.take<Team>(most_runs),
                         arena.take<Taken>(1),
                         arena.take<esp_sum>(most_metrics * most_runs * MOST_QUEUED_ROUNDS),
                         arena.scratch_bytes()};
    const Launch first = {arena.clone(boosters, set->count), workspaces, runs, 0, 0};
    const Launch second = {arena.clone(seconds, set->count), second_logs, runs + most_runs, 0, 0};
    *all = {gpu, queue, most_runs, 0, first, second, untaken};
  };
  if (Arena::measure(gpu, lay_out, leaders) > room || !Arena::fill(gpu, lay_out, leaders)) return;
  for (int32_t k = 0; k < set->count; k++) {
    gbt_cuda_start_booster(workspaces[k]);
    workspaces[k].gpu = second_logs[k].gpu = copying;
  }
  if (!gpu.finish()) return;
  set->advance = advance;
  set->workspace = all;
}
