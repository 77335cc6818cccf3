// Passes over the residuals of pairs of columns: to sum their entropy terms, or to store them.
#include "lingam/cuda/steps.cuh"

using namespace lingam;

namespace {

constexpr int64_t PAIR_ROWS_PER_LAUNCH = int64_t{1} << 30;

// A warp's share of a list of pairs.
struct PairChunk {
  lingam_pair pair;
  int64_t index, x, y; // x and y are where the chunk starts in the two columns
  int32_t rows;        // not positive if the warp has no work
  double weight;

  __device__ PairChunk(const Tables &all, const lingam_pair *pairs, int64_t count) {
    const int64_t chunk = grid_warp() / count;
    index = grid_warp() % count;
    pair = pairs[index];
    const lingam_table table = all.tables[pair.table];
    x = lingam_column_start(&table, pair.x) + chunk * LINGAM_CHUNK;
    y = lingam_column_start(&table, pair.y) + chunk * LINGAM_CHUNK;
    rows = lingam_chunk_rows(&table, chunk);
    weight = LINGAM_UNIT / table.rows;
  }
};

__global__ void __launch_bounds__(THREADS)
    residualise_pairs(Tables all, const lingam_pair *pairs, int64_t count) {
  const PairChunk work(all, pairs, count);
  if (work.rows <= 0) return;
  double *__restrict__ x = all.columns + work.x;
  float *__restrict__ floats = all.floats + work.x;
  const double *__restrict__ y = all.columns + work.y;
#pragma unroll 8
  for (int32_t row = lane(); row < work.rows; row += WARP) {
    const double residual = lingam_residual(x[row], y[row], work.pair.rho, work.pair.scale);
    x[row] = residual;
    floats[row] = static_cast<float>(residual);
  }
}

__device__ __forceinline__ void exact_lanes(const double *columns, const PairChunk &work,
                                            lingam_means *means) {
  const double rho = work.pair.rho, scale = work.pair.scale;
  double absolute[2] = {0, 0}, product[2] = {1, 1}, gauss[2] = {0, 0};
#pragma unroll 2
  for (int32_t row = lane(); row < work.rows; row += WARP) {
    const double x = columns[work.x + row], y = columns[work.y + row];
    lingam_exact_add(lingam_residual(x, y, rho, scale), &absolute[0], &product[0], &gauss[0]);
    lingam_exact_add(lingam_residual(y, x, rho, scale), &absolute[1], &product[1], &gauss[1]);
  }
#pragma unroll
  for (int32_t side = 0; side < 2; side++) {
    const double log_cosh = lingam_exact_log_cosh(absolute[side], product[side], work.rows / WARP);
    add_lanes(&means[side].log_cosh, log_cosh, work.weight);
    add_lanes(&means[side].gauss, gauss[side], work.weight);
  }
}

__device__ __forceinline__ void screen_lanes(const float *columns, const PairChunk &work,
                                             lingam_means *means) {
  const auto rho = static_cast<float>(work.pair.rho), scale = static_cast<float>(work.pair.scale);
  float absolute[2] = {0, 0}, product[2] = {1, 1}, gauss[2] = {0, 0};
  for (int32_t first = lane(); first < work.rows; first += LINGAM_RUN * WARP) {
    float run_absolute[2] = {0, 0}, run_gauss[2] = {0, 0};
#pragma unroll
    for (int32_t k = 0; k < LINGAM_RUN; k++) {
      const float x = columns[work.x + first + k * WARP], y = columns[work.y + first + k * WARP];
      lingam_screen_add((x - rho * y) * scale, &run_absolute[0], &product[0], &run_gauss[0]);
      lingam_screen_add((y - rho * x) * scale, &run_absolute[1], &product[1], &run_gauss[1]);
    }
#pragma unroll
    for (int32_t side = 0; side < 2; side++) {
      absolute[side] += run_absolute[side];
      gauss[side] += run_gauss[side];
    }
  }
#pragma unroll
  for (int32_t side = 0; side < 2; side++) {
    const float log_cosh = lingam_screen_log_cosh(absolute[side], product[side], work.rows / WARP);
    add_lanes(&means[side].log_cosh, log_cosh, static_cast<float>(work.weight));
    add_lanes(&means[side].gauss, gauss[side], static_cast<float>(work.weight));
  }
}

__global__ void __launch_bounds__(THREADS)
    measure_pairs(Tables all, const lingam_pair *pairs, int64_t count, lingam_means *means) {
  const PairChunk work(all, pairs, count);
  if (work.rows <= 0) return;
  if (work.pair.exact) {
    exact_lanes(all.columns, work, means + 2 * work.index);
  } else {
    screen_lanes(all.floats, work, means + 2 * work.index);
  }
}

// Calls run(pairs on the card, first, count, shape) for each launch over a list of pairs.
template <class Run>
bool over_pairs(const lingam_backend *backend, const lingam_pair *pairs, int64_t total, Run run) {
  const State &state = state_of(backend);
  auto *sent = reinterpret_cast<lingam_pair *>(state.pairs);
  const int64_t most =
      esp_min(PAIRS_PER_LAUNCH, esp_ceil_div(PAIR_ROWS_PER_LAUNCH, backend->longest));
  return in_launches(state.gpu, total, most, [&](int64_t first, int64_t count) {
    state.gpu.upload(sent, pairs + first, count);
    run(sent, first, count, shape_for(count * lingam_chunk_count(backend)));
  });
}

} // namespace

bool lingam_cuda_residualise(lingam_backend *backend, const lingam_pair *pairs, int64_t total) {
  const State &state = state_of(backend);
  return over_pairs(backend, pairs, total,
                    [&](const lingam_pair *sent, int64_t, int64_t count, Shape shape) {
                      state.gpu.launch(residualise_pairs, shape, state.on_card, sent, count);
                    });
}

bool lingam_cuda_entropy(lingam_backend *backend, const lingam_pair *pairs, int64_t total,
                         lingam_means *means) {
  const State &state = state_of(backend);
  return over_pairs(backend, pairs, total,
                    [&](const lingam_pair *sent, int64_t first, int64_t count, Shape shape) {
                      state.gpu.zero(state.results, 2 * count);
                      state.gpu.launch(measure_pairs, shape, state.on_card, sent, count,
                                       state.results);
                      state.gpu.download(means + 2 * first, state.results, 2 * count);
                    });
}
