/* Writes to a file on a second thread, so that the next weights are computed while the last ones go out. */
#ifndef GRAFT_CORE_COURIER_H
#define GRAFT_CORE_COURIER_H

#include <graft/base.h>

enum { PARCEL_BYTES = 1 << 20 };

/* NULL if there can be no thread. The descriptor is lent, and is the courier's to write until it is finished. */
struct courier *courier_new(int descriptor);
/* Waits for all that was sent, and frees the courier. Returns errno of the first failure, or 0. */
int courier_finish(struct courier *courier);

/* Both return the same. After a failure nothing more is written. */
/* Takes `*buffer`, of PARCEL_BYTES from g_malloc, and puts another in its place. */
int courier_send(struct courier *courier, char **buffer, size_t size);
int courier_send_range(struct courier *courier, int descriptor, uint64_t offset, uint64_t size);

/* The same work on this thread. `scratch` has PARCEL_BYTES. */
int write_all(int descriptor, const char *bytes, size_t size);
int copy_range(int to, int from, uint64_t offset, uint64_t size, char *scratch);

#endif
