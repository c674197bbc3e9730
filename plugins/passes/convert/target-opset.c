/* Converts a model to the nearest opset that the target takes. opset-change.h says how. */
#include "opset-change.h"

#include <inttypes.h>

static graft_outcome set_import(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    int64_t present = graft_graph_opset(graph, "");
    if (!present || graft_match_target_opset(match, present) == present)
        return graft_decline(match, "the target takes the model's opset");
    int64_t version = graft_match_target_opset(match, present < OLDEST_TARGET ? OLDEST_TARGET : present);
    if (version < OLDEST_TARGET || version > NEWEST_TARGET)
        return graft_fail(match, "the target needs opset %" PRId64 ", and graft converts to those from %d to %d",
                          version, OLDEST_TARGET, NEWEST_TARGET);
    return change_import(match, patch, version);
}

GRAFT_PASS_PLUGIN("target-opset", .summary = "Converts the model to the nearest opset that the target takes",
                  .promise = GRAFT_PROMISE_ROUNDING,
                  .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_CONVERTS | GRAFT_PASS_LOWERS,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, set_import), GRAFT_RULE(NULL, respell_faulty),
                                       GRAFT_RULE("*(...)", convert_node)))
