// What is known of each pair's likelihood ratio D_ij in the present step of the search: nothing, a
// screened value with a proven error, or the exact value. Requests for better values are collected
// and then settled together, in one call to the engine.
#ifndef ESP_LINGAM_LEDGER_H
#define ESP_LINGAM_LEDGER_H

#include "lingam/order/search.h"

enum { LINGAM_UNKNOWN, LINGAM_SCREENED, LINGAM_EXACT, LINGAM_LEVELS };
_Static_assert(LINGAM_LEVELS *(LINGAM_MAX_COLUMNS + 1) <= UINT16_MAX, "a stamp holds every step");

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
  int32_t base;                      // the stamp of an unknown estimate in this step
  lingam_estimate *differences;      // [table][i][j]: D_ij
  lingam_estimate *negentropy;       // [table][variable]
  esp_vector *pairs, *means;         // the open requests, and room for their answers
  int64_t half_empty[LINGAM_LEVELS]; // a pair of lone columns with room for a second, or -1
} lingam_ledger;

bool lingam_ledger_open(lingam_ledger *ledger, const lingam_search *search);

// Asks for the next better value of D_ij and D_ji.
bool lingam_ledger_request(lingam_ledger *ledger, int32_t table, int32_t i, int32_t j);
bool lingam_ledger_settle(lingam_ledger *ledger);

// Turns every value into a guess.
static inline void lingam_ledger_next_step(lingam_ledger *ledger) {
  ledger->base += LINGAM_LEVELS;
}

static inline int32_t lingam_level(const lingam_ledger *ledger, const lingam_estimate *known) {
  return (int32_t)esp_max(known->stamp - ledger->base, LINGAM_UNKNOWN);
}

static inline double lingam_error(const lingam_ledger *ledger, const lingam_estimate *known) {
  return lingam_level(ledger, known) == LINGAM_EXACT ? 0 : known->error;
}

static inline lingam_estimate *lingam_differences(const lingam_ledger *ledger, int64_t table,
                                                  int32_t i) {
  return ledger->differences + (table * ledger->search->p + i) * ledger->search->p;
}

#endif
