/* Writes to a file on a second thread, so that the next weights are computed while the last ones go out. */
#ifndef GRAFT_CORE_WRITE_QUEUE_H
#define GRAFT_CORE_WRITE_QUEUE_H

#include <graft/base.h>

enum { WRITE_BUFFER_BYTES = 1 << 20 };

/* NULL if there can be no thread. The descriptor is lent, and only the queue writes to it until it is finished. */
struct write_queue *write_queue_new(int descriptor);
/* Waits until all is written, and frees the queue. Returns errno of the first failure, or 0. */
int write_queue_finish(struct write_queue *queue);

/* These two return errno of a failure so far, or 0. After one, nothing more is written. */

/* Takes `*buffer`, of WRITE_BUFFER_BYTES from g_malloc, and puts another in its place. */
int write_queue_add(struct write_queue *queue, char **buffer, size_t size);
/* Copies a range of another file, whose descriptor the caller may close at once. */
int write_queue_add_range(struct write_queue *queue, int descriptor, uint64_t offset, uint64_t size);

/* The same work on this thread. They return errno or 0, and `scratch` has WRITE_BUFFER_BYTES. */
int write_all(int descriptor, const char *bytes, size_t size);
int copy_range(int to, int from, uint64_t offset, uint64_t size, char *scratch);

#endif
