/* Bytes that wait to be written to a file, as a list of where each run of them comes from. Several threads then read or
 * compute them, a chunk of the file at a time. */
#ifndef GRAFT_CORE_EXTENTS_H
#define GRAFT_CORE_EXTENTS_H

#include "core/host/io/signals.h"

#include <glib.h>
#include <graft/format.h>

/* No extent of a file or a tensor is smaller, which bounds their number in a chunk. */
enum { SMALLEST_EXTENT = 4 << 10 };

struct extent {
    uint64_t start, size; /* in the output */
    /* At most one of these two is set. With neither, `offset` is into the literals. */
    const graft_file *file; /* it stays open */
    graft_tensor *tensor;   /* a reference; its elements are whole bytes */
    uint64_t offset;
    uint64_t grain; /* the tensor's, in bytes */
};

/* The extents follow each other without gaps. On failure `unreadable` is the one that could not be read, if any.
 * Returns errno, EINTR for one of the signals, or 0. */
int extents_write(int descriptor, const GArray *extents, const char *literals, const struct held_signals *signals,
                  const struct extent **unreadable);

/* Writes all the bytes at `offset`. Returns errno or 0. */
int write_at(int descriptor, uint64_t offset, const void *bytes, size_t size);

#endif
