/* Choosing the runtime that a comparison runs on. */
#ifndef GRAFT_TOOLS_COMPARE_RUNTIMES_H
#define GRAFT_TOOLS_COMPARE_RUNTIMES_H

#include <graft/host.h>

/* graft's own kernels, which accept every model. */
extern const graft_runtime reference_runtime;

/* The runtime of that name, or NULL with an error that lists those there are. */
const graft_runtime *find_runtime(const graft_host *host, const char *name, graft_error **error);
/* The runtime of that name, or NULL with an error unless it accepts both models. Without a name, it is the first on the
 * plugin path that accepts both, and else the reference. */
const graft_runtime *choose_runtime(const graft_host *host, const char *name, const graft_model *a,
                                    const graft_model *b, graft_error **error);

#endif
