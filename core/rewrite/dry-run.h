/* Calling one rule at one node, outside any pass, to learn what it would do. Nothing is committed. */
#ifndef GRAFT_CORE_DRY_RUN_H
#define GRAFT_CORE_DRY_RUN_H

#include "core/rewrite/patch/patch.h"

struct dry_run {
    const struct compiled_rule *rule;
    struct pass_run run; /* the options, format and target that the rule sees */
    bool looks_ahead;    /* as in struct matcher */
    /* Optional. Sees each match that the rule accepts, with what it has staged. Returns true to end the search. */
    bool (*accepted)(const graft_match *match, void *data);
    void *data;
    char **reason; /* if set, takes why the rule did not fire, for the caller to free */
};

/* Returns whether an accepted match ended the search. The node may be staged, in a dry run too. */
bool dry_run_at(const struct dry_run *dry_run, const graft_node *node);

#endif
