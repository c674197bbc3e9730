/* Older spellings of Mul as the plain one:
 *   ElementwiseMul(a, b) = a * b      MulScalar(x) = x * scalar      Mul(a, b; axis) = a * b, with b starting at `axis`
 * For the last, b gets trailing axes of extent 1, which needs known ranks. Before opset 7 there is no plain Mul, so the
 * node stays and only loses its `axis`: it then broadcasts as today's does. */
#include <graft/kit/pass.h>

/* NULL if a rank is unknown. */
static const graft_value *aligned_operand(graft_match *match, graft_patch *patch)
{
    const graft_node *mul = graft_match_root(match);
    const graft_value *b = graft_match_value(match, "b");
    if (!graft_node_has(mul, "axis") || !graft_node_int(mul, "broadcast"))
        return b;
    int rank = graft_value_rank(graft_match_value(match, "a"));
    if (rank < 0 || graft_value_rank(b) < 0)
        return NULL;
    int axis = (int)graft_node_int(mul, "axis");
    return kit_align_at(patch, b, axis < 0 ? axis + rank : axis, rank);
}

static graft_outcome lower_mul_with_axis(graft_match *match, graft_patch *patch)
{
    const graft_value *b = aligned_operand(match, patch);
    if (!b)
        return graft_decline(match, "a rank is unknown");
    return graft_patch_replace_root(patch, graft_patch_binary(patch, "Mul", graft_match_value(match, "a"), b));
}

static graft_outcome drop_axis(graft_match *match, graft_patch *patch)
{
    if (!graft_node_has(graft_match_root(match), "axis"))
        return graft_decline(match, "it has no axis");
    const graft_value *b = aligned_operand(match, patch);
    if (!b)
        return graft_decline(match, "a rank is unknown");
    graft_draft *mul = graft_patch_copy(patch, graft_match_root(match));
    graft_draft_set_input(mul, 1, b);
    graft_draft_set_attr(mul, "axis", NULL);
    return graft_patch_replace_root(patch, graft_draft_output(mul, 0));
}

static graft_outcome lower_elementwise_mul(graft_match *match, graft_patch *patch)
{
    return graft_patch_replace_root(
        patch, graft_patch_binary(patch, "Mul", graft_match_value(match, "a"), graft_match_value(match, "b")));
}

static graft_outcome lower_mul_scalar(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    double scalar = graft_node_float(graft_match_root(match), "scalar");
    if (!kit_all_representable(kit_wide_scalar(patch, scalar), graft_value_dtype(x)))
        return graft_decline(match, "the scalar is out of range for the data's type");
    return graft_patch_replace_root(patch, kit_with_number(patch, "Mul", x, scalar));
}

static const graft_rule *const rules[] = {
    GRAFT_RULE("graft.legacy.Mul(a, b)", lower_mul_with_axis),
    GRAFT_RULE("MulBeforeOpset7(a, b)", drop_axis),
    GRAFT_RULE("graft.legacy.ElementwiseMul(a, b)", lower_elementwise_mul),
    GRAFT_RULE("graft.legacy.MulScalar(x)", lower_mul_scalar),
    NULL,
};

GRAFT_PASS_PLUGIN("legacy-mul", .summary = "Lowers Mul with an axis, by a scalar attribute or element-wise to Mul",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_LOWERS, .rules = rules,
                  .run_before = GRAFT_NAMES("lpt-add", "mul-quantize-fuse"))
