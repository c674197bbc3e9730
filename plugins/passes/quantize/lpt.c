#include "lpt.h"

#include <math.h>

/* A chain that has come this far from its codes stays. Each change from one pass to another takes a round over the
 * whole graph, so a chain that went on and on would take quadratic time. */
enum { MOST_SEARCHED_VALUES = 32 };
/* Ties count as common if more than one result in so many is one. */
enum { RAREST_TIES = 64 };

enum source { NO_CODES, CODES, SUMS_OF_CODES };

static bool has_constant_operand(const graft_node *node)
{
    return graft_value_constant(graft_node_input(node, 0)) || graft_value_constant(graft_node_input(node, 1));
}

/* Searches upwards, through the nodes that the passes leave between codes and their scale. */
static enum source source_of(const graft_value *value)
{
    const graft_value *pending[MOST_SEARCHED_VALUES + 1] = {value};
    enum source source = CODES;
    for (int next = 0, count = 1; next < count && count < MOST_SEARCHED_VALUES; next++) {
        graft_dtype dtype = graft_value_dtype(pending[next]);
        if (graft_dtype_is_integer(dtype) && graft_dtype_bits(dtype) <= 16)
            return source;
        const graft_node *node = graft_value_producer(pending[next]);
        bool combines = graft_node_is(node, "Add|Sub|Mul") && !has_constant_operand(node);
        bool sums = combines || graft_node_is(node, LPT_CONV_OPS "|" LPT_MATMUL_OPS "|ReduceSum");
        if (sums)
            source = SUMS_OF_CODES;
        if (sums || graft_node_is(node, "Cast|Add|Sub|Min|Max|Concat|" LPT_MOVE_OPS "|" LPT_SCALE_OPS))
            pending[count++] = graft_node_input(node, 0);
        if (combines)
            pending[count++] = graft_node_input(node, 1);
    }
    return NO_CODES;
}

bool lpt_holds_codes(const graft_value *value)
{
    return source_of(value) == CODES;
}

kit_refusal lpt_read_chain(graft_patch *patch, const graft_value *value, kit_dequantization *chain)
{
    kit_dequantization found = kit_read_dequantization(patch, value);
    if (!found.scale || source_of(found.data) == NO_CODES)
        return "an input is not dequantized";
    kit_refusal reason = kit_check_precise(value);
    if (reason)
        return reason;
    const graft_node *last = graft_value_producer(value);
    if (graft_node_is(last, "DequantizeLinear") &&
        graft_value_dtype(graft_node_input(last, 1)) != graft_value_dtype(value))
        return "the scale has a precision of its own";
    if (!kit_fits(found.scale, found.data) || !kit_fits(found.shift, found.data))
        return "the dequantization may enlarge its data";
    if (!kit_all_normal(kit_round_like(patch, found.scale, value)))
        return "a scale is zero, subnormal or not finite";
    if (!kit_all_representable(kit_with_number(patch, "Mul", found.scale, UINT16_MAX), graft_value_dtype(value)))
        return "a scale is so large that a code could overflow";
    if (found.shift && !kit_all_finite(found.shift))
        return "a shift is not finite";
    found.scale = kit_collapse_uniform(patch, found.scale);
    found.shift = kit_all_equal_to(found.shift, 0) ? NULL : kit_collapse_uniform(patch, found.shift);
    *chain = found;
    return NULL;
}

static bool has_come_far(const graft_value *data)
{
    for (int count = 0; count < MOST_SEARCHED_VALUES; count++) {
        if (!graft_node_is(graft_value_producer(data), "Concat|" LPT_MOVE_OPS))
            return false;
        data = graft_node_input(graft_value_producer(data), 0);
    }
    return true;
}

kit_refusal lpt_take_chain(graft_patch *patch, const graft_value *value, kit_dequantization *chain)
{
    kit_refusal reason = lpt_read_chain(patch, value, chain);
    if (reason)
        return reason;
    if (has_come_far(chain->data))
        return "the dequantization has moved far enough";
    bool stays = graft_value_use_count(value) > 1 && !lpt_holds_codes(chain->data);
    return stays ? "another reader needs the dequantized sums" : NULL;
}

bool lpt_is_broadcast(graft_match *match, const kit_dequantization *chain)
{
    return !graft_value_constant(chain->data) &&
           !kit_same_shape(chain->value, graft_node_output(graft_match_root(match), 0));
}

const graft_value *lpt_unscaled(graft_patch *patch, const kit_dequantization *chain)
{
    const graft_value *data = chain->converted ? chain->converted : chain->data;
    return kit_dequantize(patch, data, graft_value_dtype(chain->value), chain->shift, NULL);
}

const graft_value *lpt_with_rank(graft_patch *patch, const graft_value *c, int rank)
{
    int64_t shape[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = rank - axis > graft_value_rank(c) ? 1 : graft_value_dim(c, axis - rank).size;
    return kit_reshape(patch, c, (graft_ints){shape, rank});
}

static graft_dim count_from(const graft_value *value, int first)
{
    graft_dim count = graft_dim_of(1);
    for (int axis = first; axis < graft_value_rank(value); axis++)
        count = graft_dim_mul(count, graft_value_dim(value, axis));
    return count;
}

/* The axes along which `c` varies must be neighbours, and become whole axes of the result. */
static const graft_value *reshaped(graft_patch *patch, const graft_value *c, const graft_value *x, const graft_value *y)
{
    int end = graft_value_rank(c);
    while (end > 0 && graft_dim_is(graft_value_dim(c, end - 1), 1))
        end--;
    for (int axis = 0; axis < end; axis++)
        if (!graft_dim_equal(count_from(c, axis + 1), graft_value_count(c)) &&
            !graft_dim_equal(graft_value_dim(c, axis), graft_value_dim(x, axis)))
            return NULL;

    int64_t shape[GRAFT_MAX_RANK], left = graft_value_count(c).size;
    bool has_begun = false;
    for (int axis = graft_value_rank(y) - 1; axis >= 0; axis--) {
        has_begun = has_begun || graft_dim_equal(count_from(y, axis + 1), count_from(x, end));
        shape[axis] = has_begun && left > 1 ? graft_value_dim(y, axis).size : 1;
        if (shape[axis] < 1 || left % shape[axis])
            return NULL;
        left /= shape[axis];
    }
    return left == 1 ? kit_reshape(patch, c, (graft_ints){shape, graft_value_rank(y)}) : NULL;
}

static const graft_value *applied(graft_patch *patch, const graft_node *node, int output, const graft_value *c)
{
    graft_draft *copy = graft_patch_copy(patch, node);
    graft_draft_set_input(copy, 0, c);
    for (int index = 1; index < graft_node_input_count(node); index++) {
        const graft_value *operand = graft_node_input(node, index);
        if (operand && !graft_value_constant(operand))
            return NULL;
    }
    return graft_draft_fold(copy, output);
}

const graft_value *lpt_follow(graft_patch *patch, const graft_node *node, int output, const graft_value *c)
{
    if (!c || graft_value_rank(c) == 0 || graft_node_is(node, "Identity|Expand|Relu|LeakyRelu|PRelu|Clip"))
        return c;
    int rank = graft_value_rank(graft_node_input(node, 0));
    c = lpt_with_rank(patch, c, rank);
    if (graft_node_is(node, "Transpose"))
        return applied(patch, node, output, c);
    if (graft_node_is(node, KIT_RESHAPE_OPS))
        return reshaped(patch, c, graft_node_input(node, 0), graft_node_output(node, 0));

    /* A Resize may move elements along an axis whose extent it keeps. */
    graft_axis_map map = {.size = sizeof map};
    if (graft_node_is(node, "MaxPool|AveragePool"))
        map.mixed = ~3U;
    else if (graft_node_is(node, "Resize") || !graft_node_map_axes(node, &map))
        return NULL;
    uint32_t varying = 0;
    int64_t kept[GRAFT_MAX_RANK], kept_count = 0;
    for (int axis = 0; axis < rank; axis++) {
        varying |= (uint32_t)!graft_dim_is(graft_value_dim(c, axis), 1) << axis;
        if (!(map.dropped >> axis & 1))
            kept[kept_count++] = graft_value_dim(c, axis).size;
    }
    if (!(map.mixed & varying))
        return kit_reshape(patch, c, (graft_ints){kept, kept_count});
    bool is_cut_alike = graft_node_is(node, "Split|Slice|Gather") && !(map.mixed & ~varying);
    return is_cut_alike ? applied(patch, node, output, c) : NULL;
}

kit_refusal lpt_check_constants(graft_match *match, const graft_value *shift, const graft_value *scale)
{
    graft_dtype dtype = graft_value_dtype(graft_node_output(graft_match_root(match), 0));
    if (kit_varying_axis(scale, GRAFT_MAX_RANK) == KIT_SEVERAL_AXES ||
        (shift && kit_varying_axis(shift, GRAFT_MAX_RANK) == KIT_SEVERAL_AXES))
        return "a new constant would vary along several axes";
    if (!kit_all_normal(scale) || !kit_all_representable(scale, dtype))
        return "the new scale is zero or out of range";
    return shift && !kit_all_representable(shift, dtype) ? "the new shift is out of range" : NULL;
}

kit_refusal lpt_read_quantizer(graft_match *match, graft_patch *patch, kit_quantizer *quantizer)
{
    const graft_node *reader = graft_match_discrete_reader(match, graft_node_output(graft_match_root(match), 0));
    if (reader && !graft_node_has_trait(reader, GRAFT_OP_QUANTIZATION))
        return "the result decides something discrete";
    *quantizer = kit_read_quantizer(patch, reader);
    return NULL;
}

static double at_channel(const graft_value *c, int64_t channel, double absent)
{
    const graft_tensor *tensor = graft_value_constant(c);
    return graft_tensor_count(tensor) ? graft_tensor_float(tensor, channel % graft_tensor_count(tensor)) : absent;
}

kit_refusal lpt_check_ties(graft_match *match, graft_patch *patch, const graft_value *shift, const graft_value *step,
                           int count)
{
    kit_quantizer reader;
    kit_refusal reason = lpt_read_quantizer(match, patch, &reader);
    if (reason || !reader.width)
        return reason;
    int64_t channels = 0, ties = 0;
    const graft_value *constants[] = {shift, step, reader.width};
    for (int i = 0; i < 3; i++)
        if (graft_value_count(constants[i]).size > channels)
            channels = graft_value_count(constants[i]).size;
    for (int64_t channel = 0; channel < channels; channel++) {
        double size = at_channel(step, channel, 1), unit = reader.steps / at_channel(reader.width, channel, 1);
        double first = -at_channel(shift, channel, 0) * size - at_channel(reader.origin, channel, 0);
        int exponent;
        bool is_exact = fabs(frexp(size, &exponent)) == 0.5;
        for (int k = 0; k < count && !is_exact; k++) {
            double code = (first + k * size) * unit;
            ties += fabs(code - nearbyint(code)) > 0.4999;
        }
    }
    /* Over all channels, since one in hundreds has a round ratio of scales by chance. */
    return ties * RAREST_TIES > channels * count ? "many results lie halfway between two codes" : NULL;
}
