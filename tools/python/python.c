#include "tools/python/python.h"
#include "tools/common/files.h"

#include <glib.h>
#include <unistd.h>

static const graft_pass *const *refuse(G_GNUC_UNUSED const graft_host *host, const graft_config *file,
                                       graft_error **error)
{
    graft_config_fail(file, 0, error,
                      "a plugin in Python needs graft's Python package: run `pip install .` in graft's source folder, "
                      "and use the `graft` command that pip installs");
    return NULL;
}

static const graft_provider refusing_provider = {
    .size = sizeof refusing_provider, .suffix = ".py", .provide = refuse, .claims = python_is_plugin};
static const graft_plugin refusing_plugin = {.size = sizeof refusing_plugin,
                                             .name = "python",
                                             .providers = (const graft_provider *const[]){&refusing_provider, NULL}};

static struct {
    const graft_plugin *plugin;
    const char *path;
    int (*start_process)(void);
    GPtrArray *imports;
} attached = {.plugin = &refusing_plugin, .start_process = fork};

void python_attach(const graft_plugin *plugin, const char *path, int (*start_process)(void))
{
    attached.plugin = plugin;
    attached.path = path;
    attached.start_process = start_process;
    attached.imports = g_ptr_array_new();
}

void python_note_import(const char *path)
{
    g_ptr_array_add(attached.imports, g_strdup(path));
}

graft_host *python_host_new(const char *const *folders, const graft_pipeline *pipeline, graft_error **error)
{
    const char *path = attached.path ? attached.path : library_path();
    return graft_host_new_with(attached.plugin, path, folders, pipeline, error);
}

int python_fork(void)
{
    return attached.start_process();
}

const char *python_imported_file(int index)
{
    return attached.imports && index < (int)attached.imports->len ? attached.imports->pdata[index] : NULL;
}
