// The two passes of HSIC, with a thread for each row a. A pass is cut into launches over ranges of
// b, short enough to poll between, and each resumes the sums where the last left them.
#include "lingam/backend/hsic.h"

#include "cuda/gpu.cuh"

struct lingam_hsic_card {
  Gpu gpu;
  lingam_hsic_data data;
  double *tile_sums;
};

namespace {

constexpr int32_t THREADS = 64, TILE = LINGAM_HSIC_TILE;
constexpr int64_t ENTRIES_PER_LAUNCH = 1 << 30;

__global__ void sum_rows(lingam_hsic_data data, int64_t begin, int64_t end) {
  const int64_t a = grid_thread(), start = blockIdx.y * data.padded;
  if (a >= data.padded) return;
  const double *column = data.values + start, own = column[a];
  double sum = data.offsets[start + a];
#pragma unroll 4
  for (int64_t b = begin; b < end; b++) sum += lingam_hsic_entry(own, column[b]);
  data.offsets[start + a] = sum;
}

// A tile at the edge repeats its last column, so that every loop has a fixed length.
template <bool DIAGONAL>
__global__ void sum_tile(lingam_hsic_data data, lingam_hsic_tile tile, int64_t begin, int64_t end,
                         double *sums) {
  const int64_t a = grid_thread();
  if (a >= data.rows || a <= begin) return;
  double held[LINGAM_HSIC_SUMS];
#pragma unroll
  for (int32_t k = 0; k < LINGAM_HSIC_SUMS; k++) held[k] = sums[k * data.padded + a];
  for (int64_t b = begin; b < esp_min(end, a); b++) {
    double firsts[TILE], seconds[TILE];
#pragma unroll
    for (int32_t k = 0; k < TILE; k++) {
      firsts[k] = lingam_hsic_centred(&data, tile.first + min(k, tile.firsts - 1), a, b);
      seconds[k] = DIAGONAL ? firsts[k] : lingam_hsic_centred(&data, tile.second + k, a, b);
    }
#pragma unroll
    for (int32_t k = 0; k < TILE * TILE; k++) {
      if (DIAGONAL && k % TILE >= k / TILE) continue;
      const double product = firsts[k / TILE] * seconds[k % TILE];
      held[2 * k] += product;
      held[2 * k + 1] += product * product;
    }
  }
#pragma unroll
  for (int32_t k = 0; k < LINGAM_HSIC_SUMS; k++) sums[k * data.padded + a] = held[k];
}

// Calls launch(begin, end) over all b, for a kernel that computes `columns` entries at each (a, b).
template <class Launch>
bool sweep(const lingam_hsic_card *card, int64_t columns, Launch launch) {
  const int64_t rows = card->data.rows, step = esp_ceil_div(ENTRIES_PER_LAUNCH, rows * columns);
  for (int64_t begin = 0; begin < rows && esp_poll(card->gpu.context, ESP_NO_PROGRESS);
       begin += step) {
    launch(begin, esp_min(begin + step, rows));
    card->gpu.finish();
  }
  return card->gpu.ok();
}

uint32_t row_blocks(const lingam_hsic_card *card) {
  return static_cast<uint32_t>(esp_ceil_div(card->data.padded, THREADS));
}

} // namespace

lingam_hsic_card *lingam_hsic_cuda_open(esp_context *context, const lingam_hsic_data *data) {
  auto *card = ESP_NEW(context, lingam_hsic_card, 1);
  if (!card || !card->gpu.open(context)) return nullptr;
  const int64_t cells = data->columns * data->padded;
  card->data = *data;
  card->data.values = card->gpu.allocate<double>(2 * cells + LINGAM_HSIC_SUMS * data->padded);
  if (!card->data.values) return nullptr;
  card->data.offsets = card->data.values + cells;
  card->tile_sums = card->data.offsets + cells;
  return card->gpu.upload(card->data.values, data->values, cells) ? card : nullptr;
}

bool lingam_hsic_cuda_rows(const lingam_hsic_card *card, double *sums) {
  const lingam_hsic_data &data = card->data;
  const int64_t cells = data.columns * data.padded;
  const Shape shape = {dim3(row_blocks(card), data.columns), THREADS};
  card->gpu.zero(data.offsets, cells);
  sweep(card, data.columns,
        [&](int64_t begin, int64_t end) { card->gpu.launch(sum_rows, shape, data, begin, end); });
  return card->gpu.download(sums, data.offsets, cells);
}

bool lingam_hsic_cuda_offsets(const lingam_hsic_card *card, const double *offsets) {
  return card->gpu.upload(card->data.offsets, offsets, card->data.columns * card->data.padded);
}

bool lingam_hsic_cuda_tile(const lingam_hsic_card *card, lingam_hsic_tile tile, double *sums) {
  const int64_t count = LINGAM_HSIC_SUMS * card->data.padded;
  const auto kernel = tile.first == tile.second ? sum_tile<true> : sum_tile<false>;
  card->gpu.zero(card->tile_sums, count);
  sweep(card, 2 * TILE, [&](int64_t begin, int64_t end) {
    card->gpu.launch(kernel, {row_blocks(card), THREADS}, card->data, tile, begin, end,
                     card->tile_sums);
  });
  return card->gpu.download(sums, card->tile_sums, count);
}
