#include "lingam/order/search.h"

double lingam_group_weight(const lingam_search *search, int32_t group) {
  return search->backend->tables[group].rows / search->rows;
}

lingam_pair lingam_standard_pair(const lingam_search *search, int32_t table, int32_t x, int32_t y) {
  const double rho = search->correlations[((int64_t)table * search->p + x) * search->p + y];
  return (lingam_pair){
      .table = table, .x = x, .y = y, .rho = rho, .scale = 1 / sqrt((1 - rho) * (1 + rho))};
}

static int32_t path(const lingam_search *search, int32_t from, int32_t to) {
  return search->method->prior[(int64_t)from * search->p + to];
}

// What the prior says of a variable, given the others that are still unordered.
typedef struct {
  bool has_predecessor, has_cause, may_have_cause, may_have_effect;
} prior_facts;

static prior_facts facts_of(const lingam_search *search, const int32_t *unordered, int32_t i) {
  prior_facts found = {false, false, false, false};
  for (int32_t k = 0; k < search->left && search->method->prior; k++) {
    if (unordered[k] == i) continue;
    const int32_t inward = path(search, unordered[k], i), outward = path(search, i, unordered[k]);
    found.has_predecessor |= inward == 1 || (outward == 0 && inward != 0);
    found.has_cause |= inward == 1;
    found.may_have_cause |= inward != 0;
    found.may_have_effect |= outward != 0;
  }
  return found;
}

// The candidates are those known to be exogenous, or failing that, all but known effects and sinks.
static void assign_soft_roles(const lingam_search *search, const int32_t *unordered,
                              uint8_t *roles) {
  const int32_t left = search->left;
  bool any_exogenous = false;
  for (int32_t k = 0; k < left; k++) {
    any_exogenous |= !facts_of(search, unordered, unordered[k]).may_have_cause;
  }
  for (int32_t k = 0; k < left; k++) {
    const prior_facts found = facts_of(search, unordered, unordered[k]);
    const bool candidate =
        any_exogenous ? !found.may_have_cause : !found.has_cause && found.may_have_effect;
    roles[unordered[k]] = candidate ? LINGAM_CANDIDATE : LINGAM_UNREACHABLE;
  }
  for (int32_t k = 0; k < left; k++) {
    const int32_t j = unordered[k];
    for (int32_t c = 0; c < left && roles[j] == LINGAM_UNREACHABLE; c++) {
      const bool reaches = roles[unordered[c]] == LINGAM_CANDIDATE && path(search, unordered[c], j);
      if (reaches) roles[j] = LINGAM_EXCLUDED;
    }
  }
}

static bool add_candidates(lingam_search *search, int64_t problem) {
  const int32_t *unordered = search->unordered + problem * search->p;
  uint8_t *roles = search->roles + problem * search->p;
  if (search->method->prior && search->method->soft_prior) {
    assign_soft_roles(search, unordered, roles);
  } else {
    for (int32_t k = 0; k < search->left; k++) {
      const bool has_predecessor = facts_of(search, unordered, unordered[k]).has_predecessor;
      roles[unordered[k]] = has_predecessor ? LINGAM_EXCLUDED : LINGAM_CANDIDATE;
    }
  }
  int32_t count = 0;
  for (int32_t k = 0; k < search->left; k++) {
    if (roles[unordered[k]] != LINGAM_CANDIDATE) continue;
    search->winners[problem] = count++ ? LINGAM_UNDECIDED : unordered[k];
    search->active[search->active_count++] = problem * search->p + unordered[k];
  }
  if (count == 1) search->active_count--;
  return count > 0 || esp_fail(search->backend->context, ESP_ERROR_INPUT,
                               "The prior leaves no variable that may come next.");
}

bool lingam_find_candidates(lingam_search *search) {
  search->active_count = 0;
  for (int64_t problem = 0; problem < search->problems; problem++) {
    if (search->winners[problem] != LINGAM_SKIPPED) add_candidates(search, problem);
  }
  return esp_ok(search->backend->context);
}
