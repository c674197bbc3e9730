/* The ops of ONNX Runtime's own domain that its quantizer writes. They have inference, but no kernels. */
#include "plugins/ops/onnx/onnx.h"
#include "plugins/ops/onnx/pooling.h"

/* A quantized operand takes three inputs: the data, its scale and its zero point. */
enum { FIRST = 0, SECOND = 3, INPUTS_PER_OPERAND = 3 };

static bool map_binary(const graft_node *node, graft_axis_map *map)
{
    map->rank = graft_value_rank(graft_node_output(node, 0));
    map->inputs = 1U << FIRST | 1U << SECOND;
    return true;
}

static void infer_binary(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK], other[GRAFT_MAX_RANK];
    int rank = kit_copy_input_dims(call, FIRST, dims), other_rank = kit_copy_input_dims(call, SECOND, other);
    if (kit_broadcast_dims(call, &rank, dims, other_rank, other) && rank >= 0)
        graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

static void infer_gemm(graft_call *call)
{
    enum { RESULT_ZERO_POINT = 8 };
    const graft_node *node = graft_call_node(call);
    const graft_value *zero_point = kit_input(call, RESULT_ZERO_POINT);
    if (kit_expect_rank(call, FIRST, 2, 2) && kit_expect_rank(call, SECOND, 2, 2))
        graft_call_set_shape(call, 0, zero_point ? graft_value_dtype(zero_point) : GRAFT_FLOAT32,
                             KIT_DIMS(kit_input_dim(call, FIRST, graft_node_int(node, "transA") != 0),
                                      kit_input_dim(call, SECOND, !graft_node_int(node, "transB"))));
}

static void infer_concat(graft_call *call)
{
    enum { FIRST_PART = 2 };
    const graft_node *node = graft_call_node(call);
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = kit_copy_input_dims(call, FIRST_PART, dims);
    int axis = rank < 0 ? -1 : kit_normalize_axis(call, graft_node_int(node, "axis"), rank);
    if (axis < 0)
        return;
    for (int part = FIRST_PART + INPUTS_PER_OPERAND; part < graft_node_input_count(node); part += INPUTS_PER_OPERAND) {
        if (!kit_expect_rank(call, part, rank, rank))
            return;
        dims[axis] = graft_dim_add(dims[axis], kit_input_dim(call, part, axis));
    }
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

static void infer_average(graft_call *call)
{
    if (!graft_node_int(graft_call_node(call), "channels_last"))
        infer_pool(call);
}

static void infer_global_average(graft_call *call)
{
    if (!graft_node_int(graft_call_node(call), "channels_last"))
        infer_global_pool(call);
}

#define BYTES " T = uint8|int8"
#define OPERAND(name) name ": T, " name "_scale: float, " name "_zero_point?: T, "
#define RESULT "Y_scale: float, Y_zero_point?: T"

#define UNARY(attributes) "1 (" OPERAND("X") RESULT ") " attributes " -> (Y: T)" BYTES
#define BINARY "1 (" OPERAND("A") OPERAND("B") RESULT ") -> (Y: T)" BYTES

#define CONCAT "1 (Y_scale: float, Y_zero_point: T, inputs...: ~V) <axis: int> -> (Y: T)" BYTES ", V = uint8|int8|float"

#define AVERAGE_POOL                                                                                                   \
    UNARY("<auto_pad: string = \"NOTSET\", ceil_mode: int = 0, channels_last: int = 0, count_include_pad: int = 0, "   \
          "dilations?: ints, kernel_shape: ints, pads?: ints, strides?: ints>")

#define GEMM                                                                                                           \
    "1 (" OPERAND("A") "B: U, B_scale: float, B_zero_point: U, C?: int32, Y_scale?: float, "                           \
                       "Y_zero_point?: uint8|int8) <alpha: float = 1.0, transA: int = 0, transB: int = 0> -> (Y: "     \
                       "float|uint8|int8)" BYTES ", U = uint8|int8"

// clang-format off
DOMAIN_FAMILY(microsoft_quantized, "com.microsoft", 1,
    KIT_OP("QGemm",                    GEMM,                                  0, infer_gemm,
           .count_multiply_adds = count_gemm),
    KIT_OP("QLinearAdd",               BINARY,                                0, infer_binary,
           .map_axes = map_binary),
    KIT_OP("QLinearAveragePool",       AVERAGE_POOL,                          0, infer_average,
           .is_default = is_window_default),
    KIT_OP("QLinearConcat",            CONCAT,                                0, infer_concat),
    KIT_OP("QLinearGlobalAveragePool", UNARY("<channels_last: int = 0>"),     0, infer_global_average),
    KIT_OP("QLinearLeakyRelu",         UNARY("<alpha: float = 0.01>"),        0, kit_infer_like_input,
           .map_axes = map_first_input),
    KIT_OP("QLinearMul",               BINARY,                                0, infer_binary,
           .map_axes = map_binary),
    KIT_OP("QLinearSigmoid",           UNARY(""),                             0, kit_infer_like_input,
           .map_axes = map_first_input),
    KIT_OP("QLinearSoftmax",           UNARY("<axis: int = -1, opset: int>"), 0, kit_infer_like_input));
// clang-format on
