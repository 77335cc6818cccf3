// The boundary between R and the core. R leaves a function by a long jump on any error or
// interrupt; the core, with its threads and C++ frames, must only ever return.
#ifndef ESP_R_CALL_H
#define ESP_R_CALL_H

#define R_NO_REMAP
#include <Rinternals.h>

#include "base/context.h"

// The work of an entry point. It may use R's API freely, and its result is ignored on failure.
typedef SEXP esp_r_body(esp_context *context, SEXP arguments);

// Runs `body` under a context made from `runtime`, the list that R's runtime() builds. Releases
// the context however the body ends, then raises any failure as an R condition.
SEXP esp_r_run(esp_r_body *body, SEXP arguments, SEXP runtime);

// What follows "espalier_error_" in the class of each failure.
extern const char *const esp_r_status_names[ESP_STOPPED];

// Raises a recorded failure as an R condition, and so does not return.
void esp_r_raise(const esp_context *context);

// Runs R code on behalf of the core. If R jumps out of it, this stops the context and returns
// false, and the jump resumes once the core has returned.
bool esp_r_callback(esp_context *context, SEXP (*callback)(void *data), void *data);

#endif
