/* Moves the scales of a matrix product's operands to after it:
 *   MatMul(sa * (a - za), sb * (b - zb))  =  sa * sb * MatMul(a - za, b - zb)
 * The bias of a Gemm is divided by sa * sb, and must be constant. Needs scales that do not vary along the summed axis,
 * and no ties in what reads the result. */
#include "lpt-product.h"

#include <math.h>

static bool has_large_factor(const graft_node *product)
{
    return graft_node_is(product, "Gemm") &&
           fabs(graft_node_float(product, "alpha")) + fabs(graft_node_float(product, "beta")) > LPT_LARGEST_FACTOR;
}

static bool is_transposed(const graft_node *product, int index)
{
    if (graft_node_is(product, "Gemm"))
        return graft_node_int(product, index ? "transB" : "transA");
    return !graft_node_is(product, "MatMul") && graft_node_int(product, index ? "transpose_b" : "transpose_a");
}

/* The scale of that operand, lined up with the result. NULL if it varies along the summed axis. */
static const graft_value *outside_sum(graft_patch *patch, const graft_node *product, int index,
                                      const graft_value *scale)
{
    if (graft_value_rank(scale) == 0)
        return scale;
    if (graft_value_rank(graft_node_input(product, 0)) < 2 || graft_value_rank(graft_node_input(product, 1)) < 2)
        return NULL;
    kit_permutation order = {.rank = graft_value_rank(graft_node_input(product, index))};
    for (int axis = 0; axis < order.rank; axis++)
        order.from[axis] = axis;
    if (is_transposed(product, index)) {
        order.from[order.rank - 2]++;
        order.from[order.rank - 1]--;
    }
    scale = kit_transpose(patch, lpt_with_rank(patch, scale, order.rank), &order);
    return graft_dim_is(graft_value_dim(scale, -1 - index), 1) ? scale : NULL;
}

static graft_outcome move_scales(graft_match *match, graft_patch *patch)
{
    const graft_node *product = graft_match_root(match);
    lpt_advise_of_speed(match);
    kit_dequantization factors[2];
    KIT_DECLINE_ON(match, lpt_read_factors(match, patch, factors));
    if (has_large_factor(product))
        return graft_decline(match, "alpha or beta could make the sums overflow");
    const graft_value *sa = outside_sum(patch, product, 0, factors[0].scale);
    const graft_value *sb = outside_sum(patch, product, 1, factors[1].scale);
    if (!sa || !sb)
        return graft_decline(match, "a scale may vary along the summed axis");
    const graft_value *scale = graft_patch_binary(patch, "Mul", sa, sb);
    return lpt_replace_product(match, patch, factors, scale, scale);
}

GRAFT_PASS_PLUGIN("lpt-matmul", .summary = "Moves dequantization from before a matrix product to after it",
                  .promise = GRAFT_PROMISE_REQUANTIZES,
                  .rules = GRAFT_RULES(GRAFT_RULE(LPT_MATMUL_OPS "(...)", move_scales)))
