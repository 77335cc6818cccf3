// The .Call entry points. Each takes a named list of arguments and the list from R's runtime().
#ifndef ESP_R_ENTRY_H
#define ESP_R_ENTRY_H

#include "r/call.h"

// clang-format off
#define ESP_R_BASE_ENTRIES(X) X(build_info) X(gpu_driver) X(gpu_cards) X(gpu_probe) X(plan_fault)

#define ESP_R_GBT_ENTRIES(X) \
  X(gbt_numbers) X(gbt_ready_columns) X(gbt_check_fields) X(gbt_cut) X(gbt_bin_rows) X(gbt_checksum) X(gbt_train) \
  X(gbt_open_shard) X(gbt_serve_shard) X(gbt_close_shard) X(gbt_cluster_metrics) \
  X(gbt_slice_codes) X(gbt_tally_shard) X(gbt_cut_tally) \
  X(gbt_metric_value) X(gbt_uniforms) \
  X(gbt_compile) X(gbt_predict) X(gbt_check) X(gbt_leaves) X(gbt_explain)

// Causal discovery
#define ESP_R_LINGAM_ENTRIES(X) \
  X(lingam_fit) X(lingam_criteria) X(lingam_drawn_rows) X(lingam_residuals) \
  X(lingam_forecast) X(lingam_effects_by_paths) X(lingam_effects_by_regression) \
  X(lingam_hsic_moments) X(lingam_error_shapes) X(lingam_data_status)

// Everything
#define ESP_R_ENTRIES(X) ESP_R_BASE_ENTRIES(X) ESP_R_GBT_ENTRIES(X) ESP_R_LINGAM_ENTRIES(X)
// clang-format on

#define ESP_R_DECLARE(name) SEXP ffi_##name(SEXP arguments, SEXP runtime);
ESP_R_ENTRIES(ESP_R_DECLARE)

// Defines the entry point ffi_<name> from the esp_r_body called <name>.
#define ESP_R_ENTRY(name)                                                                          \
  SEXP ffi_##name(SEXP arguments, SEXP runtime) {                                                  \
    return esp_r_run(name, arguments, runtime);                                                    \
  }

#endif
