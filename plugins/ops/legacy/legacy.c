/* Ops of older frameworks, defined so that passes can lower them: those that ONNX has dropped, and in the domain
 * graft.legacy those that it never had. Each gives the shape of its first input, and computes x * scale + shift. */
#include "plugins/ops/common/op.h"
#include "plugins/ops/common/reals.h"

#include <graft/plugin.h>

#include <math.h>

/* An operand whose axes meet the data's from `axis` on. Without `items`, every element is `number`. */
typedef struct operand {
    const double *items;
    graft_ints shape;
    int64_t axis;
    double number;
} operand;

static double number_of(graft_call *call, const char *name)
{
    return graft_node_float(graft_call_node(call), name);
}

static int64_t axis_of(graft_call *call)
{
    int64_t axis = graft_node_int(graft_call_node(call), "axis");
    return axis < 0 ? axis + graft_value_rank(kit_input(call, 0)) : axis;
}

/* Where the second input of a Mul starts: at `axis`, or else so that the last axes meet. */
static int64_t mul_axis(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    if (graft_node_has(node, "axis") && graft_node_int(node, "broadcast"))
        return axis_of(call);
    return graft_value_rank(kit_input(call, 0)) - graft_value_rank(kit_input(call, 1));
}

/* Inference */

static void check_operand(graft_call *call, int index, int64_t axis, bool may_broadcast)
{
    const graft_value *x = kit_input(call, 0), *value = kit_input(call, index);
    int rank = graft_value_rank(value), data_rank = graft_value_rank(x);
    if (!value || rank == GRAFT_UNKNOWN_RANK || data_rank == GRAFT_UNKNOWN_RANK || (rank == 0 && may_broadcast))
        return;
    bool fits = axis >= 0 && axis <= data_rank - rank && (may_broadcast || rank == data_rank);
    for (int own = 0; fits && own < rank; own++) {
        graft_dim extent = graft_value_dim(value, own);
        fits = !graft_dim_differ(extent, graft_value_dim(x, (int)axis + own)) ||
               (may_broadcast && !graft_dim_differ(extent, graft_dim_of(1)));
    }
    if (!fits)
        graft_call_fail(call, "input %d, %s, does not fit %s", index, graft_type_text(graft_value_type(value)),
                        graft_type_text(graft_value_type(x)));
}

static void infer_mul(graft_call *call)
{
    check_operand(call, 1, mul_axis(call), graft_node_int(graft_call_node(call), "broadcast") != 0);
    kit_infer_like_input(call);
}

static void infer_elementwise_mul(graft_call *call)
{
    check_operand(call, 1, 0, false);
    kit_infer_like_input(call);
}

static void infer_scale_shift(graft_call *call)
{
    check_operand(call, 1, axis_of(call), true);
    check_operand(call, 2, axis_of(call), true);
    kit_infer_like_input(call);
}

static void infer_batch_norm(graft_call *call)
{
    for (int index = 1; index <= 4; index++)
        check_operand(call, index, 1, true);
    kit_infer_like_input(call);
}

/* Kernels */

static operand scalar(double number)
{
    return (operand){.number = number};
}

static operand input_operand(graft_call *call, int index, int64_t axis, double absent)
{
    graft_ints shape = kit_input_shape(call, index);
    return (operand){graft_call_input(call, index, GRAFT_FLOAT64), shape, axis, absent};
}

static double element_at(const operand *source, graft_ints data_shape, int64_t position)
{
    if (!source->items)
        return source->number;
    int64_t offset = 0, stride = 1;
    for (int64_t axis = data_shape.count - 1; axis >= 0; axis--) {
        int64_t index = position % data_shape.items[axis], own = axis - source->axis;
        position /= data_shape.items[axis];
        if (own >= 0 && own < source->shape.count && source->shape.items[own] != 1) {
            offset += index * stride;
            stride *= source->shape.items[own];
        }
    }
    return source->items[offset];
}

/* (x - mean) / sqrt(variance + epsilon) * scale + shift */
static void transform(graft_call *call, operand mean, operand variance, double epsilon, operand scale, operand shift)
{
    graft_dtype dtype = graft_value_dtype(kit_input(call, 0));
    if (!graft_dtype_is_float(dtype))
        graft_call_uncovered(call, "integers");
    graft_ints shape = graft_call_shape(call, 0);
    const double *x = graft_call_input(call, 0, GRAFT_FLOAT64);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    int64_t count = kit_range_count(call);
    for (int64_t i = 0; x && y && i < count; i++) {
        double normal = (x[i] - element_at(&mean, shape, i)) / sqrt(element_at(&variance, shape, i) + epsilon);
        /* Attributes and the product are rounded to the data's type, as they are for a Mul and an Add. */
        double product = rounded_to(dtype, normal * rounded_to(dtype, element_at(&scale, shape, i)));
        y[i] = product + rounded_to(dtype, element_at(&shift, shape, i));
    }
}

static void scale_and_shift(graft_call *call, operand scale, operand shift)
{
    transform(call, scalar(0), scalar(1), 0, scale, shift);
}

static void compute_image_scaler(graft_call *call)
{
    graft_floats bias = graft_node_floats(graft_call_node(call), "bias");
    const graft_value *x = kit_input(call, 0);
    if (bias.count && (graft_value_rank(x) != 4 || !graft_dim_is(graft_value_dim(x, 1), bias.count))) {
        graft_call_fail(call, "bias does not have one number for each channel of an [N,C,H,W] input");
        return;
    }
    operand shift = {bias.count ? bias.items : NULL, {&bias.count, 1}, 1, 0};
    scale_and_shift(call, scalar(number_of(call, "scale")), shift);
}

static void compute_affine(graft_call *call)
{
    scale_and_shift(call, scalar(number_of(call, "alpha")), scalar(number_of(call, "beta")));
}

/* The op's data names the attribute. */
static void compute_mul_by_attribute(graft_call *call)
{
    scale_and_shift(call, scalar(number_of(call, graft_call_data(call))), scalar(0));
}

static void compute_mul(graft_call *call)
{
    scale_and_shift(call, input_operand(call, 1, mul_axis(call), 1), scalar(0));
}

static void compute_elementwise_mul(graft_call *call)
{
    scale_and_shift(call, input_operand(call, 1, 0, 1), scalar(0));
}

static void compute_scale_shift(graft_call *call)
{
    scale_and_shift(call, input_operand(call, 1, axis_of(call), 1), input_operand(call, 2, axis_of(call), 0));
}

static void compute_batch_norm(graft_call *call)
{
    operand gamma = graft_node_int(graft_call_node(call), "fix_gamma") ? scalar(1) : input_operand(call, 3, 1, 1);
    transform(call, input_operand(call, 1, 1, 0), input_operand(call, 2, 1, 1), number_of(call, "epsilon"), gamma,
              input_operand(call, 4, 1, 0));
}

#define FLOATS "T = float16|float|double"
#define NUMBERS FLOATS "|int32|int64|uint32|uint64"

/* Exporters went on writing the first three after ONNX dropped them, so they are defined in every opset. */
static const graft_op *const dropped_ops[] = {
    KIT_OP("ImageScaler", "1 (input: T) <scale: float = 1, bias?: floats> -> (output: T) " FLOATS, KEEPS_TIES,
           kit_infer_like_input, .compute = compute_image_scaler),
    KIT_OP("Affine", "1 (X: T) <alpha: float = 1, beta: float = 0> -> (Y: T) " FLOATS, KEEPS_TIES, kit_infer_like_input,
           .compute = compute_affine),
    KIT_OP("Scale", "1 (input: T) <scale: float = 1> -> (output: T) " FLOATS, KEEPS_TIES, kit_infer_like_input,
           .compute = compute_mul_by_attribute, .data = "scale"),
    KIT_OP("Mul",
           "1 (A: T, B: T) <axis?: int, broadcast: int = 0, consumed_inputs?: ints> -> (C: T) " FLOATS "\n"
           "6 (A: T, B: T) <axis?: int, broadcast: int = 0> -> (C: T) " NUMBERS "\n"
           "7 removed",
           KEEPS_TIES, infer_mul, .compute = compute_mul, .known_as = "MulBeforeOpset7"),
    NULL,
};

static const graft_op *const foreign_ops[] = {
    KIT_OP("ScaleShift", "1 (X: T, scale?: T, shift?: T) <axis: int = 1> -> (Y: T) " FLOATS, KEEPS_TIES,
           infer_scale_shift, .compute = compute_scale_shift),
    KIT_OP("BatchNorm",
           "1 (X: T, mean: T, variance: T, gamma?: T, beta?: T) <epsilon: float = 1e-5, fix_gamma: int = 0> -> (Y: "
           "T) " FLOATS,
           KEEPS_TIES, infer_batch_norm, .compute = compute_batch_norm),
    KIT_OP("Mul", "1 (A: T, B: T) <axis?: int, broadcast: int = 1> -> (C: T) " NUMBERS, KEEPS_TIES, infer_mul,
           .compute = compute_mul),
    KIT_OP("ElementwiseMul", "1 (A: T, B: T) -> (C: T) " NUMBERS, KEEPS_TIES, infer_elementwise_mul,
           .compute = compute_elementwise_mul),
    KIT_OP("MulScalar", "1 (X: T) <scalar: float> -> (Y: T) " FLOATS, KEEPS_TIES, kit_infer_like_input,
           .compute = compute_mul_by_attribute, .data = "scalar"),
    NULL,
};

static const graft_opset dropped = {.size = sizeof(graft_opset), .newest = 27, .domain = "", .ops = dropped_ops};
static const graft_opset foreign = {
    .size = sizeof(graft_opset), .newest = 1, .domain = "graft.legacy", .ops = foreign_ops};

GRAFT_PLUGIN(.name = "legacy-ops", .opsets = (const graft_opset *const[]){&dropped, &foreign, NULL})
