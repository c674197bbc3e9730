/* The loaded plugins, as the rest of the runtime sees them. Descriptors have been copied to their current size. */
#ifndef GRAFT_CORE_HOST_H
#define GRAFT_CORE_HOST_H

#include <graft/plugin.h>

struct op_table *host_ops(const graft_host *host);
/* By name, or with `name` NULL by the suffix of `path`. The error lists the formats that there are. */
const graft_format *host_find_format(const graft_host *host, const char *name, const char *path, graft_error **error);

#endif
