/* Checking one rewrite before it is committed: what it replaces and what replaces it run on the same seeded inputs. */
#ifndef GRAFT_CORE_VERIFY_H
#define GRAFT_CORE_VERIFY_H

#include "core/ir/eval/work.h"

#include <glib.h>
#include <graft/base.h>

/* What became of the rewrites of one pass. */
struct verification {
    int64_t verified;
    int64_t evaluated;      /* constant folds, which the kernels could only check against themselves */
    GHashTable *unverified; /* counts by reason */
    graft_model *reproducer;
    struct work_account work; /* apart from that of the folds, so that checking changes no result */
};

void verification_init(struct verification *verification);
void verification_clear(struct verification *verification);

/* For a patch that has passed its checks. NULL, or how the results differ; the caller frees that. */
struct graft_patch;
char *verify_patch(const struct graft_patch *patch, struct verification *verification);

#endif
