// A loop is a counter from which threads take indices. The caller opens the loop, takes indices
// itself until none are left, closes it, and waits for the threads that are still inside.
//
// So a loop never waits for a thread that has not entered it. On a busy machine, where the others
// may not get a core for milliseconds, it simply does the work alone. A barrier, as in OpenMP,
// would wait for every one of them after every loop.
//
// A thread that waits spins for a short while, since the next loop of a fit is usually microseconds
// away, and then sleeps, so that it leaves its core to other processes. With more threads than
// cores it yields as it spins, since a thread with work may need that core.
#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

static const double SPIN_SECONDS = 3e-4;

// The pool's state is one word, so that a single addition both enters a loop and shows whether it
// was open. From the lowest bit: the number of threads inside, two flags, and the loop's number.
static const uint64_t INSIDE = 0xffff, OPEN = 1 << 16, STOPPING = 1 << 17, NEXT_LOOP = 1 << 18;

typedef struct {
  esp_pool *pool;
  int32_t number;
  pthread_t id;
} pool_thread;

// The padding keeps the two contended words on cache lines of their own.
struct esp_pool {
  uint64_t state;
  char after_state[64];
  int64_t next;
  char after_next[64];

  // Written only while no loop is open.
  esp_task *task;
  void *job;
  int64_t end;
  int32_t threads;

  pthread_mutex_t lock;
  pthread_cond_t opened, emptied;
  int32_t sleeping_threads, sleeping_callers;

  int64_t process;
  int32_t size;
  bool yields;
  pool_thread started[];
};

static void spin_once(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

typedef bool condition(const esp_pool *pool, uint64_t loop);

static bool has_newer_loop(const esp_pool *pool, uint64_t loop) {
  return __atomic_load_n(&pool->state, __ATOMIC_SEQ_CST) / NEXT_LOOP != loop;
}

static bool is_empty(const esp_pool *pool, uint64_t loop) {
  (void)loop;
  return (__atomic_load_n(&pool->state, __ATOMIC_SEQ_CST) & INSIDE) == 0;
}

// A sleeper counts itself before it tests the state, and wake() is called after the state has
// changed. So either the sleeper sees the change, or wake() sees the sleeper.
static void wait_until(esp_pool *pool, condition *holds, uint64_t loop, pthread_cond_t *signal,
                       int32_t *sleepers) {
  if (holds(pool, loop)) return;
  for (const double start = esp_seconds(); esp_seconds() - start < SPIN_SECONDS;) {
    if (pool->yields) sched_yield();
    for (int32_t i = 0; i < 64; i++) {
      spin_once();
      if (holds(pool, loop)) return;
    }
  }
  pthread_mutex_lock(&pool->lock);
  __atomic_add_fetch(sleepers, 1, __ATOMIC_SEQ_CST);
  while (!holds(pool, loop)) pthread_cond_wait(signal, &pool->lock);
  __atomic_sub_fetch(sleepers, 1, __ATOMIC_SEQ_CST);
  pthread_mutex_unlock(&pool->lock);
}

static void wake(esp_pool *pool, pthread_cond_t *signal, const int32_t *sleepers) {
  if (__atomic_load_n(sleepers, __ATOMIC_SEQ_CST) == 0) return;
  // Once the lock is free, the sleeper is either waiting on the signal or has seen the change.
  pthread_mutex_lock(&pool->lock);
  pthread_mutex_unlock(&pool->lock);
  pthread_cond_broadcast(signal);
}

static void run_tasks(esp_pool *pool, int32_t thread) {
  for (;;) {
    const int64_t index = __atomic_fetch_add(&pool->next, 1, __ATOMIC_RELAXED);
    if (index >= pool->end) return;
    pool->task(pool->job, index, thread);
  }
}

static void *run_thread(void *data) {
  const pool_thread *self = data;
  esp_pool *pool = self->pool;
  for (uint64_t state = 0; !(state & STOPPING);) {
    wait_until(pool, has_newer_loop, state / NEXT_LOOP, &pool->opened, &pool->sleeping_threads);
    state = __atomic_fetch_add(&pool->state, 1, __ATOMIC_SEQ_CST);
    if ((state & OPEN) && self->number < pool->threads) run_tasks(pool, self->number);
    if ((__atomic_sub_fetch(&pool->state, 1, __ATOMIC_SEQ_CST) & INSIDE) == 0) {
      wake(pool, &pool->emptied, &pool->sleeping_callers);
    }
  }
  return NULL;
}

void esp_pool_run(esp_pool *pool, int32_t threads, int64_t begin, int64_t end, esp_task *task,
                  void *job) {
  pool->task = task;
  pool->job = job;
  pool->next = begin;
  pool->end = end;
  pool->threads = threads;
  __atomic_add_fetch(&pool->state, NEXT_LOOP + OPEN, __ATOMIC_SEQ_CST);
  wake(pool, &pool->opened, &pool->sleeping_threads);
  run_tasks(pool, 0);
  __atomic_sub_fetch(&pool->state, OPEN, __ATOMIC_SEQ_CST);
  wait_until(pool, is_empty, 0, &pool->emptied, &pool->sleeping_callers);
}

static void start_threads(esp_pool *pool, int32_t count) {
  for (; pool->size < count; pool->size++) {
    pool_thread *thread = &pool->started[pool->size];
    *thread = (pool_thread){.pool = pool, .number = pool->size + 1};
    if (pthread_create(&thread->id, NULL, run_thread, thread) != 0) return;
  }
}

esp_pool *esp_pool_start(int32_t threads, int32_t cores) {
  esp_pool *pool = malloc(sizeof *pool + (size_t)threads * sizeof(pool_thread));
  if (!pool) return NULL;
  *pool = (esp_pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                     .opened = PTHREAD_COND_INITIALIZER,
                     .emptied = PTHREAD_COND_INITIALIZER,
                     .process = getpid(),
                     .yields = threads > cores};
#ifdef _WIN32
  start_threads(pool, threads - 1);
#else
  // New threads inherit the mask. R's signal handlers must run on R's thread.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  start_threads(pool, threads - 1);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
#endif
  return pool;
}

// A forked child inherits the pool's memory without its threads, so it must not wait for them.
void esp_pool_stop(esp_pool *pool) {
  if (pool && pool->process == getpid()) {
    __atomic_add_fetch(&pool->state, NEXT_LOOP + STOPPING, __ATOMIC_SEQ_CST);
    wake(pool, &pool->opened, &pool->sleeping_threads);
    for (int32_t i = 0; i < pool->size; i++) pthread_join(pool->started[i].id, NULL);
    pthread_cond_destroy(&pool->emptied);
    pthread_cond_destroy(&pool->opened);
    pthread_mutex_destroy(&pool->lock);
  }
  free(pool);
}
