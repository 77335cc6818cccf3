// Reading and building the named lists that cross .Call. A field of the wrong type or length is an
// R error, so these serve only where R may jump: in an entry point's body or a callback.
#ifndef ESP_R_VALUES_H
#define ESP_R_VALUES_H

#define R_NO_REMAP
#include <Rinternals.h>

#include "base/context.h"

enum { ESP_ANY_LENGTH = -1 };

// What follows "espalier_error_" in the class of each failure.
extern const char *const esp_r_status_names[ESP_STOPPED];

// Raises a recorded failure as an R condition, and so does not return.
void esp_r_raise(const esp_context *context);

// The same for a field that is not what it should be: "its field `name` <fault>".
void esp_r_raise_damaged(const char *name, const char *fault);

// NULL (R's) if there is no such field.
SEXP esp_r_field(SEXP list, const char *name);

SEXP esp_r_vector(SEXP list, const char *name, SEXPTYPE type, int64_t length);
int32_t esp_r_int(SEXP list, const char *name);
double esp_r_double(SEXP list, const char *name);
const char *esp_r_string(SEXP list, const char *name);
bool esp_r_flag(SEXP list, const char *name);
const int32_t *esp_r_ints(SEXP list, const char *name, int64_t length);
const double *esp_r_doubles(SEXP list, const char *name, int64_t length);

// Which of `choices` a string is. A null pointer ends them early.
int32_t esp_r_choice(SEXP list, const char *name, const char *const *choices, int32_t count);

// A null pointer where the field is absent.
const int32_t *esp_r_optional_ints(SEXP list, const char *name, int64_t length);
const double *esp_r_optional_doubles(SEXP list, const char *name, int64_t length);

// Allocates a vector as element `index` of `list`, which protects it.
SEXP esp_r_add(SEXP list, int64_t index, SEXPTYPE type, int64_t length);

// A new raw, integer or double vector with these items.
SEXP esp_r_copy(SEXPTYPE type, const void *items, int64_t count);

#endif
