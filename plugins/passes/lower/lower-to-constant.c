/* A node whose results are known becomes those constants, even where constant-folding would keep it since the file
 * grows: ConstantOfShape, Expand, a Cast of narrow weights. Needs a pure op, and results of at most MOST_BYTES each. */
#include <graft/kit/pass.h>

#define MOST_BYTES ((double)(1 << 30))

static kit_refusal check_foldable(const graft_node *node)
{
    if (!graft_node_is_pure(node) || graft_node_has_trait(node, GRAFT_OP_QUANTIZATION) ||
        graft_node_has_trait(node, GRAFT_OP_CONSTANT))
        return "it is random, quantizes, or is a constant already";
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (graft_node_input(node, i) && !graft_value_constant(graft_node_input(node, i)))
            return "an input is not constant";
    for (int i = 0; i < graft_node_output_count(node); i++) {
        const graft_value *output = graft_node_output(node, i);
        if ((double)graft_value_count(output).size * graft_dtype_bits(graft_value_dtype(output)) / 8 > MOST_BYTES)
            return "a result would take more than 1 GiB";
    }
    return NULL;
}

static graft_outcome fold(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    KIT_DECLINE_ON(match, check_foldable(node));
    graft_draft *copy = graft_patch_copy(patch, node);
    const graft_value **results = graft_match_scratch(match, graft_node_output_count(node), sizeof(void *));
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_use_count(graft_node_output(node, i)))
            results[i] = graft_draft_fold(copy, i);
    return kit_has_readers(node) ? kit_replace_outputs(patch, node, results) : graft_patch_remove_node(patch, node);
}

GRAFT_PASS_PLUGIN("lower-to-constant", .summary = "Computes a node of constant inputs, even if the file then grows",
                  .promise = GRAFT_PROMISE_ROUNDING,
                  .flags = GRAFT_PASS_LOWERS | GRAFT_PASS_JOINS_LAST | GRAFT_PASS_IGNORES_TIES,
                  .rules = GRAFT_RULES(GRAFT_RULE("*(...)", fold)))
