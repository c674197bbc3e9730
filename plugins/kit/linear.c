#include "linear.h"

#include "broadcast.h"
#include "elements.h"
#include "values.h"

bool read_linear_step(graft_patch *patch, const graft_node *node, linear_step *step)
{
    if (!graft_node_is(node, "Mul|Div|Add|Sub"))
        return false;
    bool constant_first = !graft_value_constant(graft_node_input(node, 1));
    const graft_value *constant = graft_node_input(node, constant_first ? 0 : 1);
    if (!graft_dtype_is_float(graft_value_dtype(constant)) || !all_finite(constant))
        return false;
    if (graft_node_is(node, "Div") && (constant_first || !all_normal(constant)))
        return false;

    *step = (linear_step){.x = graft_node_input(node, constant_first ? 1 : 0), .constant = constant};
    const graft_value *wide = widen(patch, constant);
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

static const graft_value *combine(graft_patch *patch, const char *op, const graft_value *a, const graft_value *b)
{
    return a && b ? graft_patch_binary(patch, op, a, b) : a ? a : b;
}

linear_step followed_by(graft_patch *patch, linear_step first, linear_step second)
{
    const graft_value *moved = first.shift ? combine(patch, "Mul", first.shift, second.scale) : NULL;
    return (linear_step){.x = first.x,
                         .scale = combine(patch, "Mul", first.scale, second.scale),
                         .shift = combine(patch, "Add", moved, second.shift)};
}

double largest_movable_shift(graft_dtype dtype)
{
    return graft_dtype_bits(dtype) < 32 ? 8 : 128;
}

bool decline_before_discrete_reader(graft_match *match, const graft_value *value)
{
    const graft_node *reader = graft_match_discrete_reader(match, value);
    if (reader)
        graft_decline(match, "it reaches %s, where a change in rounding could be a whole step",
                      graft_node_label(reader));
    return reader;
}

/* The producer of either operand that is one of `ops`, or NULL. */
static const graft_node *fed_by(const graft_node *node, const char *ops)
{
    for (int index = 0; index < 2; index++)
        if (graft_node_is(graft_value_producer(graft_node_input(node, index)), ops))
            return graft_value_producer(graft_node_input(node, index));
    return NULL;
}

static bool has_operand(const graft_node *node, const char *op, double number)
{
    return graft_node_is(node, op) &&
           (all_equal_to(graft_node_input(node, 0), number) || all_equal_to(graft_node_input(node, 1), number));
}

static bool is_gelu_gate(const graft_node *node)
{
    return fed_by(node, "Erf|Tanh") && has_operand(node, "Add", 1);
}

bool is_part_of_gelu(const graft_node *node)
{
    if (!has_operand(node, "Mul", 0.5))
        return is_gelu_gate(node);
    const graft_node *product = fed_by(node, "Mul") ? fed_by(node, "Mul") : node;
    return is_gelu_gate(graft_value_producer(graft_node_input(product, 0))) ||
           is_gelu_gate(graft_value_producer(graft_node_input(product, 1)));
}

const graft_value *apply_unless(graft_patch *patch, const char *op, const graft_value *x, const graft_value *c,
                                double neutral)
{
    c = round_like(patch, c, x);
    if (!c || (all_equal_to(c, neutral) && fits(c, x)))
        return x;
    return graft_patch_binary(patch, op, x, c);
}

const graft_value *scale_and_shift(graft_patch *patch, const graft_value *x, const graft_value *scale,
                                   const graft_value *shift)
{
    return apply_unless(patch, "Add", apply_unless(patch, "Mul", x, scale, 1), shift, 0);
}
