#include "tools/common/files.h"
#include "tools/common/handles.h"

#include <dlfcn.h>

const char *library_path(void)
{
    Dl_info library;
    if (!dladdr(graft_version(), &library))
        g_error("cannot find libgraft's file");
    return library.dli_fname;
}

char *library_folder(void)
{
    g_autofree char *real = realpath(library_path(), NULL);
    return g_path_get_dirname(real ? real : library_path());
}

bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

void add_model_paths(GPtrArray *paths, const graft_model *model)
{
    for (int i = 0; model && graft_model_path_read(model, i); i++)
        g_ptr_array_add(paths, (char *)graft_model_path_read(model, i));
}

bool write_file(const graft_host *host, const char *path, const char *const *sources, graft_string bytes,
                graft_error **error)
{
    g_autoptr(graft_output) output = graft_output_new(host, path, sources, error);
    return output && graft_output_write(output, bytes.data, bytes.size, error) && graft_output_publish(output, error);
}
