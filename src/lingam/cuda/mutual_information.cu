// The kernel measure, with a block for each pair.
#include "lingam/backend/mutual_information.h"
#include "lingam/cuda/steps.cuh"

using namespace lingam;

namespace {

constexpr int64_t KERNEL_SCRATCH_BYTES = int64_t{1} << 31;

__global__ void __launch_bounds__(LINGAM_BLOCK)
    pair_information(Tables all, const lingam_kernel_pair *pairs, double *scratch, int64_t doubles,
                     double *information) {
  __shared__ lingam_pivots best;
  const lingam_kernel_pair task = pairs[blockIdx.x];
  const lingam_table table = all.tables[task.pair.table];
  const double found =
      lingam_mutual_information(all.columns, &table, &task, scratch + blockIdx.x * doubles, &best);
  if (threadIdx.x == 0) information[blockIdx.x] = found;
}

} // namespace

bool lingam_cuda_mutual_information(lingam_backend *backend, const lingam_kernel_pair *pairs,
                                    int64_t total, double *information) {
  State &state = state_of(backend);
  const Gpu &gpu = state.gpu;
  const int64_t doubles = lingam_kernel_scratch_size(backend->longest);
  if (!state.kernel_scratch) {
    const int64_t affordable =
        esp_ceil_div(KERNEL_SCRATCH_BYTES, doubles * int64_t{sizeof(double)});
    state.kernel_blocks = gpu.blocks_for(esp_min(total, affordable), 1, 2);
    state.kernel_scratch = gpu.allocate<double>(state.kernel_blocks * doubles);
  }
  auto *results = reinterpret_cast<double *>(state.results);
  return in_launches(gpu, total, state.kernel_blocks, [&](int64_t first, int64_t count) {
    gpu.upload(state.pairs, pairs + first, count);
    gpu.launch(pair_information, {static_cast<uint32_t>(count), LINGAM_BLOCK}, state.on_card,
               state.pairs, state.kernel_scratch, doubles, results);
    gpu.download(information + first, results, count);
  });
}
