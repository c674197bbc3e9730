#include "dequantization.h"

#include "broadcast.h"
#include "elements.h"
#include "linear.h"
#include "values.h"

#include <graft/op.h>

const graft_value *constant_behind_cast(graft_patch *patch, const graft_value *value)
{
    if (graft_value_constant(value))
        return value;
    const graft_node *cast = graft_value_producer(value);
    if (!graft_node_is(cast, "Cast") || !graft_value_constant(graft_node_input(cast, 0)))
        return NULL;
    return graft_draft_fold(graft_patch_copy(patch, cast), 0);
}

bool is_dequantized(const graft_value *value)
{
    enum { MOST_STEPS = 6 };
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        const graft_node *node = graft_value_producer(value);
        const graft_value *first = graft_node_input(node, 0), *second = graft_node_input(node, 1);
        if (graft_node_has_trait(node, GRAFT_OP_QUANTIZATION))
            return true;
        if (graft_node_is(node, "Cast")) {
            graft_dtype from = graft_value_dtype(first);
            if ((graft_dtype_bits(from) > 0 && graft_dtype_bits(from) <= 8 && from != GRAFT_BOOL) ||
                graft_node_is(graft_value_producer(first), "MatMulInteger|ConvInteger"))
                return true;
        } else if (!graft_node_is(node, "Mul|Sub|Add|Reshape|Transpose") ||
                   !(!second || graft_value_constant(first) || graft_value_constant(second) ||
                     graft_node_is(graft_value_producer(second), "Cast"))) {
            return false;
        }
        value = second && graft_value_constant(first) ? second : first;
    }
    return false;
}

bool has_constant_inputs(graft_patch *patch, const graft_node *node)
{
    for (int index = 0; index < graft_node_input_count(node); index++)
        if (graft_node_input(node, index) && !constant_behind_cast(patch, graft_node_input(node, index)))
            return false;
    return true;
}

const graft_value *fold_node(graft_patch *patch, const graft_node *node)
{
    graft_draft *copy = graft_patch_copy(patch, node);
    for (int index = 0; index < graft_node_input_count(node); index++)
        graft_draft_set_input(copy, index, constant_behind_cast(patch, graft_node_input(node, index)));
    return graft_draft_fold(copy, 0);
}

/* A scale or zero point in double, shaped to broadcast against the node's data. NULL if it is absent, not constant or
 * blocked, or if the axis cannot be placed. */
static const graft_value *quantization_operand(graft_patch *patch, const graft_node *node, int index)
{
    const graft_value *operand = graft_node_input(node, index);
    if (!graft_value_constant(operand) || graft_node_int(node, "block_size") != 0 || graft_value_rank(operand) > 1)
        return NULL;
    if (graft_dim_is(graft_value_count(operand), 1))
        return reshape_to(patch, widen(patch, operand), (graft_ints){0});

    int rank = graft_value_rank(graft_node_input(node, 0));
    int64_t axis = graft_node_int(node, "axis");
    if (axis < -rank || axis >= rank)
        return NULL;
    return align_at(patch, widen(patch, operand), (int)(axis < 0 ? axis + rank : axis), rank);
}

const char *why_not_like_scale(graft_patch *patch, const graft_node *node, const graft_value *c, const graft_value *x,
                               const graft_value **reshaped)
{
    if (!fits_channels(c, x))
        return "the constant may enlarge the data";
    *reshaped = collapse_uniform(patch, c);
    if (graft_value_rank(*reshaped) == 0)
        return NULL;
    int axis = varying_axis(c, graft_value_rank(x));
    if (axis < 0 || axis != varying_axis(quantization_operand(patch, node, 1), graft_value_rank(x)))
        return "the constant varies along another axis than the scale";
    *reshaped = as_vector(patch, c);
    return NULL;
}

static bool converts_losslessly(graft_dtype from, graft_dtype to)
{
    return from != to && (graft_dtype_is_integer(from) || graft_dtype_is_float(from)) && holds_all_of(to, from);
}

static void step_up(dequantization *chain, const graft_value *operand)
{
    chain->data = operand;
    chain->is_shared = chain->is_shared || graft_value_use_count(operand) > 1;
}

static void read_dequantize_linear(graft_patch *patch, const graft_node *node, dequantization *chain)
{
    const graft_value *codes = graft_node_input(node, 0);
    const graft_value *scale = quantization_operand(patch, node, 1);
    const graft_value *shift = quantization_operand(patch, node, 2);
    if (!scale || (!shift && graft_node_input(node, 2)))
        return;
    if (!graft_value_constant(codes) && !converts_losslessly(graft_value_dtype(codes), graft_value_dtype(chain->value)))
        return;
    chain->scale = scale;
    chain->shift = shift;
    step_up(chain, codes);
}

/* If the chain so far starts with `op` on a constant, takes that step and gives the constant. */
static const graft_value *read_step(graft_patch *patch, const char *op, bool either_side, dequantization *chain)
{
    const graft_node *node = graft_value_producer(chain->data);
    if (!graft_node_is(node, op))
        return NULL;
    /* Stored codes behind their Cast are constant too, so a plain constant on the left goes first. */
    int side = either_side && (graft_value_constant(graft_node_input(node, 0)) ||
                               !constant_behind_cast(patch, graft_node_input(node, 1)))
                   ? 0
                   : 1;
    const graft_value *constant = constant_behind_cast(patch, graft_node_input(node, side));
    if (constant)
        step_up(chain, graft_node_input(node, 1 - side));
    return widen(patch, constant);
}

dequantization find_dequantization(graft_patch *patch, const graft_value *value)
{
    dequantization chain = {.value = value};
    step_up(&chain, value);
    graft_dtype dtype = graft_value_dtype(value);
    if (!graft_dtype_is_float(dtype))
        return chain;
    if (graft_node_is(graft_value_producer(value), "DequantizeLinear")) {
        read_dequantize_linear(patch, graft_value_producer(value), &chain);
        return chain;
    }

    chain.scale = read_step(patch, "Mul", true, &chain);
    chain.shift = read_step(patch, "Sub", false, &chain);
    const graft_node *cast = graft_value_producer(chain.data);
    if (graft_node_is(cast, "Cast") && converts_losslessly(graft_value_dtype(graft_node_input(cast, 0)), dtype)) {
        chain.converted = chain.data;
        step_up(&chain, graft_node_input(cast, 0));
    }
    return chain;
}

const graft_value *dequantize(graft_patch *patch, const graft_value *codes, graft_dtype dtype, const graft_value *shift,
                              const graft_value *scale)
{
    /* A node even on constant codes, which are to stay small. */
    if (graft_value_dtype(codes) != dtype)
        codes = stage_cast(patch, codes, dtype);
    return apply_unless(patch, "Mul", apply_unless(patch, "Sub", codes, shift, 0), scale, 1);
}

bool takes_bias(const graft_value *value)
{
    const graft_node *node = graft_value_producer(value);
    if (graft_node_is(node, "MatMul|Gemm"))
        return graft_value_constant(graft_node_input(node, 0)) || graft_value_constant(graft_node_input(node, 1));
    return graft_node_is(node, "Conv|ConvTranspose|GroupConvolution|GroupConvolutionBackpropData");
}
