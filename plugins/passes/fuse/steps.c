#include "steps.h"

/* `a op b`, or the one of them that is not NULL. */
static const graft_value *combine(graft_patch *patch, const char *op, const graft_value *a, const graft_value *b)
{
    if (a && b)
        return graft_patch_binary(patch, op, a, b);
    return a ? a : b;
}

kit_linear_step followed_by(graft_patch *patch, kit_linear_step first, kit_linear_step second)
{
    const graft_value *moved = first.shift ? combine(patch, "Mul", first.shift, second.scale) : NULL;
    return (kit_linear_step){.x = first.x,
                             .scale = combine(patch, "Mul", first.scale, second.scale),
                             .shift = combine(patch, "Add", moved, second.shift)};
}

static bool converts_codes(const graft_node *cast)
{
    const graft_value *codes = graft_node_input(cast, 0);
    graft_dtype from = graft_value_dtype(codes);
    bool is_narrow = graft_dtype_bits(from) > 0 && graft_dtype_bits(from) <= 8 && from != GRAFT_BOOL;
    return is_narrow || graft_node_is(graft_value_producer(codes), "MatMulInteger|ConvInteger");
}

static bool is_constant_step(const graft_node *node)
{
    const graft_value *first = graft_node_input(node, 0), *second = graft_node_input(node, 1);
    return graft_node_is(node, "Mul|Sub|Add|Reshape|Transpose") &&
           (!second || graft_value_constant(first) || graft_value_constant(second) ||
            graft_node_is(graft_value_producer(second), "Cast"));
}

bool is_dequantized(const graft_value *value)
{
    enum { MOST_STEPS = 6 };
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        const graft_node *node = graft_value_producer(value);
        bool is_cast = graft_node_is(node, "Cast");
        if (graft_node_has_trait(node, GRAFT_OP_QUANTIZATION) || (is_cast && converts_codes(node)))
            return true;
        if (!is_cast && !is_constant_step(node))
            return false;
        const graft_value *first = graft_node_input(node, 0), *second = graft_node_input(node, 1);
        value = second && graft_value_constant(first) ? second : first;
    }
    return false;
}
