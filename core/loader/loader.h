/* Finding and loading plugins, and looking up what they define. Threads may share a loader once it has loaded.
 *
 * Every folder on the plugin path is treated alike. Its own files are loaded at once. In its subfolder passes/,
 * NAME.so, or NAME with a provider's suffix, defines the pass NAME and nothing else, so it is loaded only when that
 * pass is asked for. The files in its subfolder lowerings/ define only passes, and are loaded together when one of them
 * may be needed.
 */
#ifndef GRAFT_CORE_LOADER_H
#define GRAFT_CORE_LOADER_H

#include "core/base/arena.h"

#include <glib.h>
#include <graft/plugin.h>

struct nearest;

/* A pass, format or provider, and where it comes from. The descriptor has been copied to its current size. */
struct registration {
    const void *descriptor;
    const graft_plugin *plugin;
    const char *path;
};

/* Reads a file that a provider has claimed. The tree lives in the arena. */
typedef const graft_config *config_reader(struct arena *arena, const char *path, graft_error **error);

/* `host` is only handed on to providers. */
struct loader *loader_new(const graft_host *host, config_reader *read_config);
void loader_free(struct loader *loader);
/* Before loader_load: takes a plugin that is in memory, as the first on the path. */
bool loader_add(struct loader *loader, const graft_plugin *plugin, const char *path, graft_error **error);
/* Searches the folders that these scalars name, then the environment's and the installed one. Fails only if one of the
 * first cannot be read. With `loads_all`, no pass waits to be asked for. */
bool loader_load(struct loader *loader, const GPtrArray *folders, bool loads_all, graft_error **error);

/* As graft_host_warning and graft_host_plugin. */
const char *loader_warning(const struct loader *loader, int index);
const graft_plugin *loader_plugin(struct loader *loader, int index, const char **path);
/* The same without the plugins in passes/ and lowerings/, so it loads nothing. */
const graft_plugin *loader_eager_plugin(const struct loader *loader, int index);

/* The path of each file on the plugin path but the installed passes, in search order. NULL past the last. */
const char *loader_file(const struct loader *loader, int index);

/* The ops of all plugins. */
struct op_table *loader_ops(const struct loader *loader);
/* NULL if no plugin defines the pass, or if the one that should cannot be loaded. */
const struct registration *loader_find_pass(struct loader *loader, const char *name);
/* The same for a pass in lowerings/. */
const struct registration *loader_find_lowering(struct loader *loader, const char *name);
/* Fails at `place` (or NULL) for the pass `nearest->typed`, which loader_find_pass has not found: with the cause, the
 * nearest name or the folders searched. */
bool loader_fail_unknown_pass(struct loader *loader, struct nearest *nearest, const graft_config *place,
                              graft_error **error);
/* The provider that claims a key of pipeline entries, or NULL. */
const struct registration *loader_find_provider(const struct loader *loader, const char *key);

#endif
