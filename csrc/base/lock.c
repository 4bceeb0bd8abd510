#include "base/lock.h"

static unsigned forks;  // changes only in a new child, which has one thread
static pthread_mutex_t renewal = PTHREAD_MUTEX_INITIALIZER;

static void note_fork(void) {
  forks++;
  (void)pthread_mutex_init(&renewal, NULL);
}

static void watch_forks(void) { (void)pthread_atfork(NULL, NULL, note_fork); }

void grt_lock_init(grt_lock *lock) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  (void)pthread_once(&once, watch_forks);
  (void)pthread_mutex_init(&lock->mutex, NULL);
  atomic_store(&lock->forks, forks);
}

bool grt_lock_acquire(grt_lock *lock) {
  if (atomic_load(&lock->forks) != forks) {
    (void)pthread_mutex_lock(&renewal);
    bool is_first = atomic_load(&lock->forks) != forks;
    bool was_held = is_first && pthread_mutex_trylock(&lock->mutex) != 0;
    if (was_held) {
      (void)pthread_mutex_init(&lock->mutex, NULL);
      (void)pthread_mutex_lock(&lock->mutex);
    }
    atomic_store(&lock->forks, forks);
    (void)pthread_mutex_unlock(&renewal);
    if (is_first) return !was_held;
  }
  (void)pthread_mutex_lock(&lock->mutex);
  return true;
}

void grt_lock_release(grt_lock *lock) { (void)pthread_mutex_unlock(&lock->mutex); }
