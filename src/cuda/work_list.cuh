// Items of uneven size, laid end to end on one axis of work so that blocks can take equal shares.
// One atomic gives a new item both its index and its start, so any thread may append at any time.
#ifndef ESP_CUDA_WORK_LIST_CUH
#define ESP_CUDA_WORK_LIST_CUH

#include "cuda/gpu.cuh"

template <class Item>
struct WorkList {
  static constexpr int32_t WORK_BITS = 48;

  Item *items;
  int64_t *starts;
  int64_t *cursor; // the count of items, above WORK_BITS of their total work

  __device__ __forceinline__ void clear() const {
    *cursor = 0;
  }

  __device__ __forceinline__ void append(const Item &item, int64_t work) const {
    const int64_t before = atomic_add(cursor, (int64_t{1} << WORK_BITS) + work);
    items[count_in(before)] = item;
    starts[count_in(before)] = work_in(before);
  }

  __device__ __forceinline__ int32_t count() const {
    return count_in(*cursor);
  }

  __device__ __forceinline__ int64_t work() const {
    return work_in(*cursor);
  }

  // The item at a position on the axis. The whole warp searches together.
  __device__ __forceinline__ int32_t find(int64_t position) const {
    const int32_t items = count();
    int32_t first = 0;
    for (int32_t span = items; span > 1;) {
      const int32_t stride = (span + WARP - 1) / WARP, offset = threadIdx.x % WARP * stride;
      const bool reached = offset < span && starts[first + offset] <= position;
      first += (__popc(__ballot_sync(ALL_LANES, reached)) - 1) * stride;
      span = min(stride, items - first);
    }
    return first;
  }

  static __host__ __device__ __forceinline__ int32_t count_in(int64_t cursor) {
    return static_cast<int32_t>(cursor >> WORK_BITS);
  }

  static __device__ __forceinline__ int64_t work_in(int64_t cursor) {
    return cursor & ((int64_t{1} << WORK_BITS) - 1);
  }
};

#endif
