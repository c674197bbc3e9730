/* The loaded plugins, as the rest of the runtime sees them. Descriptors have been copied to their current size. */
#ifndef GRAFT_CORE_HOST_H
#define GRAFT_CORE_HOST_H

#include <glib.h>
#include <graft/host.h>

struct nearest;

/* A pass, format or provider, and where it comes from. */
struct offer {
    const void *descriptor;
    const graft_plugin *plugin;
    const char *path;
};

/* `folders` holds the scalars that name folders, in search order. The environment's and the installed one follow.
 * Without `load_all`, a bundled pass is loaded when it is first asked for. */
graft_host *host_new(const GPtrArray *folders, bool load_all, graft_error **error);

/* As graft_host_plugin, without the bundled passes. */
const graft_plugin *host_searched_plugin(const graft_host *host, int index);
struct op_table *host_ops(const graft_host *host);
/* The files that no output may replace. */
const struct input_set *host_inputs(const graft_host *host);
/* By name, or with `name` NULL by the suffix of `path`. The error lists the formats that there are. */
const graft_format *host_find_format(const graft_host *host, const char *name, const char *path, graft_error **error);

const struct offer *host_find_pass(const graft_host *host, const char *name);
/* The provider that claims a key of pipeline entries, or NULL. */
const struct offer *host_find_provider(const graft_host *host, const char *key);
/* Fails at `place` (or NULL) for the pass `nearest->typed`: with the nearest name, else with the folders searched. */
bool host_fail_unknown_pass(const graft_host *host, struct nearest *nearest, const graft_config *place,
                            graft_error **error);

#endif
