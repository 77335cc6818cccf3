// The gradients of the losses that look at one row, a thread to a row.
#include "gbt/cuda/state.cuh"

namespace {

constexpr int32_t THREADS = 256;

__global__ void derive_pointwise(const State state) {
  const gbt_outcome &outcome = state.outcome;
  for (int32_t output = 0; output < state.objective.outputs; output++) {
    const double shape = gbt_shape(&state.objective, output);
    for (int64_t row = grid_thread(); row < outcome.rows; row += grid_threads()) {
      const int64_t cell = output * outcome.rows + row;
      state.gradients[cell] = gbt_pointwise(state.objective.loss, shape, state.scores[cell],
                                            outcome.y[row], gbt_weight(&outcome, row));
    }
  }
}

__global__ void derive_aft(const State state) {
  for (int64_t row = grid_thread(); row < state.outcome.rows; row += grid_threads()) {
    state.gradients[row] =
        gbt_aft_derivative(&state.objective, &state.outcome, row, state.scores[row]);
  }
}

__global__ void derive_softmax(const State state) {
  const int64_t rows = state.outcome.rows;
  const int32_t classes = state.objective.outputs;
  for (int64_t row = grid_thread(); row < rows; row += grid_threads()) {
    const double *links = state.scores + row;
    double largest = links[0], total = 0;
    for (int32_t k = 1; k < classes; k++) {
      largest = links[k * rows] > largest ? links[k * rows] : largest;
    }
    for (int32_t k = 0; k < classes; k++) total += esp_exp(links[k * rows] - largest);
    const double y = state.outcome.y[row], weight = gbt_weight(&state.outcome, row);
    for (int32_t k = 0; k < classes; k++) {
      state.gradients[k * rows + row] =
          gbt_softmax(esp_exp(links[k * rows] - largest), total, y == k, weight);
    }
  }
}

} // namespace

gbt_outcome gbt_cuda_clone_outcome(Arena &arena, const gbt_objective &objective,
                                   const gbt_outcome &outcome) {
  return {outcome.rows,
          arena.clone(outcome.y, outcome.rows * (gbt_is_censored(objective.loss) ? 2 : 1)),
          arena.clone(outcome.weights, outcome.rows), nullptr, nullptr};
}

void gbt_cuda_derive(const Engine &engine) {
  const State &state = engine.state;
  const gbt_loss loss = state.objective.loss;
  engine.gpu.launch(loss == GBT_SOFTMAX ? derive_softmax
                    : loss == GBT_AFT   ? derive_aft
                                        : derive_pointwise,
                    {engine.gpu.blocks_for(state.data.rows, THREADS), THREADS}, state);
}
