/* Independent jobs on several threads. No result should depend on how many there are. */
#ifndef GRAFT_PARALLEL_H
#define GRAFT_PARALLEL_H

#include <graft/base.h>

/* How many jobs would run at once: one for each processor that the process may use, up to 8, and 1 within a job. */
GRAFT_API int graft_thread_count(void);

/* Calls `job` with each index below `count`, and returns when all have ended. Jobs start in the order of their indices.
 * Each call starts threads of its own, which takes tens of microseconds. */
GRAFT_API void graft_parallel_for(int64_t count, void (*job)(void *data, int64_t index), void *data);

#endif
