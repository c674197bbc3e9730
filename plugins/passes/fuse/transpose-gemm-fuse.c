/* Gemm(Transpose(a), b) = Gemm<transA>(a, b), and likewise for b, and for a MatMul of two matrices.
 * Needs floats that are not quantized, and a Transpose that does swap the axes. */
#include "steps.h"

static graft_outcome absorb(graft_match *match, graft_patch *patch, int index, const char *flag)
{
    const graft_node *node = graft_match_root(match);
    const graft_value *a = graft_node_input(node, 0), *b = graft_node_input(node, 1);
    bool is_gemm = graft_node_is(node, "Gemm");
    if (graft_value_rank(a) != 2 || graft_value_rank(b) != 2 || !graft_dtype_is_float(graft_value_dtype(a)))
        return graft_decline(match, "the operands are not known to be float matrices");
    graft_ints perm = graft_node_ints(graft_match_node(match, "transpose"), "perm");
    if (perm.count && perm.items[0] != 1)
        return graft_decline(match, "the Transpose swaps nothing");
    if (is_dequantized(a) || is_dequantized(b))
        return graft_decline(match, "runtimes know it as a quantized product");

    graft_draft *gemm = is_gemm ? graft_patch_copy(patch, node) : KIT_DRAFT(patch, "Gemm", a, b);
    graft_draft_set_input(gemm, index, graft_match_value(match, "x"));
    graft_draft_set_int(gemm, flag, !(is_gemm && graft_node_int(node, flag)));
    return graft_patch_replace_root(patch, graft_draft_output(gemm, 0));
}

static graft_outcome absorb_left(graft_match *match, graft_patch *patch)
{
    return absorb(match, patch, 0, "transA");
}

static graft_outcome absorb_right(graft_match *match, graft_patch *patch)
{
    return absorb(match, patch, 1, "transB");
}

GRAFT_PASS_PLUGIN("transpose-gemm-fuse", .summary = "Moves a Transpose into the product of matrices after it",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_HEEDS_TARGET,
                  .run_after = GRAFT_NAMES("constant-folding"),
                  .rules = GRAFT_RULES(GRAFT_RULE("Gemm|MatMul(transpose=Transpose(x):shared, _, _?)", absorb_left),
                                       GRAFT_RULE("Gemm|MatMul(_, transpose=Transpose(x):shared, _?)", absorb_right)))
