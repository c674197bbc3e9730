/* Checking one rewrite before it is committed: what it replaces and what replaces it run on the same seeded inputs. */
#ifndef GRAFT_CORE_VERIFY_H
#define GRAFT_CORE_VERIFY_H

#include "core/ir/eval/work.h"
#include "core/rewrite/rewrite.h"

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

/* Starts the counts at zero. Clearing frees the reproducer too. */
void verification_init(struct verification *verification);
void verification_clear(struct verification *verification);

/* A commit hook, whose data is the pass's verification. It counts the rewrite there, and refutes one that changes a
 * result. */
enum hook_verdict verify_commit(const struct commit *commit, void *verification, char **reason);

#endif
