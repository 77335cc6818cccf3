// The kernel measure (Shimizu et al., 2011). An exogenous variable is independent of the residuals
// of the others on it, so candidate j scores sum_i MI(x_j, residual of x_i on x_j), and the lowest
// wins. backend/mutual_information.h has MI. Every pair is computed, in one call to the backend.
#include "lingam/order/measure.h"

typedef struct {
  lingam_search *search;
  esp_vector *pairs, *information; // [active candidate][group][other variable]
} kernel_state;

static void add_pairs(const lingam_search *search, int64_t problem, int32_t candidate,
                      lingam_kernel_pair *pairs) {
  for (int32_t group = 0; group < search->groups; group++) {
    const int32_t table = (int32_t)problem * search->groups + group;
    const double *variances = search->variances + (int64_t)table * search->p;
    for (int32_t k = 0; k < search->left; k++) {
      const int32_t other = search->unordered[problem * search->p + k];
      if (other == candidate) continue;
      lingam_pair pair = lingam_standard_pair(search, table, other, candidate);
      // This measure standardises only once, so the columns get back their shrunken variances.
      pair.scale = sqrt(variances[other]);
      if (search->roles[problem * search->p + other] == LINGAM_UNREACHABLE) pair.rho = 0;
      *pairs++ = (lingam_kernel_pair){pair, sqrt(variances[candidate])};
    }
  }
}

static bool take_lowest(lingam_search *search, const double *information) {
  double best = (double)INFINITY;
  for (int64_t c = 0; c < search->active_count; c++) {
    const int64_t problem = search->active[c] / search->p;
    const int32_t candidate = (int32_t)(search->active[c] % search->p);
    double score = 0;
    for (int32_t group = 0; group < search->groups; group++) {
      double sum = 0;
      for (int32_t k = 1; k < search->left; k++) sum += *information++;
      score += lingam_group_weight(search, group) * sum;
    }
    if (!isfinite(score)) {
      return esp_fail(search->backend->context, ESP_ERROR_INPUT,
                      "The data's tails are too heavy for `measure = \"kernel\"`. Use \"pwling\".");
    }
    if (search->scores && problem == 0) search->scores[candidate] = score;
    if (search->winners[problem] == LINGAM_UNDECIDED || score < best) {
      best = score, search->winners[problem] = candidate;
    }
  }
  return true;
}

static bool choose(void *data) {
  const kernel_state *state = data;
  lingam_search *search = state->search;
  lingam_backend *backend = search->backend;
  const int64_t each = (int64_t)search->groups * (search->left - 1),
                count = search->active_count * each;
  if (count == 0) return true;
  state->pairs->count = state->information->count = 0;
  lingam_kernel_pair *pairs = esp_vector_grow(backend->context, state->pairs, count);
  double *information = esp_vector_grow(backend->context, state->information, count);
  if (!esp_ok(backend->context)) return false;
  for (int64_t c = 0; c < search->active_count; c++) {
    add_pairs(search, search->active[c] / search->p, (int32_t)(search->active[c] % search->p),
              pairs + c * each);
  }
  return backend->operations->mutual_information(backend, pairs, count, information) &&
         take_lowest(search, information);
}

static void *open_measure(lingam_search *search) {
  esp_context *context = search->backend->context;
  kernel_state *state = ESP_NEW(context, kernel_state, 1);
  if (!state) return NULL;
  *state = (kernel_state){search, esp_vector_new(context, sizeof(lingam_kernel_pair)),
                          esp_vector_new(context, sizeof(double))};
  return esp_ok(context) ? state : NULL;
}

const lingam_measure_operations lingam_kernel_measure = {open_measure, choose};
