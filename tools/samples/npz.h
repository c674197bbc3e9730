/* NumPy's .npz files. The code is a module of its own, since libzip brings a TLS library that would add a fifth to
 * every start of the program. */
#ifndef GRAFT_CLI_NPZ_H
#define GRAFT_CLI_NPZ_H

#include "tools/samples/tensor-file.h"

struct npz_module {
    /* A table from names to tensors. */
    GHashTable *(*read)(const char *path, graft_error **error);
    /* The bytes of an archive. `contents` holds a GString of .npy bytes for each name. */
    GString *(*encode)(const GPtrArray *names, const GPtrArray *contents, graft_error **error);
};

const struct npz_module *npz_load(graft_error **error);

#endif
