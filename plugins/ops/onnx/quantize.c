/* QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. They compute in float, not double, and in ONNX Runtime's
 * order: near a tie, any other rounding moves a value by a whole step. */
#include "plugins/ops/onnx/elementwise.h"

#include <inttypes.h>
#include <math.h>

enum { X, SCALE, ZERO_POINT };

static int64_t block_count(int64_t extent, int64_t block)
{
    return extent / block + (extent % block != 0);
}

/* A scale or zero point is one value, one for each index of the axis, or one for each block along it. */
static void check_parameter(graft_call *call, const graft_value *parameter)
{
    const graft_node *node = graft_call_node(call);
    const graft_value *x = kit_input(call, X);
    graft_dim count = graft_value_count(parameter);
    int rank = graft_value_rank(x);
    if (rank < 0 || !graft_dim_is_static(count) || count.size == 1 || !graft_node_knows(node, "axis") ||
        !graft_node_knows(node, "block_size"))
        return;
    int64_t block = graft_node_int(node, "block_size");
    int axis = kit_normalize_axis(call, graft_node_int(node, "axis"), rank);
    if (axis < 0)
        return;

    bool fits = block >= 0 && graft_value_rank(parameter) == (block ? rank : 1);
    if (fits && block == 0)
        fits = !graft_dim_differ(count, graft_value_dim(x, axis));
    for (int i = 0; fits && block > 0 && i < rank; i++) {
        graft_dim extent = graft_value_dim(x, i);
        if (graft_dim_is_static(extent))
            fits = graft_dim_is(graft_value_dim(parameter, i), block_count(extent.size, i == axis ? block : 1));
    }
    if (!fits)
        graft_call_fail(call, "a scale or zero point of %s does not fit %s on axis %d with block_size %" PRId64,
                        graft_type_text(graft_value_type(parameter)), graft_type_text(graft_value_type(x)), axis,
                        block);
}

static void infer_linear(graft_call *call, graft_dtype dtype)
{
    check_parameter(call, kit_input(call, SCALE));
    check_parameter(call, kit_input(call, ZERO_POINT));
    kit_set_shape_like(call, 0, dtype, kit_input(call, X));
}

static const void *read_blocked(graft_call *call, int input, graft_dtype as, int64_t extent, int64_t inner,
                                int64_t block)
{
    int64_t first, count;
    graft_call_range(call, &first, &count);
    int64_t blocks = block_count(extent, block), first_row = first / inner, last_row = (first + count - 1) / inner;
    int64_t low = first_row / extent * blocks + first_row % extent / block;
    int64_t high = last_row / extent * blocks + last_row % extent / block;
    const uint32_t *span = kit_read_span(call, input, as, low * inner, (high - low + 1) * inner);
    uint32_t *lined_up = graft_call_scratch(call, count, sizeof *lined_up);
    if (!lined_up)
        return NULL;
    for (int64_t i = 0, column = first % inner, index = first_row % extent; i < count; i++) {
        lined_up[i] = span[column];
        if (++column < inner)
            continue;
        column = 0;
        index = index + 1 < extent ? index + 1 : 0;
        if (index % block == 0)
            span += inner;
    }
    return lined_up;
}

/* One value, of a 32-bit type, for each element of the range; zeros for an omitted input. */
static const void *read_parameter(graft_call *call, int input, graft_dtype as)
{
    const graft_node *node = graft_call_node(call);
    graft_ints shape = kit_input_shape(call, X);
    if (!kit_input(call, input) || kit_range_count(call) == 0)
        return graft_call_scratch(call, kit_range_count(call), graft_dtype_size(as));
    if (graft_tensor_count(kit_input_tensor(call, input)) == 1)
        return kit_read_broadcast_as(call, input, as, (graft_ints){0}, shape);

    int axis = kit_normalize_axis(call, graft_node_int(node, "axis"), (int)shape.count);
    int64_t extent = shape.items[axis], inner = kit_shape_product(shape, axis + 1, shape.count);
    int64_t block = graft_node_int(node, "block_size");
    if (block > 0)
        return read_blocked(call, input, as, extent, inner, block);
    return kit_read_broadcast_as(call, input, as, (graft_ints){(int64_t[]){extent, 1}, 2},
                                 (graft_ints){(int64_t[]){kit_shape_product(shape, 0, axis), extent, inner}, 3});
}

static graft_dtype quantized_dtype(graft_call *call)
{
    graft_dtype named = dtype_attribute(call, "output_dtype");
    if (!kit_input(call, ZERO_POINT))
        return named || !graft_node_knows(graft_call_node(call), "output_dtype") ? named : GRAFT_UINT8;
    graft_dtype given = graft_value_dtype(kit_input(call, ZERO_POINT));
    if (named && given && named != given)
        graft_call_fail(call, "output_dtype is %s, but the zero point is %s", graft_dtype_name(named),
                        graft_dtype_name(given));
    return given ? given : named;
}

static void infer_quantize(graft_call *call)
{
    graft_dtype precision = dtype_attribute(call, "precision");
    if (precision && !graft_dtype_is_float(precision))
        graft_call_fail(call, "precision %s is no float type", graft_dtype_name(precision));
    infer_linear(call, quantized_dtype(call));
}

static double round_to(graft_dtype dtype, double x)
{
    double narrow;
    graft_dtype_convert(GRAFT_FLOAT64, &x, dtype, &narrow, 1);
    graft_dtype_convert(dtype, &narrow, GRAFT_FLOAT64, &x, 1);
    return x;
}

/* NaN gives the lowest level. */
static double nearest_level(double steps, double zero_point, double lowest, double highest)
{
    double level = rint(steps) + zero_point;
    if (level > highest)
        return highest;
    return level > lowest ? level : lowest;
}

/* Inference lets this pass, so that a model which has it can still be read and rewritten. */
static void check_parameters_agree(graft_call *call)
{
    const graft_tensor *zero = kit_input_tensor(call, ZERO_POINT);
    if (zero && graft_tensor_count(zero) != graft_tensor_count(kit_input_tensor(call, SCALE)))
        graft_call_fail(call, "the scale and the zero point differ in size");
}

static void compute_quantize(graft_call *call)
{
    check_parameters_agree(call);
    graft_dtype dtype = quantized_dtype(call), precision = dtype_attribute(call, "precision");
    bool to_levels = graft_dtype_is_integer(dtype);
    bool saturate = to_levels || graft_node_int(graft_call_node(call), "saturate");
    double lowest = saturate ? graft_dtype_lowest(dtype) : -INFINITY;
    double highest = saturate ? graft_dtype_highest(dtype) : INFINITY;
    const float *x = kit_read_broadcast(call, X, GRAFT_FLOAT32);
    const float *scale = read_parameter(call, SCALE, GRAFT_FLOAT32);
    const float *zero = read_parameter(call, ZERO_POINT, GRAFT_FLOAT32);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    if (graft_call_failed(call))
        return;
    for (int64_t i = 0, count = kit_range_count(call); i < count; i++) {
        double steps = precision ? round_to(precision, round_to(precision, x[i]) / round_to(precision, scale[i]))
                                 : x[i] / scale[i];
        if (to_levels)
            y[i] = nearest_level(steps, zero[i], lowest, highest);
        else
            y[i] = clamp(is_float8(dtype) && zero[i] == 0 ? steps : steps + zero[i], lowest, highest);
    }
}

static void infer_dequantize(graft_call *call)
{
    graft_dtype dtype = dtype_attribute(call, "output_dtype");
    if (!dtype && graft_node_knows(graft_call_node(call), "output_dtype"))
        dtype = graft_value_dtype(kit_input(call, SCALE));
    infer_linear(call, dtype);
}

static void compute_dequantize(graft_call *call)
{
    check_parameters_agree(call);
    bool from_levels = graft_dtype_is_integer(graft_value_dtype(kit_input(call, X)));
    graft_dtype as = from_levels ? GRAFT_INT32 : GRAFT_FLOAT32;
    const void *x = kit_read_broadcast(call, X, as), *zero = read_parameter(call, ZERO_POINT, as);
    const float *scale = read_parameter(call, SCALE, GRAFT_FLOAT32);
    float *y = graft_call_output(call, 0, GRAFT_FLOAT32);
    int64_t count = kit_range_count(call);
    if (graft_call_failed(call))
        return;
    if (from_levels)
        for (int64_t i = 0; i < count; i++)
            y[i] = (float)(int32_t)(((const uint32_t *)x)[i] - ((const uint32_t *)zero)[i]) * scale[i];
    else
        for (int64_t i = 0; i < count; i++)
            y[i] = (((const float *)x)[i] - ((const float *)zero)[i]) * scale[i];
}

static void infer_dynamic(graft_call *call)
{
    kit_set_shape_like(call, 0, GRAFT_UINT8, kit_input(call, X));
    graft_call_set_shape(call, 1, GRAFT_FLOAT32, 0, NULL);
    graft_call_set_shape(call, 2, GRAFT_UINT8, 0, NULL);
}

static void put_scalar(graft_call *call, int output, double value)
{
    double *y = graft_call_output(call, output, GRAFT_FLOAT64);
    if (y)
        *y = value;
}

static void compute_dynamic(graft_call *call)
{
    int64_t count = graft_tensor_count(kit_input_tensor(call, X));
    const float *x = graft_call_input(call, X, GRAFT_FLOAT32);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    if (graft_call_failed(call))
        return;
    float low = 0, high = 0;
    for (int64_t i = 0; i < count; i++) {
        low = fminf(low, x[i]);
        high = fmaxf(high, x[i]);
    }
    float scale = high == low ? 1 : (high - low) / 255;
    if (scale == 0)
        graft_call_dispute(call, "the scale underflows, and the codes are then divided by 0");
    double zero = nearest_level(-low / scale, 0, 0, 255);
    for (int64_t i = 0; y && i < count; i++)
        y[i] = nearest_level(x[i] / scale, zero, 0, 255);
    put_scalar(call, 1, scale);
    put_scalar(call, 2, zero);
}

#define LINEAR (GRAFT_OP_QUANTIZATION | GRAFT_OP_BY_RANGE | GRAFT_OP_NEVER_FAILS)

// clang-format off
FAMILY(quantize,
    OP(DequantizeLinear,      LINEAR | KEEPS_TIES,                        infer_dequantize, compute_dequantize,
       .map_axes = map_quantization),
    OP(DynamicQuantizeLinear, GRAFT_OP_QUANTIZATION | GRAFT_OP_THRESHOLD, infer_dynamic,    compute_dynamic,
       .map_axes = map_dynamic_quantization),
    OP(QuantizeLinear,        LINEAR | GRAFT_OP_THRESHOLD,                infer_quantize,   compute_quantize,
       .map_axes = map_quantization));
