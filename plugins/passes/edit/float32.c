/* Computes and stores in float32 what the model does in float16. Inputs and outputs keep their types. */
#include "precision.h"

static graft_outcome to_float32(graft_match *match, graft_patch *patch)
{
    if (!kit_is_main_graph(graft_match_graph(match)))
        return GRAFT_DECLINED;
    g_autoptr(block_list) blocked = block_list_new(match);
    if (!blocked)
        return GRAFT_FAILED;
    return change_precision(match, patch,
                            &(struct precision){.from = GRAFT_FLOAT16, .to = GRAFT_FLOAT32, .blocked = blocked});
}

GRAFT_PASS_PLUGIN("float32", .summary = "Computes and stores float16 as float32; inputs and outputs stay",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL,
                  .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST | GRAFT_PASS_CONVERTS,
                  .options = GRAFT_OPTIONS(PRECISION_OPTIONS), .rules = GRAFT_RULES(GRAFT_RULE(NULL, to_float32)))
