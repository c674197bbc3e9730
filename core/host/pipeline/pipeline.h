/* A pipeline as written. Its files have the right form, but nothing in them is checked against plugins yet. */
#ifndef GRAFT_CORE_PIPELINE_H
#define GRAFT_CORE_PIPELINE_H

#include "core/base/config.h"

#include <glib.h>
#include <graft/pipeline.h>

struct document {
    const graft_config *root;
    const struct document *base;      /* what it extends, or NULL */
    const struct document **included; /* for each item of `stages`; NULL where that is a stage of its own */
};

struct toggle {
    const graft_config *pass;
    bool enabled;
};

/* The lists hold scalars, from all files and from the caller. */
struct graft_pipeline {
    struct arena arena;
    const char *name;
    const struct document *top;
    GPtrArray *files;     /* their real paths */
    size_t weight;        /* of all its files */
    GPtrArray *entries;   /* every item of every `passes`: a scalar, or a map with `pass` */
    GPtrArray *prepended; /* entries too */
    GPtrArray *folders;
    GPtrArray *keep;
    GPtrArray *assignments;
    GArray *toggles;
};

/* The scalar that names the pass of an entry. */
const graft_config *entry_name(const graft_config *entry);

#endif
