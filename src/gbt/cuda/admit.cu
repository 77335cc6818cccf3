// Giving the card's memory to boosters that take turns with the whole card, or overlap on it.
//
// Where it is short, the pool of histograms shrinks first. After that the table leaves the card,
// and is streamed. What a booster keeps for each row must fit.
#include <initializer_list>

#include "gbt/cuda/booster.cuh"
#include "gbt/cuda/stream.cuh"

namespace {

// The host takes in one log while the card fills the next, so the card waits only for the last.
constexpr int64_t LOG_BYTES = 4 << 20, MOST_QUEUED_ROUNDS = 512;

// A larger block of a streamed table would make its launches too long.
constexpr int64_t MOST_BLOCK_BYTES = 256 << 20;

void lay_out_log(Workspace &workspace, Arena &arena) {
  gbt_booster &booster = *workspace.booster;
  booster.most_queued_rounds = static_cast<int32_t>(esp_max(
      1, esp_min(workspace.log_bytes / gbt_cuda_round_bytes(workspace), MOST_QUEUED_ROUNDS)));
  gbt_cuda_lay_out_log(workspace, arena, booster.most_queued_rounds);
  workspace.evaluation.sums =
      arena.zeroed<esp_sum>(int64_t{booster.most_queued_rounds} * booster.evaluation.count);
}

struct Plan {
  Backend &backend;
  gbt_booster *boosters;
  Workspace *workspaces;
  int32_t count;
  int64_t room; // on the card
  int64_t rows_at_once;
  Groups groups;
  Gpu gpu;    // which may stand for a share of the card
  bool apart; // whether each booster has its own scratch memory

  void operator()(Arena &arena) const {
    Groups placed = groups;
    placed.codes = arena.take<uint8_t>(rows_at_once * groups.row_bytes);
    const gbt_unbinned unbinned = gbt_cuda_lay_out_unbinned(boosters, count, arena);
    for (Workspace *own = workspaces; own < workspaces + count; own++) {
      own->rows_at_once = rows_at_once;
      own->linear.unbinned = unbinned;
      own->log_bytes = esp_min(LOG_BYTES, room / 64);
      gbt_cuda_use_groups(*own, placed);
      if (!apart) arena.reuse_scratch();
      for (const auto part :
           {gbt_cuda_lay_out_booster, lay_out_log, gbt_cuda_lay_out_gradient,
            gbt_cuda_lay_out_sample, gbt_cuda_lay_out_grow, gbt_cuda_lay_out_row_nodes,
            gbt_cuda_lay_out_wide, gbt_cuda_lay_out_sorted_search, gbt_cuda_lay_out_search,
            gbt_cuda_lay_out_refit, gbt_cuda_lay_out_vector_leaves, gbt_cuda_lay_out_linear,
            gbt_cuda_lay_out_evaluate}) {
        part(*own, arena);
      }
    }
  }

  // Returns the bytes that the boosters then need.
  int64_t use_pool(int64_t pool_bytes) {
    int32_t width = WARP;
    for (int32_t k = 0; k < count; k++) {
      gbt_cuda_describe(gpu, boosters[k], false, pool_bytes, workspaces[k]);
      width = min(width, gbt_cuda_group_width(workspaces[k]));
    }
    groups = gbt_cuda_plan_groups(backend.gpu, backend.table->layout, width);
    return Arena::measure(backend.gpu, *this);
  }

  // Leaves a tenth of the room that the rest does not need. Returns the share of the pool that
  // fits.
  double fit_pool() {
    const int64_t most = use_pool(GBT_POOL_BYTES);
    if (most <= room && is_resident(backend)) return 1;
    const int64_t least = use_pool(0), spare = room - least;
    const int64_t pool_bytes = esp_max(0, esp_min(spare - spare / 10, GBT_POOL_BYTES));
    if (use_pool(pool_bytes) > room) use_pool(pool_bytes / 2);
    return static_cast<double>(spare) / static_cast<double>(esp_max(1, most - least));
  }

  RowBlocks plan_blocks() {
    Backend &own = backend;
    own.table_memory->give_back();
    own.codes = {own.codes.features, own.codes.rows, 0, nullptr, nullptr, nullptr};
    room = own.gpu.room();
    rows_at_once = 0;
    fit_pool();
    int64_t list_bytes = 0;
    for (int32_t k = 0; k < count; k++)
      list_bytes = esp_max(list_bytes, gbt_cuda_block_row_bytes(workspaces[k]));
    const int64_t spare = room - Arena::measure(own.gpu, *this);
    const RowBlocks blocks =
        RowBlocks::within(*own.table, esp_min(spare / Stream::LEAST_PLACES, MOST_BLOCK_BYTES),
                          esp_ceil_div(groups.row_bytes + list_bytes, Stream::LEAST_PLACES));
    rows_at_once = blocks.rows;
    return blocks;
  }
};

} // namespace

bool gbt_cuda_admit(gbt_backend *backend, gbt_booster *boosters, int32_t count) {
  Backend &own = *static_cast<Backend *>(backend);
  Workspace *workspaces = ESP_NEW(own.context, Workspace, count);
  if (!workspaces) return false;
  Plan plan = {own, boosters, workspaces, count, own.gpu.room(), own.codes.rows,
               {},  own.gpu,  false};
  // A set that does not fit is tried again one booster at a time, so it leaves the table in place.
  const bool resident = is_resident(own) && (plan.fit_pool() >= 0.25 || count > 1);
  for (int32_t k = 0; k < count && !resident; k++) {
    if (!gbt_has_lines(&boosters[k]) && !boosters[k].vector_leaves) continue;
    return esp_fail(own.context, ESP_ERROR_GPU_MEMORY,
                    "The GPU is out of memory: under `%s` the table must fit on the card.",
                    boosters[k].vector_leaves ? "multi_strategy = \"multi_output_tree\""
                                              : "linear_tree");
  }
  const RowBlocks blocks = resident ? RowBlocks{} : plan.plan_blocks();
  if (!Arena::fill(own.gpu, plan)) return false;
  Stream *stream = resident ? nullptr : Stream::open(own.gpu, blocks);
  if (resident) gbt_cuda_pack_groups(workspaces[0]);
  for (int32_t k = 0; k < count && own.gpu.ok(); k++) {
    workspaces[k].stream = stream;
    gbt_cuda_start_booster(workspaces[k]);
    gbt_cuda_record_grow(workspaces[k]);
  }
  return own.gpu.ok();
}

bool gbt_cuda_admit_apart(gbt_set *set, int32_t multiprocessors) {
  Workspace *workspaces = ESP_NEW(set->context, Workspace, set->count);
  if (!workspaces) return false;
  const int64_t room = static_cast<Backend *>(set->boosters->backend)->gpu.room();
  // Calls `use(plan, bytes)` for the boosters of each table.
  const auto for_each_plan = [&](auto use) {
    for (int32_t first = 0, end = 0; first < set->count && esp_ok(set->context); first = end) {
      Backend &own = *static_cast<Backend *>(set->boosters[first].backend);
      while (end < set->count && set->boosters[end].backend == &own) end++;
      Plan plan = {own,
                   set->boosters + first,
                   workspaces + first,
                   end - first,
                   room,
                   own.codes.rows,
                   {},
                   own.gpu,
                   true};
      plan.gpu.multiprocessors = multiprocessors;
      use(plan, plan.use_pool(GBT_POOL_BYTES));
    }
  };
  int64_t needed = 0;
  for_each_plan([&](const Plan &, int64_t bytes) { needed += bytes; });
  if (needed > room / 2) return false;
  for_each_plan([](const Plan &plan, int64_t) {
    if (Arena::fill(plan.gpu, plan)) gbt_cuda_pack_groups(*plan.workspaces);
    plan.gpu.finish();
  });
  for (Workspace *own = workspaces; own < workspaces + set->count && own->gpu.open(set->context);
       own++) {
    own->gpu.multiprocessors = multiprocessors;
    gbt_cuda_start_booster(*own);
    gbt_cuda_record_grow(*own);
  }
  return esp_ok(set->context);
}
