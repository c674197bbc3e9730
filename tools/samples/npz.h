/* NumPy's .npz files. The code is a module of its own, since libzip brings a TLS library that would add a fifth to
 * every start of the program. */
#ifndef GRAFT_TOOLS_SAMPLES_NPZ_H
#define GRAFT_TOOLS_SAMPLES_NPZ_H

#include <glib.h>
#include <graft/base.h>

struct npz_codec {
    /* A table from names to tensors, which the caller frees. NULL with an error. */
    GHashTable *(*read)(const char *path, graft_error **error);
    /* The bytes of an archive, which the caller frees. `contents` holds a GString of .npy bytes for each name. */
    GString *(*encode)(const GPtrArray *names, const GPtrArray *contents, graft_error **error);
};

/* Opens the module, which stays open. NULL with an error. */
const struct npz_codec *npz_load(graft_error **error);

#endif
