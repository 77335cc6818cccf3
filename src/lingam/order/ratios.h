// What is known of each pair's likelihood ratio D_ij in the present step of the search: nothing, a
// screened value with a proven error, or the exact value. Requests for better values are collected
// and then settled together, in one call to the backend.
#ifndef ESP_LINGAM_ORDER_RATIOS_H
#define ESP_LINGAM_ORDER_RATIOS_H

#include "lingam/order/search.h"

enum { LINGAM_UNKNOWN, LINGAM_SCREENED, LINGAM_EXACT, LINGAM_PRECISIONS };
_Static_assert(LINGAM_PRECISIONS *(LINGAM_MAX_COLUMNS + 1) <= UINT16_MAX,
               "a stamp holds every step");

// Its level counts only in the step that set it; after that, the value is a guess. `error` is what
// screening has or would have, even where the value is exact.
typedef struct {
  double value;
  float error;
  uint16_t stamp; // LINGAM_LEVELS * step + level
  bool requested; // in this round
} lingam_estimate;

typedef struct {
  const lingam_search *search;
  int32_t base;                        // the stamp of an unknown estimate in this step
  lingam_estimate *pairwise;           // [table][i][j]: D_ij
  lingam_estimate *negentropy;         // [table][variable]
  esp_vector *pairs, *means;           // the open requests, and room for their answers
  int64_t unpaired[LINGAM_PRECISIONS]; // a pair of lone columns with room for a second, or -1
} lingam_ratios;

bool lingam_ratios_open(lingam_ratios *ratios, const lingam_search *search);

// Asks for the next better value of D_ij and D_ji.
bool lingam_ratios_request(lingam_ratios *ratios, int32_t table, int32_t i, int32_t j);
bool lingam_ratios_evaluate(lingam_ratios *ratios);

// Turns every value into a guess.
static inline void lingam_ratios_next_step(lingam_ratios *ratios) {
  ratios->base += LINGAM_PRECISIONS;
}

static inline int32_t lingam_precision(const lingam_ratios *ratios, const lingam_estimate *known) {
  return (int32_t)esp_max(known->stamp - ratios->base, LINGAM_UNKNOWN);
}

static inline double lingam_error(const lingam_ratios *ratios, const lingam_estimate *known) {
  return lingam_precision(ratios, known) == LINGAM_EXACT ? 0 : known->error;
}

static inline lingam_estimate *lingam_ratio_row(const lingam_ratios *ratios, int64_t table,
                                                int32_t i) {
  return ratios->pairwise + (table * ratios->search->p + i) * ratios->search->p;
}

#endif
