#include "r/values.h"

const char *const esp_r_status_names[ESP_STOPPED] = {[ESP_OK] = "none",
                                                     [ESP_ERROR_INPUT] = "input",
                                                     [ESP_ERROR_MEMORY] = "memory",
                                                     [ESP_ERROR_GPU] = "gpu",
                                                     [ESP_ERROR_GPU_MEMORY] = "gpu_memory",
                                                     [ESP_ERROR_GPU_LOST] = "gpu_lost",
                                                     [ESP_ERROR_INTERNAL] = "internal"};

void esp_r_raise(const esp_context *context) {
  SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("espalier"))));
  SEXP kind = PROTECT(Rf_mkString(esp_r_status_names[context->status]));
  SEXP message = PROTECT(Rf_mkString(context->message));
  Rf_eval(PROTECT(Rf_lang3(Rf_install("abort_from_core"), kind, message)), package);
  UNPROTECT(5);
}

void esp_r_raise_damaged(const char *name, const char *fault) {
  esp_context failure = {0};
  esp_fail(&failure, ESP_ERROR_INPUT, "The object is damaged: its field `%s` %s.", name, fault);
  esp_r_raise(&failure);
}

SEXP esp_r_field(SEXP list, const char *name) {
  if (TYPEOF(list) != VECSXP) return R_NilValue;
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
    if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return VECTOR_ELT(list, i);
  }
  return R_NilValue;
}

SEXP esp_r_vector(SEXP list, const char *name, SEXPTYPE type, int64_t length) {
  SEXP value = esp_r_field(list, name);
  if ((SEXPTYPE)TYPEOF(value) != type || (length != ESP_ANY_LENGTH && XLENGTH(value) != length)) {
    esp_r_raise_damaged(name, "has the wrong type or length");
  }
  return value;
}

int32_t esp_r_int(SEXP list, const char *name) {
  return *esp_r_ints(list, name, 1);
}

double esp_r_double(SEXP list, const char *name) {
  return *esp_r_doubles(list, name, 1);
}

bool esp_r_flag(SEXP list, const char *name) {
  return LOGICAL_ELT(esp_r_vector(list, name, LGLSXP, 1), 0) == TRUE;
}

const int32_t *esp_r_ints(SEXP list, const char *name, int64_t length) {
  return INTEGER_RO(esp_r_vector(list, name, INTSXP, length));
}

const double *esp_r_doubles(SEXP list, const char *name, int64_t length) {
  return REAL_RO(esp_r_vector(list, name, REALSXP, length));
}

const char *esp_r_string(SEXP list, const char *name) {
  return CHAR(STRING_ELT(esp_r_vector(list, name, STRSXP, 1), 0));
}

int32_t esp_r_choice(SEXP list, const char *name, const char *const *choices, int32_t count) {
  const char *chosen = esp_r_string(list, name);
  for (int32_t k = 0; k < count && choices[k]; k++) {
    if (strcmp(chosen, choices[k]) == 0) return k;
  }
  esp_r_raise_damaged(name, "is invalid");
  return 0;
}

const int32_t *esp_r_optional_ints(SEXP list, const char *name, int64_t length) {
  return esp_r_field(list, name) == R_NilValue ? NULL : esp_r_ints(list, name, length);
}

const double *esp_r_optional_doubles(SEXP list, const char *name, int64_t length) {
  return esp_r_field(list, name) == R_NilValue ? NULL : esp_r_doubles(list, name, length);
}

SEXP esp_r_add(SEXP list, int64_t index, SEXPTYPE type, int64_t length) {
  SEXP vector = SET_VECTOR_ELT(list, (R_xlen_t)index, Rf_allocVector(type, (R_xlen_t)length));
  if (type == RAWSXP) esp_prefer_huge_pages(RAW(vector), length);
  if (type == REALSXP) esp_prefer_huge_pages(REAL(vector), length * (int64_t)sizeof(double));
  return vector;
}

SEXP esp_r_copy(SEXPTYPE type, const void *items, int64_t count) {
  SEXP vector = Rf_allocVector(type, (R_xlen_t)count);
  if (count == 0) return vector;
  if (type == RAWSXP) memcpy(RAW(vector), items, (size_t)count);
  if (type == INTSXP) memcpy(INTEGER(vector), items, (size_t)count * sizeof(int32_t));
  if (type == REALSXP) memcpy(REAL(vector), items, (size_t)count * sizeof(double));
  return vector;
}
