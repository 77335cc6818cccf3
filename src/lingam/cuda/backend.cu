#include "lingam/cuda/steps.cuh"

using namespace lingam;

namespace {

__global__ void gather(Tables to, lingam_source source) {
  const lingam_table table = to.tables[blockIdx.x / to.width];
  const auto column = static_cast<int32_t>(blockIdx.x % to.width);
  double *values = to.columns + lingam_column_start(&table, column);
  for (int64_t row = blockIdx.y * blockDim.x + threadIdx.x; row < table.padded;
       row += gridDim.y * blockDim.x) {
    values[row] = row < table.rows
                      ? lingam_source_value(&source, &table, column, static_cast<int32_t>(row))
                      : 0;
  }
}

// Lays arrays out in one allocation, so that a card that is too small is told all that is needed.
struct Arena {
  char *memory = nullptr;
  size_t bytes = 0;

  template <class T>
  T *take(int64_t count) {
    T *taken = memory ? reinterpret_cast<T *>(memory + bytes) : nullptr;
    bytes += (sizeof(T) * count + 255) / 256 * 256;
    return taken;
  }
};

} // namespace

bool lingam_cuda_open(lingam_backend *backend, const lingam_source *source) {
  static const lingam_operations operations = {lingam_cuda_correlate, lingam_cuda_residualise,
                                               lingam_cuda_entropy, lingam_cuda_mutual_information};
  auto *state = ESP_NEW(backend->context, State, 1);
  if (!state || !state->gpu.open(backend->context)) return false;
  const Gpu &gpu = state->gpu;
  backend->operations = &operations;
  backend->rows_per_call = 1e5 * gpu.multiprocessors;
  backend->state = state;

  const int64_t columns = int64_t{backend->table_count} * backend->columns;
  // A round asks for no pair twice, and for no column more than twice.
  const int64_t pairs = esp_min(PAIRS_PER_LAUNCH, columns * (backend->columns + 2));
  lingam_table *tables = nullptr;
  double *values = nullptr;
  int32_t *row_order = nullptr;
  const auto lay_out = [&](Arena arena) {
    tables = arena.take<lingam_table>(backend->table_count);
    values = arena.take<double>(source->count);
    row_order = source->row_order ? arena.take<int32_t>(source->rows) : nullptr;
    state->on_card = {tables, arena.take<double>(backend->cells), arena.take<float>(backend->cells),
                      backend->columns};
    state->moments = arena.take<lingam_moments>(columns);
    state->products = arena.take<int64_t>(columns * backend->columns);
    state->pairs = arena.take<lingam_kernel_pair>(pairs);
    state->results = arena.take<lingam_means>(2 * pairs);
    return arena.bytes;
  };
  lay_out({static_cast<char *>(gpu.allocate_bytes(lay_out({})))});

  gpu.upload(tables, backend->tables, backend->table_count);
  if (row_order) gpu.upload(row_order, source->row_order, source->rows);
  in_launches(gpu, source->count, 1 << 27, [&](int64_t first, int64_t count) {
    gpu.upload(values + first, source->values + first, count);
  });
  lingam_source sent = *source;
  sent.values = values;
  sent.row_order = row_order;
  const dim3 blocks(columns, esp_min(lingam_chunk_count(backend), 1024));
  return gpu.launch(gather, {blocks, LINGAM_BLOCK}, state->on_card, sent);
}
