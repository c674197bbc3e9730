/* Joins another model to the inputs: new(x) = old(other(x)). connect.c says what feeds what, and what must fit.
 * It runs after the passes that preprocess an input, so those describe what the other model hands over. */
#include "join.h"

static graft_outcome prepend(graft_match *match, graft_patch *patch)
{
    return join_model(match, patch, false);
}

GRAFT_PASS_PLUGIN("prepend", .summary = "Joins another model to the inputs", .promise = GRAFT_PROMISE_CHANGES_MODEL,
                  .flags = GRAFT_PASS_ONCE | GRAFT_PASS_NEEDS_PORTABLE_OPS, .options = join_options,
                  .configure = configure_join, .rules = GRAFT_RULES(GRAFT_RULE(NULL, prepend)),
                  .run_after = GRAFT_NAMES("input-scale", "reverse-channels", "channels-last"),
                  .run_before = GRAFT_NAMES("common-subexpressions"))
