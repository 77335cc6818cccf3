// How a call into the core has gone so far.
#ifndef ESP_BASE_STATUS_H
#define ESP_BASE_STATUS_H

typedef enum {
  ESP_OK,
  ESP_ERROR_INPUT,
  ESP_ERROR_MEMORY,
  ESP_ERROR_GPU,
  ESP_ERROR_GPU_MEMORY,
  ESP_ERROR_GPU_LOST, // CUDA will not work again in this process
  ESP_ERROR_INTERNAL,
  ESP_STOPPED // by an interrupt or an error in a callback; the caller knows which
} esp_status;

#endif
