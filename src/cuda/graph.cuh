// A sequence of launches, recorded once and replayed at a fraction of their cost.
#ifndef ESP_CUDA_GRAPH_CUH
#define ESP_CUDA_GRAPH_CUH

#include "cuda/gpu.cuh"

class Graph {
public:
  // Records what `queue()` launches, without running it. The graph belongs to the context.
  template <class Queue>
  static Graph *record(const Gpu &gpu, Queue queue) {
    auto *graph = static_cast<Graph *>(esp_own(gpu.context, sizeof(Graph), release));
    const char *doing = "recording launches";
    if (!graph) return nullptr;
    // The capture is ended whatever fails, since nothing can be freed while one is open.
    gpu.check(cudaStreamBeginCapture(gpu.stream, cudaStreamCaptureModeThreadLocal), doing);
    queue();
    const bool recorded = gpu.check(cudaStreamEndCapture(gpu.stream, &graph->plan), doing) &&
                          gpu.check(cudaGraphInstantiate(&graph->program, graph->plan, 0), doing);
    return recorded ? graph : nullptr;
  }

  bool replay(const Gpu &gpu) const {
    return gpu.ok() && gpu.check(cudaGraphLaunch(program, gpu.stream), "replaying launches");
  }

private:
  static void release(void *memory) {
    const auto *graph = static_cast<Graph *>(memory);
    if (graph->program) discard_error(cudaGraphExecDestroy(graph->program));
    if (graph->plan) discard_error(cudaGraphDestroy(graph->plan));
  }

  cudaGraph_t plan;
  cudaGraphExec_t program;
};

#endif
