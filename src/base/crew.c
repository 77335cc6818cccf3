#include "base/crew.h"

#include <pthread.h>

typedef enum { RESTING, WORKING, LEAVING } crew_state;

struct esp_crew {
  int32_t threads; // 0 until the leader has started
  pthread_t leader;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  crew_state state;
  esp_crew_work *work;
  void *job;
};

static void enter(esp_crew *crew, crew_state state) {
  pthread_mutex_lock(&crew->lock);
  crew->state = state;
  pthread_mutex_unlock(&crew->lock);
  pthread_cond_broadcast(&crew->changed);
}

static void sleep_while(esp_crew *crew, crew_state state) {
  pthread_mutex_lock(&crew->lock);
  while (crew->state == state) pthread_cond_wait(&crew->changed, &crew->lock);
  pthread_mutex_unlock(&crew->lock);
}

static void *lead(void *data) {
  esp_crew *crew = data;
  for (sleep_while(crew, RESTING); crew->state == WORKING;) {
    crew->work(crew->job);
    enter(crew, RESTING);
#ifdef _OPENMP
#pragma omp parallel num_threads(crew->threads)
#endif
    sleep_while(crew, RESTING);
  }
  return NULL;
}

static void dismiss(void *memory) {
  esp_crew *crew = memory;
  if (crew->threads == 0) return;
  enter(crew, LEAVING);
  pthread_join(crew->leader, NULL);
  pthread_cond_destroy(&crew->changed);
  pthread_mutex_destroy(&crew->lock);
}

esp_crew *esp_crew_new(esp_context *context) {
  esp_crew *crew = context->threads > 1 ? esp_own(context, sizeof *crew, dismiss) : NULL;
  if (!crew) return NULL;
  *crew = (esp_crew){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
  if (pthread_create(&crew->leader, NULL, lead, crew) != 0) {
    esp_fail(context, ESP_ERROR_MEMORY, "Cannot start a thread. Set `nthreads = 1`.");
    return NULL;
  }
  crew->threads = context->threads;
  return crew;
}

void esp_crew_run(esp_crew *crew, esp_crew_work *work, void *job) {
  if (!crew) {
    work(job);
    return;
  }
  crew->work = work;
  crew->job = job;
  enter(crew, WORKING);
  sleep_while(crew, WORKING);
}
