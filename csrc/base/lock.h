// A mutex that still works in a forked child, where the thread that held it may not exist.
#ifndef GRT_BASE_LOCK_H
#define GRT_BASE_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

// Needs no clean-up.
typedef struct {
  pthread_mutex_t mutex;
  atomic_uint forks;  // how many the process had behind it when the mutex was last set up
} grt_lock;

void grt_lock_init(grt_lock *lock);

// False if the lock was held when the process forked, so that what it guards may be half changed.
// It is acquired either way.
bool grt_lock_acquire(grt_lock *lock);
void grt_lock_release(grt_lock *lock);

#endif
