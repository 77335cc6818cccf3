// The steps of the backend on the CPU. Loops run across the 32 lanes of a chunk, which vectorises
// them, and tasks take chunks in order, so that the columns of a chunk stay in cache.
#ifndef ESP_LINGAM_CPU_STEPS_H
#define ESP_LINGAM_CPU_STEPS_H

#include "base/threads.h"
#include "lingam/backend/backend.h"

typedef struct {
  double *columns;
  float *floats;
  double *scratch; // for the kernel measure, once it is asked for
} lingam_cpu_state;

static inline void lingam_add_atomically(int64_t *sum, int64_t term) {
  __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);
}

lingam_correlate_step lingam_cpu_correlate;
lingam_residualise_step lingam_cpu_residualise;
lingam_entropy_step lingam_cpu_entropy;
lingam_information_step lingam_cpu_mutual_information;

#endif
