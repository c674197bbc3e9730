/* Reading models, as an output needs it. */
#ifndef GRAFT_CORE_LOAD_H
#define GRAFT_CORE_LOAD_H

#include <glib.h>
#include <graft/format.h>
#include <sys/types.h>

/* As graft_model_load of `file`, but its format takes it to lie at `path`, and messages call it `label`. */
graft_model *model_load_as(const graft_host *host, const char *file, const char *path, const char *label,
                           const char *format, graft_error **error);

struct model_listing {
    GHashTable *names; /* of the further files that the model asks for, relative to its folder; the caller frees it */
    mode_t mode;       /* the permissions that all its files have */
};

/* The files of the model at `path`, as far as `format` can read it. A missing model has none. */
struct model_listing model_list(const graft_host *host, const graft_format *format, const char *path);

#endif
