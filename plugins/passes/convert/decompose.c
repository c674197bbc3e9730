/* Writes the named ops with simpler ones that the model's opset has. Each formula is beside its code. */
#include "convert.h"

#include <string.h>

static bool is_chosen(const graft_config *ops, const char *op)
{
    for (int i = 0; i < graft_config_count(ops); i++)
        if (strcmp(graft_config_text(graft_config_item(ops, i)), op) == 0)
            return true;
    return ops == NULL;
}

static graft_outcome decompose(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    const graft_config *ops = graft_match_option(match, "ops");
    if (!is_chosen(ops, graft_node_op(node)))
        return graft_decline(match, "it is not among `ops`");
    if (!kit_has_readers(node))
        return graft_patch_remove_node(patch, node);
    graft_outcome outcome = decomposition_of(node)(match, patch, node);
    if (!ops)
        return outcome;
    return graft_patch_insist(patch, "it cannot be decomposed") ? GRAFT_REWRITTEN : GRAFT_FAILED;
}

static const graft_option ops_option = {
    .size = sizeof(graft_option),
    .name = "ops",
    .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
    .choices = decomposable_ops,
    .summary = "The ops that must be decomposed; if not set, all that can be",
};

#define ALTERNATIVE(op, function) "|" op

GRAFT_PASS_PLUGIN("decompose", .summary = "Writes normalizations, activations, Attention and others as primitives",
                  .promise = GRAFT_PROMISE_ROUNDING, .options = GRAFT_OPTIONS(&ops_option),
                  .flags = GRAFT_PASS_JOINS_LAST | GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_CONVERTS | GRAFT_PASS_LOWERS,
                  .run_before = GRAFT_NAMES("require-ops"),
                  .rules = GRAFT_RULES(GRAFT_RULE(&(DECOMPOSITIONS(ALTERNATIVE) "(...)")[1], decompose)))
