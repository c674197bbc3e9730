#include "values.h"

const graft_value *output_or_fold(graft_draft *draft, const graft_value *operand)
{
    return graft_value_constant(operand) ? graft_draft_fold(draft, 0) : graft_draft_output(draft, 0);
}

const graft_value *cast_to(graft_patch *patch, const graft_value *value, graft_dtype dtype)
{
    if (!value || graft_value_dtype(value) == dtype)
        return value;
    graft_draft *cast = DRAFT(patch, "Cast", value);
    graft_draft_set_int(cast, "to", dtype);
    return output_or_fold(cast, value);
}

const graft_value *widen(graft_patch *patch, const graft_value *value)
{
    return cast_to(patch, value, GRAFT_FLOAT64);
}

const graft_value *round_like(graft_patch *patch, const graft_value *value, const graft_value *like)
{
    return cast_to(patch, value, graft_value_dtype(like));
}

const graft_value *reshape_to(graft_patch *patch, const graft_value *value, graft_ints shape)
{
    bool has_shape = graft_value_rank(value) == shape.count;
    bool has_zero = false;
    for (int axis = 0; axis < shape.count; axis++) {
        has_shape = has_shape && graft_dim_is(graft_value_dim(value, axis), shape.items[axis]);
        has_zero = has_zero || shape.items[axis] == 0;
    }
    if (!value || has_shape)
        return value;

    graft_draft *reshape = DRAFT(patch, "Reshape", value);
    graft_draft_set_ints(reshape, "shape", shape);
    if (has_zero)
        graft_draft_set_int(reshape, "allowzero", 1);
    return output_or_fold(reshape, value);
}

const graft_value *wide_scalar(graft_patch *patch, double number)
{
    return graft_patch_tensor(patch, GRAFT_FLOAT64, (graft_ints){0}, GRAFT_FLOAT64, &number);
}

const graft_value *wide_vector(graft_patch *patch, graft_floats numbers)
{
    return graft_patch_tensor(patch, GRAFT_FLOAT64, (graft_ints){&numbers.count, 1}, GRAFT_FLOAT64, numbers.items);
}

const graft_value *with_number(graft_patch *patch, const char *op, const graft_value *value, double number)
{
    return graft_patch_binary(patch, op, value, graft_patch_scalar_like(patch, value, number));
}

const graft_value *choose(graft_patch *patch, const graft_value *condition, const graft_value *a, const graft_value *b)
{
    graft_draft *where = DRAFT(patch, "Where", condition, a, b);
    return graft_value_constant(a) && graft_value_constant(b) ? output_or_fold(where, condition)
                                                              : graft_draft_output(where, 0);
}

const graft_value *stage_cast(graft_patch *patch, const graft_value *value, graft_dtype dtype)
{
    graft_draft *cast = DRAFT(patch, "Cast", value);
    graft_draft_set_int(cast, "to", dtype);
    return graft_draft_output(cast, 0);
}

const graft_value *at_least_float(graft_patch *patch, const graft_value *x)
{
    return graft_dtype_bits(graft_value_dtype(x)) == 16 ? cast_to(patch, x, GRAFT_FLOAT32) : x;
}

const graft_value *as_plain_cast(graft_patch *patch, const graft_node *cast_like)
{
    graft_draft *cast = DRAFT(patch, "Cast", graft_node_input(cast_like, 0));
    graft_draft_set_int(cast, "to", graft_value_dtype(graft_node_output(cast_like, 0)));
    const graft_attr *attr;
    for (int i = 0; (attr = graft_node_attr_at(cast_like, i)); i++)
        graft_draft_set_attr(cast, graft_attr_name(attr), attr);
    return graft_draft_output(cast, 0);
}
