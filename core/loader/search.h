/* The files on the plugin path. */
#ifndef GRAFT_CORE_SEARCH_H
#define GRAFT_CORE_SEARCH_H

#include "core/loader/loader.h"

struct plugin_file {
    const char *path;
    const char *name;
    const char *pass; /* that it must define, if it lies in passes/; else NULL */
    bool is_runtime;  /* it lies in the installed runtimes/, which most commands do not need */

    /* The loader's part. */
    const graft_provider *provider; /* that reads it; NULL for a library */
    graft_plugin *plugin;           /* once it is loaded */
    const char *failure;            /* why it could not be */
};

/* Its texts and files live in `arena`. */
struct search {
    struct arena *arena;
    GPtrArray *warnings;
    GPtrArray *folders; /* that could be read; ends with NULL */
    GPtrArray *files;   /* of struct plugin_file, in search order; without those in `unlisted` */
    char *unlisted;     /* the installed passes/, which holds hundreds of files that a run does not need; or NULL */
    GHashTable *seen;   /* files and folders, by device and inode */
};

/* A search that has found nothing yet. */
void search_init(struct search *search, struct arena *arena);
void search_clear(struct search *search);
/* Lists the files of the plugin path. `folders` and the result are as for loader_load. */
bool search_run(struct search *search, const GPtrArray *folders, graft_error **error);
/* After search_run: a new array of the files in the subfolder of this name, of each folder. */
GPtrArray *search_subfolders(struct search *search, const char *name);
/* A new array of the files in `unlisted`. */
GPtrArray *search_unlisted(struct search *search);
/* Appends the file of this pass and suffix in `unlisted`, if there is one. */
void search_unlisted_pass(struct search *search, const char *pass, const char *suffix, GPtrArray *files);
/* Whether this is a regular file that has not been taken before, under any name. Warns if it cannot be examined. */
bool search_take(struct search *search, const struct plugin_file *file);
/* Adds a line to the warnings. */
void search_warn(struct search *search, const char *format, ...) GRAFT_PRINTF(2, 3);

#endif
