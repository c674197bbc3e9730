/* One write of a model: to files, or to a callback. */
#ifndef GRAFT_CORE_WRITER_H
#define GRAFT_CORE_WRITER_H

#include "core/io/pending.h"

#include <glib.h>
#include <graft/format.h>

struct graft_writer {
    const graft_model *model;
    const char *path;
    const char *const *settings;
    bool (*write)(const void *bytes, size_t size, void *data);
    void *data;

    GPtrArray *sinks;   /* the main one first */
    GPtrArray *retired; /* paths */
    struct held_signals signals;
    graft_error *error;
};

struct graft_sink {
    graft_writer *writer;
    struct pending_file file; /* without a path when the bytes go to the writer's callback */
    struct courier *courier;  /* once there is something to compute meanwhile */
    char *buffer;
    size_t buffered;
    uint64_t size;      /* the buffered bytes included */
    uint64_t allocated; /* on disk, ahead of the writes */
};

graft_sink *sink_new(graft_writer *writer);
/* Returns when all is written. Every sink needs this before it is freed. */
void sink_finish(graft_sink *sink);
void sink_free(void *sink);
/* Fails the writer, naming the sink's file. Returns false. */
bool sink_fail(graft_sink *sink, const char *cause);

#endif
