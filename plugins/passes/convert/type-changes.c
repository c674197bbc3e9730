/* Casts and quantization between opsets. Most of what newer versions added concerns 8-bit floats alone, or says what an
 * operand can say too. */
#include "changes.h"

graft_outcome convert_cast(graft_match *match, graft_patch *patch, const graft_node *node)
{
    graft_dtype to = graft_value_dtype(graft_node_output(node, 0));
    if ((to == GRAFT_FLOAT8E4M3FNUZ || to == GRAFT_FLOAT8E5M2FNUZ) && graft_node_int(node, "saturate"))
        return graft_decline(match, "infinity saturates in this type only since opset 24");
    return respell(match, patch, node);
}

static const graft_value *zeros_like(graft_patch *patch, const graft_value *scale, graft_dtype dtype)
{
    const graft_value *zero = graft_patch_tensor(patch, dtype, (graft_ints){0}, GRAFT_INT64, &(int64_t){0});
    if (graft_value_rank(scale) == 0)
        return zero;
    const graft_tensor *constant = graft_value_constant(scale);
    const graft_value *shape =
        constant ? graft_patch_ints(patch, graft_tensor_shape(constant)) : graft_patch_unary(patch, "Shape", scale);
    return graft_patch_binary(patch, "Expand", zero, shape);
}

/* Leaves out an attribute that names the type which the node would use anyway, the scale's. */
static void drop_if_type_of_scale(graft_draft *draft, const graft_node *node, const char *name)
{
    graft_dtype dtype = graft_value_dtype(graft_node_input(node, 1));
    if (dtype && graft_node_knows(node, name) && graft_node_int(node, name) == dtype)
        graft_draft_set_attr(draft, name, NULL);
}

/* QuantizeLinear divides in the type of its scale. Before 23 the data has that type too, or before 19 is int32. */
static graft_draft *copy_with_common_type(graft_match *match, graft_patch *patch, const graft_node *node)
{
    int64_t opset = target_opset(match);
    graft_draft *draft = graft_patch_copy(patch, node);
    const graft_value *x = graft_node_input(node, 0);
    graft_dtype own = graft_value_dtype(x), wanted = graft_value_dtype(graft_node_input(node, 1));
    bool is_allowed = own == wanted || opset >= 23 || (opset < 19 && own == GRAFT_INT32);
    if (!graft_node_is(node, "QuantizeLinear") || !own || !wanted || is_allowed)
        return draft;
    if (!graft_dtype_is_float(wanted) || graft_dtype_bits(wanted) < 16) {
        graft_decline(match, "this opset needs data of the scale's type, which cannot hold it");
        return NULL;
    }
    graft_draft_set_input(draft, 0, kit_cast(patch, x, wanted));
    return draft;
}

graft_outcome convert_quantization(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (is_going_up(match, node))
        return replace_by(patch, node, copy_with_common_type(match, patch, node));
    int64_t opset = target_opset(match);
    const graft_value *scale = graft_node_input(node, 1), *zero_point = graft_node_input(node, 2);
    bool quantizes = graft_node_is(node, "QuantizeLinear");
    if (opset < 13 && !graft_dim_is(graft_value_count(scale), 1))
        return graft_decline(match, "this opset has only one scale for a tensor");
    graft_draft *draft = copy_with_common_type(match, patch, node);
    if (opset < 13)
        graft_draft_set_attr(draft, "axis", NULL);
    if (opset < 23)
        drop_if_type_of_scale(draft, node, quantizes ? "precision" : "output_dtype");
    if (quantizes && opset < 19 && graft_dtype_is_integer(graft_value_dtype(graft_node_output(node, 0))))
        graft_draft_set_attr(draft, "saturate", NULL);
    graft_dtype codes = quantizes && opset < 21 ? (graft_dtype)graft_node_int(node, "output_dtype") : GRAFT_UNTYPED;
    if (codes && is_function_input(zero_point))
        return graft_decline(match, "a call may omit its zero point");
    if (codes)
        graft_draft_set_attr(draft, "output_dtype", NULL);
    if (codes && !zero_point)
        graft_draft_set_input(draft, 2, zeros_like(patch, scale, codes));
    return replace_by(patch, node, draft);
}
