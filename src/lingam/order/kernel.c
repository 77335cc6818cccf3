// The kernel measure: a candidate scores the sum of its mutual information with the residuals of
// the other variables on it, and the lowest score wins.
#include "lingam/order/search.h"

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

static bool choose(lingam_search *search, int64_t problem, const lingam_kernel_pair *pairs,
                   const double *information, int64_t candidates) {
  const int64_t others = search->left - 1;
  double best = (double)INFINITY;
  for (int64_t c = 0; c < candidates; c++) {
    const int32_t candidate = pairs[c * search->groups * others].pair.y;
    double score = 0;
    for (int32_t group = 0; group < search->groups; group++) {
      double sum = 0;
      for (int64_t k = 0; k < others; k++) sum += *information++;
      score += lingam_group_weight(search, group) * sum;
    }
    if (!isfinite(score)) {
      return esp_fail(search->backend->context, ESP_ERROR_INPUT,
                      "The data's tails are too heavy for `measure = \"kernel\"`. Use \"pwling\".");
    }
    if (search->scores && problem == 0) search->scores[candidate] = score;
    if (score < best) best = score, search->winners[problem] = candidate;
  }
  return true;
}

static int64_t candidates_to_score(const lingam_search *search, int64_t problem) {
  int64_t count = 0;
  for (int32_t k = 0; k < search->left && search->winners[problem] == LINGAM_UNDECIDED; k++) {
    const int32_t variable = search->unordered[problem * search->p + k];
    count += search->roles[problem * search->p + variable] == LINGAM_CANDIDATE;
  }
  return count;
}

bool lingam_kernel_choose(lingam_search *search, esp_vector *pairs, esp_vector *information) {
  esp_context *context = search->backend->context;
  const int64_t per_candidate = (int64_t)search->groups * (search->left - 1);
  pairs->count = information->count = 0;
  for (int64_t problem = 0; problem < search->problems; problem++) {
    for (int32_t k = 0; k < search->left && search->winners[problem] == LINGAM_UNDECIDED; k++) {
      const int32_t variable = search->unordered[problem * search->p + k];
      if (search->roles[problem * search->p + variable] != LINGAM_CANDIDATE) continue;
      lingam_kernel_pair *added = esp_vector_grow(context, pairs, per_candidate);
      if (!added) return false;
      add_pairs(search, problem, variable, added);
    }
  }
  const lingam_kernel_pair *asked = pairs->items;
  double *answers = esp_vector_grow(context, information, pairs->count);
  if (!answers || pairs->count == 0) return esp_ok(context);
  search->backend->operations->mutual_information(search->backend, asked, pairs->count, answers);
  for (int64_t problem = 0, first = 0; problem < search->problems && esp_ok(context); problem++) {
    const int64_t candidates = candidates_to_score(search, problem);
    choose(search, problem, asked + first, answers + first, candidates);
    first += candidates * per_candidate;
  }
  return esp_ok(context);
}
