// The tests' handle on base/faults.h.
#include "base/faults.h"
#include "r/call.h"

static SEXP plan_fault(esp_context *context, SEXP arguments) {
  (void)context;
  const esp_status status = esp_r_choice(arguments, "kind", esp_r_status_names, ESP_STOPPED);
  const char *names[] = {"unspent", "held", ""};
  SEXP result = PROTECT(Rf_mkNamed(INTSXP, names));
  INTEGER(result)[0] = esp_plan_fault(status, esp_r_int(arguments, "step"));
  INTEGER(result)[1] = esp_count_contexts(0) - 1; // all but that of this call
  UNPROTECT(1);
  return result;
}

ESP_R_ENTRY(plan_fault)
