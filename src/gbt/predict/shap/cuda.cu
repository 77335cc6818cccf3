// Summing SHAP terms on the GPU. A warp walks one pass for one tile of rows and stores each term in
// a place of its own. The places of a cell lie together in the plan's order, and a second kernel
// adds them in that order. So trees run side by side, even for one row, and give the CPU's sums.
#include <stdlib.h>

#include "gbt/predict/predict_cuda.cuh"
#include "gbt/predict/shap/walk.h"

namespace {

static_assert(GBT_TILE_ROWS == WARP, "a tile is a warp");

constexpr int32_t WALK_WARPS = 2, WALK_THREADS = WALK_WARPS * WARP;
constexpr int32_t WALK_BLOCKS = 10; // on a multiprocessor: few enough that no registers spill
constexpr int32_t ADD_THREADS = 128, LOADS_IN_FLIGHT = 16;
constexpr int32_t LAUNCHES_PER_POLL = 8;

// For each of the terms, the result, and frames that do not fit in shared memory.
// ESPALIER_POOL_BYTES lowers it, so that tests can make small jobs pass through in pieces.
int64_t buffer_bytes() {
  const char *limit = getenv("ESPALIER_POOL_BYTES");
  return esp_min(limit ? strtoll(limit, nullptr, 10) : INT64_MAX, int64_t{1} << 28);
}

struct Rows {
  int64_t first, count;

  __host__ __device__ int64_t tiles() const {
    return esp_ceil_div(count, WARP);
  }
};

struct Work {
  gbt_shap_batch batch;
  gbt_codes data;
  const uint32_t *level_sets;
  int32_t *first_places; // of each slot, and then the end
  gbt_lanes *places;     // tile by tile
  gbt_shap_frame *frames;
  int32_t depth;
};

template <bool PAIRS, bool SHARED_FRAMES>
__global__ void __launch_bounds__(WALK_THREADS, WALK_BLOCKS)
    walk(const Work work, const Rows rows) {
  const int64_t warp = grid_thread() / WARP, tiles = rows.tiles();
  gbt_shap_tile tile = {};
  tile.frames = SHARED_FRAMES ? reinterpret_cast<gbt_shap_frame *>(dynamic_shared) +
                                    threadIdx.x / WARP * work.depth
                              : work.frames + warp * work.depth;
  tile.level_sets = work.level_sets;
  tile.pairs = PAIRS;
  tile.lane = static_cast<int32_t>(threadIdx.x % WARP);
  tile.data = &work.data;
  for (int64_t job = warp; job < tiles * work.batch.pass_count; job += grid_threads() / WARP) {
    const int64_t row = job % tiles * WARP + tile.lane;
    if (row >= rows.count) continue;
    tile.row = rows.first + row;
    tile.slots = work.places + job % tiles * work.batch.term_count;
    gbt_shap_walk(&tile, &work.batch, static_cast<int32_t>(job / tiles));
  }
}

// `sums` starts at the first of these rows, and its cells are `stride` apart.
__global__ void __launch_bounds__(ADD_THREADS)
    add_terms(const Work work, const Rows rows, double *sums, int64_t stride) {
  const int64_t tiles = rows.tiles(), lane = threadIdx.x % WARP;
  for (int64_t job = grid_thread() / WARP; job < tiles * work.batch.slot_count;
       job += grid_threads() / WARP) {
    const int64_t slot = job / tiles, row = job % tiles * WARP + lane;
    if (row >= rows.count) continue;
    const gbt_lanes *places = work.places + job % tiles * work.batch.term_count;
    double *cell = sums + work.batch.cells[slot] * stride + row;
    double sum = *cell;
    const int32_t end = work.first_places[slot + 1];
    int32_t place = work.first_places[slot];
    for (; place + LOADS_IN_FLIGHT <= end; place += LOADS_IN_FLIGHT) {
      double terms[LOADS_IN_FLIGHT];
      for (int32_t k = 0; k < LOADS_IN_FLIGHT; k++) terms[k] = places[place + k][lane];
      for (const double term : terms) sum += term;
    }
    for (; place < end; place++) sum += places[place][lane];
    *cell = sum;
  }
}

// Replaces each term's slot by its place: a stable counting sort.
void place_terms(const gbt_shap_batch &batch, int32_t *first_places) {
  memset(first_places, 0, sizeof(int32_t) * (batch.slot_count + 1));
  for (int32_t k = 0; k < batch.term_count; k++) first_places[batch.terms[k].slot]++;
  for (int32_t slot = 0; slot < batch.slot_count; slot++) {
    first_places[slot + 1] += first_places[slot];
  }
  for (int32_t k = batch.term_count - 1; k >= 0; k--) {
    batch.terms[k].slot = --first_places[batch.terms[k].slot];
  }
}

class Explainer {
public:
  Explainer(const gbt_shap_task &task, gbt_shap_plan &plan)
      : task(task), plan(plan), cells(gbt_shap_cells(&task)) {}

  bool run(esp_context *context, double *result) {
    if (!gpu.open(context) || !allocate()) return false;
    const int64_t rows = task.table->codes.rows;
    double *staged = piece_rows < rows ? ESP_NEW(context, double, (cells * piece_rows)) : result;
    for (int64_t first = 0; first < rows && gpu.ok(); first += piece_rows) {
      const Rows piece = {first, esp_min(piece_rows, rows - first)};
      gpu.zero(sums, cells * piece.count);
      while (gpu.ok() && gbt_shap_plan_next(&plan)) add_batch(piece);
      if (!gpu.download(staged, sums, cells * piece.count) || staged == result) break;
      for (int64_t cell = 0; cell < cells; cell++) {
        memcpy(result + cell * rows + first, staged + cell * piece.count,
               sizeof(double) * piece.count);
      }
      poll();
    }
    return gpu.ok();
  }

private:
  bool allocate() {
    const gbt_shap_batch &most = plan.most;
    const int64_t bytes = buffer_bytes();
    const auto fitting = [bytes](int64_t count, int64_t size) {
      return esp_max(1, bytes / esp_max(1, count * size));
    };
    piece_rows = esp_min(task.table->codes.rows, fitting(cells, sizeof(double)));
    launch_tiles =
        esp_min(esp_ceil_div(piece_rows, WARP), fitting(most.term_count, sizeof(gbt_lanes)));
    const int64_t block_frames = int64_t{WALK_WARPS} * plan.depth;
    // Shared memory serves unless it would leave a multiprocessor with a single block.
    const int64_t frame_bytes = block_frames * static_cast<int64_t>(sizeof(gbt_shap_frame));
    shared_bytes = 2 * frame_bytes <= gpu.shared_bytes ? frame_bytes : 0;
    most_blocks =
        shared_bytes > 0
            ? INT32_MAX
            : esp_min(fitting(1, frame_bytes),
                      gpu.blocks_for(launch_tiles * most.pass_count, WALK_WARPS, WALK_BLOCKS));
    first_places = ESP_NEW(gpu.context, int32_t, int64_t{most.slot_count} + 1);
    work.depth = plan.depth;
    return Arena::fill(gpu, [&](Arena &arena) {
      work.data = gbt_cuda_clone_codes(arena, *task.table);
      work.level_sets = arena.clone(task.model->trees.level_sets, task.model->level_words);
      work.batch.passes = arena.take<gbt_shap_pass>(most.pass_count);
      work.batch.steps = arena.take<gbt_shap_step>(most.step_count);
      work.batch.terms = arena.take<gbt_shap_term>(most.term_count);
      work.batch.rates = arena.take<gbt_shap_rate>(task.pairs ? 2 * int64_t{most.step_count} : 0);
      work.batch.cells = arena.take<int64_t>(most.slot_count);
      work.first_places = arena.take<int32_t>(int64_t{most.slot_count} + 1);
      work.places = arena.take<gbt_lanes>(launch_tiles * most.term_count);
      work.frames = arena.take<gbt_shap_frame>(shared_bytes > 0 ? 0 : most_blocks * block_frames);
      sums = arena.take<double>(cells * piece_rows);
    });
  }

  void upload_batch() {
    const gbt_shap_batch &batch = plan.batch;
    place_terms(batch, first_places);
    gpu.upload(work.batch.passes, batch.passes, batch.pass_count);
    gpu.upload(work.batch.steps, batch.steps, batch.step_count);
    gpu.upload(work.batch.terms, batch.terms, batch.term_count);
    if (task.pairs) gpu.upload(work.batch.rates, batch.rates, 2 * int64_t{batch.step_count});
    gpu.upload(work.batch.cells, batch.cells, batch.slot_count);
    gpu.upload(work.first_places, first_places, int64_t{batch.slot_count} + 1);
    work.batch.pass_count = batch.pass_count;
    work.batch.term_count = batch.term_count;
    work.batch.slot_count = batch.slot_count;
  }

  void add_batch(Rows piece) {
    upload_batch();
    const auto kernel = task.pairs ? (shared_bytes > 0 ? walk<true, true> : walk<true, false>)
                                   : (shared_bytes > 0 ? walk<false, true> : walk<false, false>);
    for (int64_t done = 0; done < piece.count && gpu.ok(); done += launch_tiles * WARP) {
      const Rows rows = {piece.first + done, esp_min(launch_tiles * WARP, piece.count - done)};
      const auto blocks = static_cast<uint32_t>(
          esp_min(most_blocks, esp_ceil_div(rows.tiles() * work.batch.pass_count, WALK_WARPS)));
      gpu.launch(kernel, {blocks, WALK_THREADS, static_cast<size_t>(shared_bytes)}, work, rows);
      const int64_t threads = rows.tiles() * work.batch.slot_count * WARP;
      gpu.launch(add_terms, {gpu.blocks_for(threads, ADD_THREADS, 64), ADD_THREADS}, work, rows,
                 sums + done, piece.count);
      terms_done += static_cast<double>(rows.count) * work.batch.term_count;
      if (++launches % LAUNCHES_PER_POLL == 0) poll();
    }
  }

  void poll() const {
    const double terms =
        static_cast<double>(plan.terms) * static_cast<double>(task.table->codes.rows);
    if (gpu.finish()) esp_poll(gpu.context, terms > 0 ? terms_done / terms : ESP_NO_PROGRESS);
  }

  const gbt_shap_task &task;
  gbt_shap_plan &plan;
  const int64_t cells;
  Gpu gpu = {};
  Work work = {};
  double *sums = nullptr;          // the result for a piece of the rows
  int32_t *first_places = nullptr; // on the host
  int64_t piece_rows = 0, launch_tiles = 0, most_blocks = 0, shared_bytes = 0, launches = 0;
  double terms_done = 0;
};

} // namespace

bool gbt_cuda_shap(esp_context *context, const gbt_shap_task *task, gbt_shap_plan *plan,
                   double *result) {
  return Explainer(*task, *plan).run(context, result);
}
