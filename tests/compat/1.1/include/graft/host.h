/* Loading plugins, for programs that embed graft. Threads may share a host. */
#ifndef GRAFT_HOST_H
#define GRAFT_HOST_H

#include <graft/plugin.h>

/* Loads the plugins in `folders` (which ends with NULL), in the pipeline's plugin_path, in GRAFT_PLUGIN_PATH and in the
 * installed folder. The first to define a name holds it. `folders` and `pipeline` may be NULL.
 * Fails only if one of the folders that those two name cannot be read.
 * With a pipeline that names no target, a pass in a folder's passes/ or lowerings/ is loaded only when it is first
 * asked for, and gives no warning if it cannot be. */
GRAFT_API graft_host *graft_host_new(const char *const *folders, const graft_pipeline *pipeline, graft_error **error);
/* The same, with a plugin that the program itself defines ahead of all others. What the descriptor points to must
 * outlive the host. `path` is the file that stands for it in plans, messages and dependencies. */
GRAFT_API graft_host *graft_host_new_with(const graft_plugin *own, const char *path, const char *const *folders,
                                          const graft_pipeline *pipeline, graft_error **error);
/* Accepts NULL. The plugins' libraries stay loaded. */
GRAFT_API void graft_host_free(graft_host *host);

/* One line for each plugin that could not be loaded, and for each name that another hides. NULL past the last. */
GRAFT_API const char *graft_host_warning(const graft_host *host, int index);

/* The plugins in search order, but the bundled runtimes and those in passes/ and lowerings/ last, without the passes
 * and formats that are hidden; NULL past the last. A file that a provider read counts as a plugin. `path` may be
 * NULL. */
GRAFT_API const graft_plugin *graft_host_plugin(const graft_host *host, int index, const char **path);
/* The error suggests the nearest name. */
GRAFT_API const graft_pass *graft_host_pass(const graft_host *host, const char *name, graft_error **error);

#endif
