/* Joins another model to the outputs: new(x) = other(old(x)). connect.c says what feeds what, and what must fit. */
#include "join.h"

static graft_outcome append(graft_match *match, graft_patch *patch)
{
    return join_model(match, patch, true);
}

GRAFT_PASS_PLUGIN("append", .summary = "Joins another model to the outputs", .promise = GRAFT_PROMISE_CHANGES_MODEL,
                  .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST | GRAFT_PASS_EDITS_INTERFACE |
                           GRAFT_PASS_NEEDS_PORTABLE_OPS,
                  .options = join_options, .configure = configure_join, .rules = GRAFT_RULES(GRAFT_RULE(NULL, append)))
