// Histograms of the narrow features, where most of a fit's time goes.
//
// The codes are copied into groups of 8, 16 or 32 features, row by row, so that a scattered row
// costs one memory sector. A block sums one group into shared memory laid out as
// [bin][limb][feature]. A thread takes eight features of a row, and each lane of a warp starts at a
// different feature or limb: the warp's 32 atomics then fall in 32 different banks, whatever the
// codes are. That is 2.8 times as fast as a layout of [feature][bin] on an H200.
//
// Below the root, fetching the scattered rows takes longer than adding them. So where one group
// holds all narrow features, its rows also hold the wide ones whose bins fit in shared memory.
#include <type_traits>

#include "gbt/cuda/flush_narrow.cuh"
#include "gbt/cuda/wide_bins.cuh"

namespace {

constexpr int32_t BINS = NARROW_BINS, OCTET = 8, ROWS_IN_FLIGHT = 4, PACK_THREADS = 256;

// Each eight narrow codes may be followed by so many of two bytes.
constexpr int32_t WIDE_IN_OCTET = 4;

// Below this many cells for each multiprocessor, flushing a wider group costs more than it saves.
constexpr int64_t FEW_CELLS = 1 << 17;

__global__ void pack_groups(const State state) {
  const int64_t rows = state.codes.rows;
  const Groups &groups = state.groups;
  const int32_t octets = groups.width / OCTET, count = (state.narrow - 1) / groups.width + 1;
  auto *packed = reinterpret_cast<uint64_t *>(groups.codes);
  for (int64_t item = grid_thread(); item < count * rows * octets; item += grid_threads()) {
    const int64_t row = item / octets % rows, octet = item % octets;
    const int64_t first = item / octets / rows * groups.width + octet * OCTET;
    uint64_t narrow = 0, wide = 0;
    for (int32_t k = 0; k < OCTET && first + k < state.narrow; k++) {
      narrow |= uint64_t{state.codes.dense[(first + k) * state.codes.stride + row]} << 8 * k;
    }
    // The octets of a row take the wide features in turn.
    for (int64_t k = octet; k < groups.wide; k += octets) {
      const uint8_t *column = state.codes.dense + (state.narrow + 2 * k) * state.codes.stride;
      wide |= uint64_t{gbt_dense_code(column, 2, row)} << 16 * (k / octets);
    }
    packed[groups.wide > 0 ? 2 * item : item] = narrow;
    if (groups.wide > 0) packed[2 * item + 1] = wide;
  }
}

// `spans` holds the first bin and the number of bins of each feature of the group, and then of each
// wide one.
template <int32_t WIDTH, bool HAS_WIDE>
struct SharedHistogram {
  static constexpr int32_t OCTETS = WIDTH / OCTET;
  static constexpr int32_t ROWS_AT_ONCE = SUM_THREADS / OCTETS;
  using Octet = std::conditional_t<HAS_WIDE, uint4, uint2>;

  const int2 *spans;
  WideBins wide;
  uint32_t *limbs = reinterpret_cast<uint32_t *>(dynamic_shared);
  uint32_t *counts = limbs + BINS * LIMBS * WIDTH; // [bin][feature]

  __device__ __forceinline__ void add_wide(uint2, int2, bool) const {}

  __device__ __forceinline__ void add_wide(uint4 codes, int2 pair, bool counted) const {
#pragma unroll
    for (int32_t k = 0; k < WIDE_IN_OCTET; k++) {
      const int2 span = spans[WIDTH + k * OCTETS + threadIdx.x % OCTETS];
      const uint32_t code = (k < 2 ? codes.z : codes.w) >> 16 * (k % 2) & 0xffff;
      if (span.y > 0) wide.add(span.x + code, pair, counted);
    }
  }

  template <bool COUNTED>
  __device__ __forceinline__ void add_octet(Octet codes, int2 pair) const {
    const uint32_t lane = threadIdx.x % WARP, turn = lane / OCTETS % OCTET,
                   first_limb = lane / WIDTH;
    const uint32_t turned[2] = {__byte_perm(codes.x, codes.y, 0x3210 ^ 0x1111 * turn),
                                __byte_perm(codes.x, codes.y, 0x7654 ^ 0x1111 * turn)};
#pragma unroll
    for (uint32_t step = 0; step < OCTET; step++) {
      const uint32_t bin = __byte_perm(turned[step / 4], 0, 0x4440 + step % 4);
      const uint32_t feature = lane % OCTETS * OCTET + (step ^ turn);
#pragma unroll
      for (uint32_t k = 0; k < LIMBS; k++) {
        const uint32_t limb = k ^ first_limb;
        atomicAdd(&limbs[(bin * LIMBS + limb) * WIDTH + feature], limb_of(pair, limb));
      }
      if (COUNTED) atomicAdd(&counts[bin * WIDTH + feature], 1U);
    }
    add_wide(codes, pair, COUNTED);
  }

  template <bool COUNTED>
  __device__ __forceinline__ void add_rows(const uint8_t *group, const int2 *pairs,
                                           const int32_t *list, int32_t count) const {
    const Octet *octets = reinterpret_cast<const Octet *>(group) + threadIdx.x % OCTETS;
    for (int32_t i = threadIdx.x / OCTETS; i < count; i += ROWS_IN_FLIGHT * ROWS_AT_ONCE) {
      Octet codes[ROWS_IN_FLIGHT];
      int2 own[ROWS_IN_FLIGHT];
#pragma unroll
      for (int32_t k = 0; k < ROWS_IN_FLIGHT; k++) {
        const int64_t row = list[min(i + k * ROWS_AT_ONCE, count - 1)];
        codes[k] = octets[row * OCTETS];
        own[k] = pairs[row];
      }
#pragma unroll
      for (int32_t k = 0; k < ROWS_IN_FLIGHT; k++) {
        if (i + k * ROWS_AT_ONCE < count) add_octet<COUNTED>(codes[k], own[k]);
      }
    }
  }
};

// No bins for padding, or for a feature that the tree does not use.
__device__ __forceinline__ int2 span_of(const State &state, int32_t output, int32_t place,
                                        int32_t end) {
  if (place >= end) return make_int2(0, 0);
  const int32_t index = state.order[place];
  const gbt_feature &feature = state.growth.features[index];
  return make_int2(feature.first_bin,
                   gbt_tree_uses(&state.growth, output, index) ? feature.bins : 0);
}

__host__ __device__ __forceinline__ int32_t shared_words(const Groups &groups, bool counted) {
  return (BINS * groups.width + groups.wide_bins) * (LIMBS + counted);
}

template <int32_t WIDTH, bool HAS_WIDE>
__global__ void __launch_bounds__(SUM_THREADS) sum_narrow(const State state) {
  constexpr int32_t FEATURES = WIDTH + HAS_WIDE * WIDTH / OCTET * WIDE_IN_OCTET;
  __shared__ int2 spans[FEATURES];
  const bool counted = state.capacity.counts_rows;
  const WideBins wide = {reinterpret_cast<uint32_t *>(dynamic_shared) +
                             BINS * WIDTH * (LIMBS + counted),
                         state.narrow_bins, state.groups.wide_bins};
  const SharedHistogram<WIDTH, HAS_WIDE> shared = {spans, wide};
  const auto sum = [&](const Piece &piece) {
    // The last warps have the fewest rows to add, and the very last finds the next piece.
    const uint32_t k = SUM_THREADS - 1 - WARP - threadIdx.x;
    if (k < WIDTH) {
      spans[k] = span_of(state, piece.output, piece.part * WIDTH + k, state.narrow);
    } else if (k < FEATURES) {
      spans[k] =
          span_of(state, piece.output, state.narrow + k - WIDTH, state.narrow + state.groups.wide);
    }
    if (HAS_WIDE) __syncthreads();
    const uint8_t *group = state.groups.codes + piece.part * state.codes.rows * WIDTH;
    const auto add = [&](const int32_t *rows, int32_t count, int32_t plane) {
      const int2 *pairs = state.plane(piece.output, plane);
      if (counted && plane == 0) {
        shared.template add_rows<true>(group, pairs, rows, count);
      } else {
        shared.template add_rows<false>(group, pairs, rows, count);
      }
    };
    for_each_flush(state, piece, add, [&](int32_t plane) {
      const gbt_histogram histogram = gbt_slot(&state.growth, piece.slot, 0);
      if (HAS_WIDE) wide.flush(histogram, plane);
      flush_narrow<WIDTH>(spans, histogram, plane, piece.whole && plane == 0);
    });
  };
  for_each_piece(state, (state.narrow + WIDTH - 1) / WIDTH, shared_words(state.groups, counted),
                 sum);
}

template <bool HAS_WIDE>
auto kernel_for(int32_t width) {
  return width == 8    ? sum_narrow<8, HAS_WIDE>
         : width == 16 ? sum_narrow<16, HAS_WIDE>
                       : sum_narrow<32, HAS_WIDE>;
}

size_t shared_bytes_for(const Groups &groups, bool counted) {
  return sizeof(uint4) * esp_ceil_div(shared_words(groups, counted), 4);
}

} // namespace

int32_t gbt_cuda_group_width(const Workspace &workspace) {
  const State &state = workspace.state;
  const int64_t cells = state.codes.rows * state.narrow * state.capacity.trees;
  const size_t room = workspace.gpu.shared_bytes - STATIC_SHARED_BYTES;
  int32_t width = OCTET;
  if (cells < FEW_CELLS * workspace.gpu.multiprocessors) return width;
  while (width < WARP && width < state.narrow &&
         shared_bytes_for({nullptr, 2 * width, 0, 0, 0}, state.capacity.counts_rows) <= room)
    width *= 2;
  return width;
}

Groups gbt_cuda_plan_groups(const Gpu &gpu, const gbt_layout &layout, int32_t width) {
  Groups groups = {nullptr, width, 0, 0, esp_ceil_div(layout.narrow, width) * width};
  const size_t room = gpu.shared_bytes - STATIC_SHARED_BYTES;
  const int32_t most = groups.row_bytes == width ? width / OCTET * WIDE_IN_OCTET : 0;
  while (groups.wide < min(most, layout.wide)) {
    const gbt_feature &feature = layout.features[layout.order[layout.narrow + groups.wide]];
    const Groups more = {nullptr, width, groups.wide + 1, groups.wide_bins + feature.bins,
                         2 * int64_t{width}};
    if (feature.width != 2 || shared_bytes_for(more, true) > room) break;
    groups = more;
  }
  return groups;
}

void gbt_cuda_use_groups(Workspace &workspace, const Groups &groups) {
  State &state = workspace.state;
  const gbt_layout &layout = workspace.table->layout;
  state.narrow_bins = layout.narrow < layout.count
                          ? layout.features[layout.order[layout.narrow]].first_bin
                          : layout.bins;
  state.groups = groups;
  // Small enough beside a block's share of the rows not to upset the balance.
  const int64_t group_rows = esp_ceil_div(state.narrow, groups.width) * state.codes.rows;
  const int64_t share = group_rows * state.capacity.trees / workspace.gpu.multiprocessors;
  const int64_t most = esp_min(esp_max(share / 6, TASK_OVERHEAD), ROWS_PER_FLUSH);
  state.whole_rows = workspace.streamed ? GBT_NONE : static_cast<int32_t>(most);
}

void gbt_cuda_pack_groups(const Workspace &workspace) {
  const State &state = workspace.state;
  if (state.narrow == 0) return;
  const uint32_t blocks =
      workspace.gpu.blocks_for(state.codes.rows * state.narrow, PACK_THREADS * OCTET);
  workspace.gpu.launch(pack_groups, {blocks, PACK_THREADS}, state);
}

void gbt_cuda_sum_narrow(const Workspace &workspace) {
  const State &state = workspace.state;
  if (state.narrow == 0) return;
  const Groups &groups = state.groups;
  const uint32_t blocks = workspace.gpu.multiprocessors;
  workspace.gpu.launch(
      groups.wide > 0 ? kernel_for<true>(groups.width) : kernel_for<false>(groups.width),
      {blocks, SUM_THREADS, shared_bytes_for(groups, state.capacity.counts_rows)}, state);
}
