// The process's worker threads. They start at first need, and again in a forked child.
#ifndef GRT_BASE_THREAD_POOL_H
#define GRT_BASE_THREAD_POOL_H

#include <stdbool.h>

#define GRT_MAX_THREADS 256

// The threads that run one job together.
typedef struct grt_team grt_team;
typedef void (*grt_team_job)(void *argument, int member, int team_size, grt_team *team);

// Calls `job` on up to `wanted` threads at once, the caller being member 0, and waits for them.
// The team is smaller if threads cannot be started, and is the caller alone while the workers serve
// another job. So this never fails, and may be nested or called from several threads.
void grt_team_run(int wanted, grt_team_job job, void *argument);

// Waits until every member has arrived. False if one has left the job instead.
bool grt_team_barrier(grt_team *team);

#endif
