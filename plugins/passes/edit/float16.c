/* Computes and stores in float16 what the model does in float32. Inputs and outputs keep their types.
 *
 * Ordinary activations are taken to fit. One analysis finds the nodes that must stay in float32: ranges.h follows the
 * magnitudes of values forward, and uses.h follows what they serve for backward. */
#include "precision.h"
#include "uses.h"

static graft_outcome to_float16(graft_match *match, graft_patch *patch)
{
    if (!kit_is_main_graph(graft_match_graph(match)))
        return GRAFT_DECLINED;
    g_autoptr(GHashTable) staying = find_float32_nodes(graft_match_graph(match));
    return change_precision(match, patch, &(struct precision){GRAFT_FLOAT32, GRAFT_FLOAT16, staying});
}

GRAFT_PASS_PLUGIN("float16", .summary = "Computes and stores float32 as float16; inputs and outputs stay",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL,
                  .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_LAST | GRAFT_PASS_CONVERTS | GRAFT_PASS_HEEDS_TARGET,
                  .options = precision_options, .rules = GRAFT_RULES(GRAFT_RULE(NULL, to_float16)))
