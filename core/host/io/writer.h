/* One write of a model: to an output, or to a callback. */
#ifndef GRAFT_CORE_WRITER_H
#define GRAFT_CORE_WRITER_H

#include "core/host/io/output.h"

struct graft_writer {
    const graft_model *model;
    const char *const *settings;
    graft_output *output; /* or NULL, for the callback */
    bool (*write)(const void *bytes, size_t size, void *data);
    void *data;

    GPtrArray *sinks; /* the main one first */
    graft_error *error;
};

struct graft_sink {
    graft_writer *writer;
    const struct new_file *file; /* NULL when the bytes go to the callback, or the writer has failed */
    GArray *extents;             /* that wait to be written; for the callback, one of literals at most */
    char *literals;
    size_t literal_size;
    uint64_t size;      /* what waits included */
    uint64_t allocated; /* on disk, ahead of the writes */
};

/* Adds a sink without a file to the writer, which owns it. */
graft_sink *sink_new(graft_writer *writer);
/* Returns when all is written. Every sink needs this before it is freed. */
void sink_flush(graft_sink *sink);
void sink_free(void *sink);

#endif
