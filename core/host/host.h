/* What a program that embeds graft holds: its plugins, and the files that it reads. */
#ifndef GRAFT_CORE_HOST_H
#define GRAFT_CORE_HOST_H

#include "core/loader/loader.h"

#include <graft/host.h>

struct graft_host {
    struct loader *loader;
    struct input_set *inputs; /* that no output may replace */
};

/* By name, or with `name` NULL by the suffix of `path`. The error lists the formats that there are. */
const graft_format *host_find_format(const graft_host *host, const char *name, const char *path, graft_error **error);

#endif
