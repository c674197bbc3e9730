#include "private.h"

#include <graft/kit/constants.h>
#include <graft/kit/linear.h>
#include <graft/kit/shapes.h>
#include <graft/kit/values.h>

bool kit_read_linear_step(graft_patch *patch, const graft_node *node, kit_linear_step *step)
{
    if (!graft_node_is(node, "Mul|Div|Add|Sub"))
        return false;
    bool constant_first = !graft_value_constant(graft_node_input(node, 1));
    const graft_value *constant = graft_node_input(node, constant_first ? 0 : 1);
    if (!graft_dtype_is_float(graft_value_dtype(constant)) || !kit_all_finite(constant))
        return false;
    if (graft_node_is(node, "Div") && (constant_first || !kit_all_normal(constant)))
        return false;

    *step = (kit_linear_step){.x = graft_node_input(node, constant_first ? 1 : 0), .constant = constant};
    const graft_value *wide = kit_widen(patch, constant);
    if (graft_node_is(node, "Mul")) {
        step->scale = wide;
    } else if (graft_node_is(node, "Div")) {
        step->scale = graft_patch_unary(patch, "Reciprocal", wide);
    } else if (graft_node_is(node, "Add")) {
        step->shift = wide;
    } else if (constant_first) {
        step->scale = graft_patch_scalar_like(patch, wide, -1);
        step->shift = wide;
    } else {
        step->shift = graft_patch_unary(patch, "Neg", wide);
    }
    return true;
}

double kit_largest_movable_shift(graft_dtype dtype)
{
    return graft_dtype_bits(dtype) < 32 ? 8 : 128;
}

const graft_value *kit_private_apply_unless(graft_patch *patch, const char *op, const graft_value *x,
                                            const graft_value *c, double neutral)
{
    c = kit_round_like(patch, c, x);
    if (!c || (kit_all_equal_to(c, neutral) && kit_fits(c, x)))
        return x;
    return graft_patch_binary(patch, op, x, c);
}

const graft_value *kit_scale_and_shift(graft_patch *patch, const graft_value *x, const graft_value *scale,
                                       const graft_value *shift)
{
    return kit_private_apply_unless(patch, "Add", kit_private_apply_unless(patch, "Mul", x, scale, 1), shift, 0);
}
