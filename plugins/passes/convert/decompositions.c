/* Ops written with older and simpler ones: the list, and the short ones. */
#include "convert.h"

#include <math.h>
#include <string.h>

static graft_outcome replace_by_gated(graft_patch *patch, const graft_value *x, const graft_value *gate)
{
    return graft_patch_replace_root(patch, graft_patch_binary(patch, "Mul", x, gate));
}

/* x * (1 + erf(x / sqrt 2)) / 2, or with tanh(sqrt(2 / pi) * (x + 0.044715 x^3)) for the erf. */
static graft_outcome decompose_gelu(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0), *curve;
    const char *approximate = graft_node_string(node, "approximate");
    if (strcmp(approximate, "none") == 0) {
        curve = graft_patch_unary(patch, "Erf", kit_with_number(patch, "Div", x, M_SQRT2));
    } else if (strcmp(approximate, "tanh") == 0) {
        const graft_value *cubic = kit_with_number(patch, "Mul", kit_with_number(patch, "Pow", x, 3), 0.044715);
        const graft_value *sum = graft_patch_binary(patch, "Add", x, cubic);
        curve = graft_patch_unary(patch, "Tanh", kit_with_number(patch, "Mul", sum, sqrt(M_2_PI)));
    } else {
        return graft_decline(match, "'%s' is no known approximation", approximate);
    }
    return replace_by_gated(patch, kit_with_number(patch, "Mul", x, 0.5), kit_with_number(patch, "Add", curve, 1));
}

static graft_outcome decompose_hard_swish(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    graft_draft *gate = KIT_DRAFT(patch, "HardSigmoid", graft_node_input(node, 0));
    graft_draft_set_float(gate, "alpha", 1.0 / 6);
    return replace_by_gated(patch, graft_node_input(node, 0), graft_draft_output(gate, 0));
}

static graft_outcome decompose_mish(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    const graft_value *x = graft_node_input(node, 0);
    return replace_by_gated(patch, x, graft_patch_unary(patch, "Tanh", graft_patch_unary(patch, "Softplus", x)));
}

static graft_outcome decompose_swish(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    const graft_value *x = graft_node_input(node, 0);
    double alpha = graft_node_float(node, "alpha");
    return replace_by_gated(
        patch, x, graft_patch_unary(patch, "Sigmoid", alpha == 1 ? x : kit_with_number(patch, "Mul", x, alpha)));
}

/* alpha * elu(x / alpha) */
static graft_outcome decompose_celu(graft_match *match, graft_patch *patch, const graft_node *node)
{
    double alpha = graft_node_float(node, "alpha");
    if (!(alpha > 0))
        return graft_decline(match, "alpha is not positive");
    const graft_value *elu =
        graft_patch_unary(patch, "Elu", kit_with_number(patch, "Div", graft_node_input(node, 0), alpha));
    return graft_patch_replace_root(patch, kit_with_number(patch, "Mul", elu, alpha));
}

/* Not(Less) would be true of NaN. */
static graft_outcome decompose_comparison(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    const graft_value *a = graft_node_input(node, 0), *b = graft_node_input(node, 1);
    const graft_value *strict =
        graft_patch_binary(patch, graft_node_is(node, "LessOrEqual") ? "Less" : "Greater", a, b);
    return graft_patch_replace_root(patch,
                                    graft_patch_binary(patch, "Or", strict, graft_patch_binary(patch, "Equal", a, b)));
}

static graft_outcome decompose_cast_like(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (!graft_value_dtype(graft_node_output(node, 0)))
        return graft_decline(match, "the element type is not known");
    return graft_patch_replace_root(patch, kit_cast_node_for(patch, node));
}

/* The upper triangle drops an element where column - row < k, and the lower where it is > k. */
static graft_outcome decompose_trilu(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0), *k = graft_node_input(node, 1);
    int rank = graft_value_rank(x);
    if (rank < 2)
        return graft_decline(match, "the rank is not known");
    const graft_value *rows = kit_over_axes(patch, "Unsqueeze", positions_on(patch, x, rank - 2), KIT_INTS(1));
    const graft_value *diagonal = graft_patch_binary(patch, "Sub", positions_on(patch, x, rank - 1), rows);
    const graft_value *dropped = graft_patch_binary(patch, graft_node_int(node, "upper") ? "Less" : "Greater", diagonal,
                                                    k ? k : graft_patch_scalar_like(patch, rows, 0));
    if (graft_value_dtype(x) == GRAFT_BOOL)
        return graft_patch_replace_root(patch,
                                        graft_patch_binary(patch, "And", x, graft_patch_unary(patch, "Not", dropped)));
    return graft_patch_replace_root(patch, kit_where(patch, dropped, graft_patch_scalar_like(patch, x, 0), x));
}

#define ITS_OP(op, function) op,
#define ITS_FUNCTION(op, function) function,

const char *const decomposable_ops[] = {DECOMPOSITIONS(ITS_OP) NULL};

static graft_outcome fold_at_once(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    return graft_patch_replace_root(patch, kit_fold_node(patch, node));
}

conversion *decomposition_of(const graft_node *node)
{
    /* Folded step by step, an activation would lose the digits of a small result. */
    if (graft_node_is(node, "Celu|Gelu|HardSwish|Mish|Swish") && graft_value_constant(graft_node_input(node, 0)))
        return fold_at_once;
    static conversion *const functions[] = {DECOMPOSITIONS(ITS_FUNCTION) NULL};
    int i = 0;
    while (decomposable_ops[i] && strcmp(decomposable_ops[i], graft_node_op(node)) != 0)
        i++;
    return functions[i];
}
