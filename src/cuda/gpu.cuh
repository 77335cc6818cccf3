// The checked way to use a card. Every CUDA call goes through Gpu, which records the first failure
// in the context and skips all later work, so a sequence of calls needs one check at its end.
// Streams and memory belong to the context and are released with it.
#ifndef ESP_CUDA_GPU_CUH
#define ESP_CUDA_GPU_CUH

#include <cuda_runtime.h>

#include "base/context.h"

constexpr int32_t WARP = 32, MOST_WARPS = 32; // in a block
constexpr uint32_t ALL_LANES = 0xffffffffU;

// Every kernel may have 48 KB of shared memory, and none that asks for some declares over 32 KB.
constexpr size_t UNASKED_SHARED_BYTES = 16 << 10;

struct Shape {
  dim3 blocks;
  int32_t threads;
  size_t shared_bytes = 0;
};

// A block of the card's memory that its context frees, unless it was given back earlier.
struct CardMemory {
  char *start; // NULL while it holds none
  int64_t bytes;

  void give_back();
};

struct Gpu {
  esp_context *context;
  cudaStream_t stream;
  // ESPALIER_GPU_MULTIPROCESSORS lowers it, so that small tests take the paths of large jobs.
  int32_t multiprocessors;
  // What one block may use. ESPALIER_GPU_SHARED_KB lowers it, to test the paths of smaller cards.
  int32_t shared_bytes;

  // Selects the context's card and makes a stream on it.
  bool open(esp_context *owner);

  bool ok() const {
    return esp_ok(context);
  }

  bool check(cudaError_t result, const char *doing) const;

  // Waits for the stream.
  bool finish() const;

  // The bytes that may still be allocated: those that are free, within the context's limit.
  int64_t room() const;

  // Uninitialised memory. Failure reports the bytes needed and free.
  void *allocate_bytes(size_t bytes) const;

  // The same in two steps, for memory that is taken later or given back early.
  CardMemory *new_memory() const;
  bool fill(CardMemory *memory, int64_t bytes) const;

  // Memory of the host that the card copies from at full speed, while the host goes on.
  void *allocate_pinned(int64_t bytes) const;

  // For the order between streams: `wait` holds this stream until the last `record` is reached.
  cudaEvent_t new_event() const;
  bool record(cudaEvent_t event) const {
    return ok() && check(cudaEventRecord(event, stream), "ordering streams");
  }
  bool wait(cudaEvent_t event) const {
    return ok() && check(cudaStreamWaitEvent(stream, event), "ordering streams");
  }

  template <class T>
  T *allocate(int64_t count) const {
    return static_cast<T *>(allocate_bytes(sizeof(T) * count));
  }

  template <class T>
  bool zero(T *device, int64_t count) const {
    return ok() && check(cudaMemsetAsync(device, 0, sizeof(T) * count, stream), "clearing memory");
  }

  // The host's memory may be reused as soon as this returns.
  template <class T>
  bool upload(T *device, const T *host, int64_t count) const {
    return upload_bytes(device, host, sizeof(T) * count);
  }

  // These two only queue the copy if the host's memory is pinned.
  template <class T>
  bool send(T *device, const T *host, int64_t count) const {
    return copy(device, host, sizeof(T) * count, cudaMemcpyHostToDevice);
  }

  template <class T>
  bool receive(T *host, const T *device, int64_t count) const {
    return copy(host, device, sizeof(T) * count, cudaMemcpyDeviceToHost);
  }

  // As send(), for the first `bytes` of so many columns, whose starts are a stride apart.
  bool send_columns(uint8_t *device, int64_t device_stride, const uint8_t *host,
                    int64_t host_stride, int64_t bytes, int64_t columns) const {
    return ok() && check(cudaMemcpy2DAsync(device, device_stride, host, host_stride, bytes, columns,
                                           cudaMemcpyHostToDevice, stream),
                         "copying memory");
  }

  // Waits for the stream.
  template <class T>
  bool download(T *host, const T *device, int64_t count) const {
    return receive(host, device, count) && finish();
  }

  // A copy on the card, or NULL for NULL.
  template <class T>
  T *clone(const T *host, int64_t count) const {
    T *device = host ? allocate<T>(count) : nullptr;
    return device && upload(device, host, count) ? device : nullptr;
  }

  template <class... Parameters, class... Arguments>
  bool launch(void (*kernel)(Parameters...), Shape shape, Arguments... arguments) const {
    if (shape.shared_bytes > UNASKED_SHARED_BYTES && ok()) {
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int32_t>(shape.shared_bytes)),
            "reserving shared memory");
    }
    if (!ok()) return false;
    cudaLaunchConfig_t config = {};
    config.gridDim = shape.blocks;
    config.blockDim = dim3(shape.threads);
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = stream;
    return check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
  }

  // Enough blocks for `items` at `per_block` each, but no more than keep the card busy.
  uint32_t blocks_for(int64_t items, int64_t per_block, int32_t per_multiprocessor = 8) const {
    const int64_t busy = static_cast<int64_t>(per_multiprocessor) * multiprocessors;
    return static_cast<uint32_t>(esp_max(1, esp_min(esp_ceil_div(items, per_block), busy)));
  }

private:
  bool upload_bytes(void *to, const void *from, size_t bytes) const;
  bool copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) const;
};

// For releases, which cannot report: they run after the call's result or first error is settled.
static inline void discard_error(cudaError_t result) {
  if (result != cudaSuccess) (void)cudaGetLastError();
}

// For loops in which the whole grid strides along x.
static __device__ __forceinline__ int64_t grid_thread() {
  return static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

static __device__ __forceinline__ int64_t grid_threads() {
  return static_cast<int64_t>(gridDim.x) * blockDim.x;
}

// How many of the lanes before this one are among the `votes`.
static __device__ __forceinline__ int32_t votes_before(uint32_t votes) {
  return __popc(votes & ((1U << threadIdx.x % WARP) - 1));
}

// Combines the values of all lanes, and gives each the result.
template <class T, class Combine>
static __device__ __forceinline__ T over_warp(T value, Combine combine) {
  for (int32_t distance = WARP / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
  return value;
}

template <class T>
static __device__ __forceinline__ T max_in_warp(T value) {
  return over_warp(value, [](T a, T b) { return max(a, b); });
}

template <class T>
static __device__ __forceinline__ T sum_in_warp(T value) {
  return over_warp(value, [](T a, T b) { return a + b; });
}

static __device__ __forceinline__ int32_t first_lane(uint32_t bits) {
  return __ffs(static_cast<int32_t>(bits)) - 1;
}

// Two's complement makes the unsigned atomic serve for signed sums. Returns the old sum.
static __device__ __forceinline__ int64_t atomic_add(int64_t *sum, int64_t term) {
  return static_cast<int64_t>(atomicAdd(reinterpret_cast<unsigned long long *>(sum),
                                        static_cast<unsigned long long>(term)));
}

// True in the block that finishes last, which then sees what all the others wrote.
static __device__ __forceinline__ bool is_last_block(uint32_t *finished) {
  __threadfence();
  __syncthreads();
  const bool last =
      __syncthreads_or(threadIdx.x == 0 && atomicInc(finished, gridDim.x - 1) == gridDim.x - 1);
  if (last) __threadfence();
  return last;
}

// The block's dynamic shared memory.
extern __shared__ uint4 dynamic_shared[];

#endif
