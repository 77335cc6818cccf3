#include "base/crew.h"

#include <pthread.h>

struct esp_crew {
  pthread_mutex_t lock;
  pthread_cond_t called, finished;
  bool dismissed;

  // The loop in hand. A member that joins it takes a seat, which is its number as a thread.
  esp_task *task;
  void *job;
  int64_t next, end;
  int32_t free_seats, working;

  int32_t size;
  pthread_t members[];
};

// Returns with the lock held, and the loop closed to members that are still waking.
static void take_tasks(esp_crew *crew, int32_t seat) {
  for (;;) {
    const int64_t index = __atomic_fetch_add(&crew->next, 1, __ATOMIC_RELAXED);
    if (index >= crew->end) break;
    crew->task(crew->job, index, seat);
  }
  pthread_mutex_lock(&crew->lock);
  crew->free_seats = 0;
}

static void *serve(void *data) {
  esp_crew *crew = data;
  pthread_mutex_lock(&crew->lock);
  while (!crew->dismissed) {
    if (crew->free_seats == 0) {
      pthread_cond_wait(&crew->called, &crew->lock);
      continue;
    }
    const int32_t seat = crew->free_seats--;
    crew->working++;
    pthread_mutex_unlock(&crew->lock);
    take_tasks(crew, seat);
    if (--crew->working == 0) pthread_cond_signal(&crew->finished);
  }
  pthread_mutex_unlock(&crew->lock);
  return NULL;
}

void esp_crew_loop(esp_crew *crew, int32_t threads, int64_t begin, int64_t end, esp_task *task,
                   void *job) {
  pthread_mutex_lock(&crew->lock);
  crew->task = task;
  crew->job = job;
  crew->next = begin;
  crew->end = end;
  crew->free_seats = threads - 1;
  pthread_mutex_unlock(&crew->lock);
  pthread_cond_broadcast(&crew->called);
  take_tasks(crew, 0);
  while (crew->working > 0) pthread_cond_wait(&crew->finished, &crew->lock);
  pthread_mutex_unlock(&crew->lock);
}

static void dismiss(void *memory) {
  esp_crew *crew = memory;
  pthread_mutex_lock(&crew->lock);
  crew->dismissed = true;
  pthread_mutex_unlock(&crew->lock);
  pthread_cond_broadcast(&crew->called);
  for (int32_t i = 0; i < crew->size; i++) pthread_join(crew->members[i], NULL);
  pthread_cond_destroy(&crew->finished);
  pthread_cond_destroy(&crew->called);
  pthread_mutex_destroy(&crew->lock);
}

esp_crew *esp_crew_new(esp_context *context) {
  const int32_t members = context->threads - 1;
  const size_t bytes = sizeof(esp_crew) + (size_t)members * sizeof(pthread_t);
  esp_crew *crew = members > 0 ? esp_own(context, bytes, dismiss) : NULL;
  if (!crew) return NULL;
  *crew = (esp_crew){.lock = PTHREAD_MUTEX_INITIALIZER,
                     .called = PTHREAD_COND_INITIALIZER,
                     .finished = PTHREAD_COND_INITIALIZER};
  for (; crew->size < members; crew->size++) {
    if (pthread_create(&crew->members[crew->size], NULL, serve, crew) == 0) continue;
    esp_fail(context, ESP_ERROR_MEMORY, "Cannot start %d threads. Lower `nthreads`.", members + 1);
    return NULL;
  }
  return crew;
}
