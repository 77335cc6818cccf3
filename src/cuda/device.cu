#include "cuda/device.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>

#include "base/faults.h"
#include "base/math.h"
#include "base/threads.h"
#include "cuda/gpu.cuh"

namespace {

esp_status status_of(cudaError_t result) {
  switch (result) {
  case cudaErrorMemoryAllocation:
    return ESP_ERROR_GPU_MEMORY;
  // After any of these, CUDA fails every call until the process ends.
  case cudaErrorAssert:
  case cudaErrorECCUncorrectable:
  case cudaErrorHardwareStackError:
  case cudaErrorIllegalAddress:
  case cudaErrorIllegalInstruction:
  case cudaErrorInvalidAddressSpace:
  case cudaErrorInvalidPc:
  case cudaErrorLaunchFailure:
  case cudaErrorLaunchTimeout:
  case cudaErrorMisalignedAddress:
    return ESP_ERROR_GPU_LOST;
  default:
    return ESP_ERROR_GPU;
  }
}

bool succeeded(esp_context *context, cudaError_t result, const char *doing) {
  if (esp_fault_due(ESP_ERROR_GPU)) result = cudaErrorInvalidValue;
  if (esp_fault_due(ESP_ERROR_GPU_LOST)) result = cudaErrorLaunchFailure;
  if (result == cudaSuccess) return esp_ok(context);
  // Reading the error clears it, so that the next call does not inherit it.
  (void)cudaGetLastError();
  return esp_fail(context, status_of(result), "CUDA failed while %s: %s (%s).", doing,
                  cudaGetErrorString(result), cudaGetErrorName(result));
}

void release_stream(void *memory) {
  const cudaStream_t stream = *static_cast<cudaStream_t *>(memory);
  if (stream) discard_error(cudaStreamDestroy(stream));
}

void release_event(void *memory) {
  const cudaEvent_t event = *static_cast<cudaEvent_t *>(memory);
  if (event) discard_error(cudaEventDestroy(event));
}

void release_memory(void *memory) {
  static_cast<CardMemory *>(memory)->give_back();
}

void release_pinned(void *memory) {
  void *pinned = *static_cast<void **>(memory);
  if (pinned) discard_error(cudaHostUnregister(pinned));
}

// By all contexts of the process. Only the thread that calls the core allocates.
int64_t held_bytes = 0;

// The driver needs some for itself, and rounds up what it hands out.
constexpr int64_t DRIVER_BYTES = 128 << 20;

constexpr int64_t HUGE_PAGE = ESP_HUGE_PAGE;

// The driver's own upload of so much takes longer than pinning two pages.
constexpr size_t LEAST_STAGED_BYTES = 12 << 20;

ESP_INLINE double probe_answer(double x) {
  return esp_log(1.0 + esp_exp(x));
}

__global__ void probe(double *values) {
  values[threadIdx.x] = probe_answer(values[threadIdx.x]);
}

// The answer depends on every rounding, so it also exposes a build that fuses multiply and add.
bool run_probe(esp_context *context, double *free_bytes) {
  constexpr int32_t COUNT = 256;
  double inputs[COUNT], answers[COUNT];
  for (int32_t i = 0; i < COUNT; i++) inputs[i] = (i - 128) / 37.0;
  Gpu gpu;
  if (!gpu.open(context)) return false;
  double *values = gpu.clone(inputs, COUNT);
  gpu.launch(probe, {1, COUNT}, values);
  if (!gpu.download(answers, values, COUNT)) return false;
  for (int32_t i = 0; i < COUNT; i++) {
    if (answers[i] != probe_answer(inputs[i])) {
      return esp_fail(context, ESP_ERROR_GPU, "The test kernel gave a wrong answer.");
    }
  }
  size_t available = 0, total = 0;
  gpu.check(cudaMemGetInfo(&available, &total), "measuring free memory");
  *free_bytes = static_cast<double>(available);
  return gpu.ok();
}

// The runtime cannot look at a context without creating it, but the driver can. That is not linked,
// so that the package loads without one.
template <class Function, class... Arguments>
bool call_driver(const char *name, Arguments... arguments) {
  static void *const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  auto *function = reinterpret_cast<Function *>(driver ? dlsym(driver, name) : nullptr);
  return function && function(arguments...) == CUDA_SUCCESS;
}
#define CALL_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

// Whether no library in this process has a context on the card. All share its primary context.
bool is_idle(int32_t device) {
  CUdevice card = 0;
  uint32_t flags = 0;
  int32_t active = 1;
  return CALL_DRIVER(cuDeviceGet, &card, device) &&
         CALL_DRIVER(cuDevicePrimaryCtxGetState, card, &flags, &active) && !active;
}

} // namespace

bool Gpu::check(cudaError_t result, const char *doing) const {
  return succeeded(context, result, doing);
}

bool Gpu::open(esp_context *owner) {
  context = owner;
  const int32_t device = context->device;
  auto *owned = static_cast<cudaStream_t *>(esp_own(context, sizeof stream, release_stream));
  if (!owned || !check(cudaSetDevice(device), "selecting the card") ||
      !check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device),
             "describing the card") ||
      !check(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
             "describing the card") ||
      !check(cudaStreamCreateWithFlags(owned, cudaStreamNonBlocking), "creating a stream")) {
    return false;
  }
  stream = *owned;
  if (const char *limit = getenv("ESPALIER_GPU_SHARED_KB")) {
    const int64_t kilobytes = esp_max(48, esp_min(strtol(limit, nullptr, 10), 1024));
    shared_bytes = static_cast<int32_t>(esp_min(shared_bytes, 1024 * kilobytes));
  }
  if (const char *limit = getenv("ESPALIER_GPU_MULTIPROCESSORS")) {
    multiprocessors =
        static_cast<int32_t>(esp_max(1, esp_min(strtol(limit, nullptr, 10), multiprocessors)));
  }
  return true;
}

bool Gpu::finish() const {
  return ok() && check(cudaStreamSynchronize(stream), "running a kernel");
}

void CardMemory::give_back() {
  if (start) discard_error(cudaFree(start));
  held_bytes -= bytes;
  *this = {};
}

int64_t Gpu::room() const {
  size_t free_bytes = 0, total_bytes = 0;
  if (!ok() || !check(cudaMemGetInfo(&free_bytes, &total_bytes), "measuring free memory")) return 0;
  return esp_max(0, esp_min(static_cast<int64_t>(free_bytes) - DRIVER_BYTES,
                            context->card_bytes - held_bytes));
}

CardMemory *Gpu::new_memory() const {
  return static_cast<CardMemory *>(esp_own(context, sizeof(CardMemory), release_memory));
}

bool Gpu::fill(CardMemory *memory, int64_t bytes) const {
  if (!ok()) return false;
  const bool allowed = bytes <= context->card_bytes - held_bytes;
  const cudaError_t result = esp_fault_due(ESP_ERROR_GPU_MEMORY) || !allowed
                                 ? cudaErrorMemoryAllocation
                                 : cudaMalloc(&memory->start, esp_max(1, bytes));
  if (result == cudaSuccess) held_bytes += memory->bytes = bytes;
  if (result == cudaErrorMemoryAllocation) {
    esp_fail(context, ESP_ERROR_GPU_MEMORY,
             "The GPU is out of memory: %.0f bytes are needed and %.0f are free%s.",
             static_cast<double>(bytes), static_cast<double>(room()),
             allowed ? "" : " under the option `espalier.gpu_memory`");
  }
  return check(result, "allocating memory");
}

void *Gpu::allocate_bytes(size_t bytes) const {
  CardMemory *memory = new_memory();
  return fill(memory, static_cast<int64_t>(bytes)) ? memory->start : nullptr;
}

// Pinning whole huge pages is several times quicker than cudaMallocHost().
void *Gpu::allocate_pinned(int64_t bytes) const {
  const int64_t whole = HUGE_PAGE * esp_max(1, esp_ceil_div(bytes, HUGE_PAGE));
  char *room = ESP_ROOM(context, char, whole + HUGE_PAGE);
  auto *owned = static_cast<void **>(esp_own(context, sizeof(void *), release_pinned));
  if (!owned) return nullptr;
  char *start = room + (-reinterpret_cast<uintptr_t>(room) & (HUGE_PAGE - 1));
  esp_touch_pages(context, start, whole);
  const cudaError_t result = cudaHostRegister(start, whole, cudaHostRegisterDefault);
  if (result == cudaSuccess) *owned = start;
  return check(result, "pinning memory of the host") ? start : nullptr;
}

cudaEvent_t Gpu::new_event() const {
  auto *owned = static_cast<cudaEvent_t *>(esp_own(context, sizeof(cudaEvent_t), release_event));
  return owned && check(cudaEventCreateWithFlags(owned, cudaEventDisableTiming), "ordering streams")
             ? *owned
             : nullptr;
}

bool Gpu::copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) const {
  if (bytes == 0 || !ok()) return ok();
  return check(cudaMemcpyAsync(to, from, bytes, kind, stream), "copying memory");
}

// The threads fill one pinned page while the card receives the other.
bool Gpu::upload_bytes(void *to, const void *from, size_t bytes) const {
  if (bytes < LEAST_STAGED_BYTES || context->threads == 1)
    return copy(to, from, bytes, cudaMemcpyHostToDevice);
  const esp_resource *mark = esp_mark(context);
  char *pages = static_cast<char *>(allocate_pinned(2 * HUGE_PAGE));
  for (size_t done = 0; done < bytes && ok(); done += HUGE_PAGE) {
    char *page = pages + done % (2 * HUGE_PAGE);
    const int64_t size = esp_min(HUGE_PAGE, static_cast<int64_t>(bytes - done));
    esp_parallel_copy(context, page, static_cast<const char *>(from) + done, size);
    finish();
    copy(static_cast<char *>(to) + done, page, size, cudaMemcpyHostToDevice);
  }
  // Even after a failure, the pages must outlast the copy.
  check(cudaStreamSynchronize(stream), "copying memory");
  esp_release_to(context, mark);
  return ok();
}

int32_t esp_cuda_runtime_version(void) {
  return CUDART_VERSION;
}

int32_t esp_cuda_driver_version(void) {
  int32_t version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

bool esp_cuda_count(esp_context *context, int32_t *count) {
  return succeeded(context, cudaGetDeviceCount(count), "looking for cards");
}

bool esp_cuda_describe(esp_context *context, int32_t device, esp_card *card) {
  cudaDeviceProp properties;
  if (!succeeded(context, cudaGetDeviceProperties(&properties, device), "describing the card")) {
    return false;
  }
  static_assert(sizeof card->name == sizeof properties.name);
  memcpy(card->name, properties.name, sizeof card->name);
  card->capability = 10 * properties.major + properties.minor;
  card->multiprocessors = properties.multiProcessorCount;
  card->total_bytes = static_cast<double>(properties.totalGlobalMem);
  card->idle = is_idle(device);
  return succeeded(context,
                   cudaDeviceGetAttribute(&card->double_slowdown,
                                          cudaDevAttrSingleToDoublePrecisionPerfRatio, device),
                   "describing the card");
}

bool esp_cuda_probe(esp_context *context, bool for_use, double *free_bytes) {
  CUcontext current = nullptr;
  const bool restores = CALL_DRIVER(cuCtxGetCurrent, &current);
  const bool was_idle = is_idle(context->device);
  const esp_resource *mark = esp_mark(context);
  const bool passed = run_probe(context, free_bytes);
  esp_release_to(context, mark);
  if (for_use && passed) return true;
  // A reset acts on the selected card, which after a failure may be another.
  if (was_idle) {
    const cudaError_t selected = cudaSetDevice(context->device);
    discard_error(selected == cudaSuccess ? cudaDeviceReset() : selected);
  }
  // A fit whose callback asked about the cards goes on with its own.
  if (restores) CALL_DRIVER(cuCtxSetCurrent, current);
  return passed;
}
