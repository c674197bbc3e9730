#include "tools/common/files.h"
#include "tools/samples/npz.h"

#include <dlfcn.h>

const struct npz_codec *npz_load(graft_error **error)
{
    g_autofree char *libdir = library_folder();
    g_autofree char *path = g_strdup_printf("%s/graft-%d/modules/npz.so", libdir, GRAFT_ABI_MAJOR);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct npz_codec *module = library ? dlsym(library, "npz_codec") : NULL;
    if (!module)
        graft_error_set(error, GRAFT_MODEL_FAILED, "cannot use .npz files: %s", dlerror());
    return module;
}
