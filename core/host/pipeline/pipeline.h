/* A pipeline as written. Its files have the right form, but nothing in them is checked against plugins yet. */
#ifndef GRAFT_CORE_PIPELINE_H
#define GRAFT_CORE_PIPELINE_H

#include "core/base/config.h"

#include <glib.h>
#include <graft/pipeline.h>

struct document {
    const graft_config *root;
    const struct document *outer;     /* the file that extends or includes it, or NULL */
    const struct document *base;      /* what it extends, or NULL */
    const struct document **included; /* for each item of `stages`; NULL where that is a stage of its own */
};

/* An item of `passes`: a scalar, or a map with `pass`. */
struct entry {
    const graft_config *config;
    const struct document *document;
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
    GPtrArray *documents; /* one for each time that a file is read */
    GArray *entries;      /* of struct entry, from every `passes` */
    GPtrArray *prepended; /* maps like those */
    GPtrArray *folders;
    GPtrArray *keep; /* the caller's alone, since a file's may depend on a condition */
    GPtrArray *assignments;
    GPtrArray *parameters;
    GArray *toggles;
    const graft_config *target; /* the caller's, or else the first that a file names; or NULL */
    const graft_config *exact;  /* NULL unless only exact passes are to run */
};

/* The keys of an entry that are not a provider's. The list ends with NULL. */
extern const char *const entry_keys[];

/* Whether `${name}` means a parameter in this file. */
bool document_has_parameters(const struct document *document);
/* Fails unless the key of the map is absent, or holds a name or a list of names. */
bool pipeline_check_names(const graft_config *map, const char *key, graft_error **error);
/* A path that is written at `place`, which may be NULL, as it is seen from the current folder. */
const char *pipeline_path_beside(struct arena *arena, const graft_config *place, const char *path);
/* The scalar that names the pass of an entry. */
const graft_config *entry_name(const graft_config *entry);

#endif
