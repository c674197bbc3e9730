/* MatMul(a, b) + c = Gemm(a, b, c), also for a Gemm that has no c yet.
 * Needs float matrices, neither of them quantized, and a c that keeps the shape of the product. */
#include "layer.h"

static graft_outcome fuse(graft_match *match, graft_patch *patch)
{
    const graft_value *a = graft_match_value(match, "a"), *b = graft_match_value(match, "b");
    const graft_value *c = graft_match_value(match, "c"), *product = graft_match_value(match, "product");
    const graft_node *node = graft_match_node(match, "product");
    if (graft_value_rank(a) != 2 || graft_value_rank(b) != 2 || !graft_dtype_is_float(graft_value_dtype(a)))
        return graft_decline(match, "the operands are not known to be float matrices");
    if (c == product || !kit_fits(c, product))
        return graft_decline(match, "the addend is the product, or may enlarge it");
    if (is_dequantized(a) || is_dequantized(b))
        return graft_decline(match, "runtimes know it as a quantized product");
    if (!holds_biases(match))
        return graft_decline(match, "the format keeps a bias as an Add");

    graft_draft *gemm = graft_node_is(node, "Gemm") ? graft_patch_copy(patch, node) : KIT_DRAFT(patch, "Gemm", a, b);
    graft_draft_set_input(gemm, 2, c);
    graft_draft_set_attr(gemm, "beta", NULL);
    return graft_patch_replace_root(patch, graft_draft_output(gemm, 0));
}

GRAFT_PASS_PLUGIN("matmul-add-fuse", .summary = "Turns a product of matrices and an Add into a Gemm",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Add(product=MatMul|Gemm(a, b), c)", fuse)))
