#ifndef ESP_BASE_CLOCK_H
#define ESP_BASE_CLOCK_H

#include <time.h>

// Seconds from an arbitrary start. They pace waiting and polling, and never reach a result.
static inline double esp_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
