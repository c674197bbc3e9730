#include "private.h"

#include <graft/kit/constants.h>
#include <graft/kit/dequantization.h>
#include <graft/kit/layout.h>
#include <graft/kit/shapes.h>
#include <graft/kit/values.h>

#include <float.h>
#include <math.h>

/* A scale or zero point in double, shaped to broadcast against the node's data. NULL if it is absent, not constant or
 * blocked, or if the axis cannot be placed. */
static const graft_value *quantization_operand(graft_patch *patch, const graft_node *node, int index)
{
    const graft_value *operand = graft_node_input(node, index);
    if (!graft_value_constant(operand) || graft_node_int(node, "block_size") != 0 || graft_value_rank(operand) > 1)
        return NULL;
    if (graft_dim_is(graft_value_count(operand), 1))
        return kit_reshape(patch, kit_widen(patch, operand), (graft_ints){0});

    int rank = graft_value_rank(graft_node_input(node, 0));
    int64_t axis = graft_node_int(node, "axis");
    if (axis < -rank || axis >= rank)
        return NULL;
    return kit_align_at(patch, kit_widen(patch, operand), (int)(axis < 0 ? axis + rank : axis), rank);
}

kit_refusal kit_shape_like_scale(graft_patch *patch, const graft_node *node, const graft_value *c, const graft_value *x,
                                 const graft_value **reshaped)
{
    if (!kit_private_fits_channels(c, x))
        return "the constant may enlarge the data";
    *reshaped = kit_collapse_uniform(patch, c);
    if (graft_value_rank(*reshaped) == 0)
        return NULL;
    int axis = kit_varying_axis(c, graft_value_rank(x));
    if (axis < 0 || axis != kit_varying_axis(quantization_operand(patch, node, 1), graft_value_rank(x)))
        return "the constant varies along another axis than the scale";
    *reshaped = kit_as_vector(patch, c);
    return NULL;
}

static bool converts_losslessly(graft_dtype from, graft_dtype to)
{
    return from != to && (graft_dtype_is_integer(from) || graft_dtype_is_float(from)) && kit_dtype_holds(to, from);
}

static void step_up(kit_dequantization *chain, const graft_value *operand)
{
    chain->data = operand;
    chain->is_shared = chain->is_shared || graft_value_use_count(operand) > 1;
}

static void read_dequantize_linear(graft_patch *patch, const graft_node *node, kit_dequantization *chain)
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
static const graft_value *read_step(graft_patch *patch, const char *op, bool either_side, kit_dequantization *chain)
{
    const graft_node *node = graft_value_producer(chain->data);
    if (!graft_node_is(node, op))
        return NULL;
    /* Stored codes behind their Cast are constant too, so a plain constant on the left goes first. */
    bool is_first = either_side && (graft_value_constant(graft_node_input(node, 0)) ||
                                    !kit_fold_cast(patch, graft_node_input(node, 1)));
    int side = is_first ? 0 : 1;
    const graft_value *constant = kit_fold_cast(patch, graft_node_input(node, side));
    if (constant)
        step_up(chain, graft_node_input(node, 1 - side));
    return kit_widen(patch, constant);
}

kit_dequantization kit_read_dequantization(graft_patch *patch, const graft_value *value)
{
    kit_dequantization chain = {.value = value};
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

const graft_value *kit_dequantize(graft_patch *patch, const graft_value *codes, graft_dtype dtype,
                                  const graft_value *shift, const graft_value *scale)
{
    if (graft_value_dtype(codes) != dtype)
        codes = kit_cast_node(patch, codes, dtype);
    return kit_private_apply_unless(patch, "Mul", kit_private_apply_unless(patch, "Sub", codes, shift, 0), scale, 1);
}

static bool is_nearly_whole(double element, void *data)
{
    (void)data;
    return fabs(element - rint(element)) <= 4 * FLT_EPSILON * fmax(1, fabs(element));
}

const graft_value *kit_round_if_whole(graft_patch *patch, const graft_value *wide)
{
    const graft_tensor *tensor = graft_value_constant(wide);
    return tensor && graft_tensor_all(tensor, is_nearly_whole, NULL) ? graft_patch_unary(patch, "Round", wide) : NULL;
}

bool kit_takes_bias(const graft_value *value)
{
    const graft_node *node = graft_value_producer(value);
    if (graft_node_is(node, "MatMul|Gemm"))
        return graft_value_constant(graft_node_input(node, 0)) || graft_value_constant(graft_node_input(node, 1));
    return graft_node_is(node, "Conv|ConvTranspose|GroupConvolution|GroupConvolutionBackpropData");
}
