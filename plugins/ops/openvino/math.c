/* Forms of common ops that ONNX does not have. Without them, shapes would stop here in most transformers. */
#include "openvino.h"

#include <math.h>

/* MatMul whose operands may have their last two axes swapped. The reader gives it no vectors. */
static void infer_matmul(graft_call *call)
{
    const graft_value *a = kit_input(call, 0), *b = kit_input(call, 1);
    if (graft_value_rank(a) < 2 || graft_value_rank(b) < 2)
        return;
    bool swap_a = graft_node_int(graft_call_node(call), "transpose_a") != 0;
    bool swap_b = graft_node_int(graft_call_node(call), "transpose_b") != 0;
    if (graft_dim_differ(graft_value_dim(a, swap_a ? -2 : -1), graft_value_dim(b, swap_b ? -1 : -2)))
        graft_call_fail(call, "the inner extents differ");
    int rank = 0;
    graft_dim dims[GRAFT_MAX_RANK];
    if (!kit_broadcast_dims(call, &rank, dims, graft_value_rank(a) - 2, graft_type_dims(graft_value_type(a))) ||
        !kit_broadcast_dims(call, &rank, dims, graft_value_rank(b) - 2, graft_type_dims(graft_value_type(b))))
        return;
    dims[rank] = graft_value_dim(a, swap_a ? -1 : -2);
    dims[rank + 1] = graft_value_dim(b, swap_b ? -2 : -1);
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank + 2, dims);
}

static graft_dim count_transposing_matmul(graft_call *call)
{
    return count_product(call, graft_node_int(graft_call_node(call), "transpose_a"));
}

static void infer_attention(graft_call *call)
{
    int rank = 0;
    graft_dim dims[GRAFT_MAX_RANK];
    for (int i = 0; i < 4; i++) {
        const graft_value *input = kit_input(call, i);
        bool is_mask = i == 3;
        int input_rank = graft_value_rank(input);
        if (is_mask && (!input || input_rank == 0 || input_rank == 1))
            continue;
        if (input_rank < 2)
            return;
        const graft_dim *leading = graft_type_dims(graft_value_type(input));
        if (!kit_broadcast_dims(call, &rank, dims, input_rank - 2, leading))
            return;
    }
    dims[rank] = graft_value_dim(kit_input(call, 0), -2);
    dims[rank + 1] = graft_value_dim(kit_input(call, 2), -1);
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank + 2, dims);
}

static graft_dim count_dot_product_attention(graft_call *call)
{
    graft_dim value_size = kit_input_dim(call, 2, -1);
    return count_attention(graft_dim_div(result_count(call), value_size), kit_input_dim(call, 1, -2),
                           kit_input_dim(call, 0, -1), value_size);
}

static void compute_swish(graft_call *call)
{
    const double *x = kit_read_broadcast(call, 0, GRAFT_FLOAT64);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    if (graft_call_failed(call))
        return;
    double beta = kit_input(call, 1) ? graft_tensor_float(kit_input_tensor(call, 1), 0) : 1;
    int64_t first, count;
    graft_call_range(call, &first, &count);
    for (int64_t i = 0; i < count; i++)
        y[i] = x[i] / (1 + exp(-beta * x[i]));
}

static graft_dim broadcast_item(const graft_value *value, int64_t index)
{
    return graft_value_item(value, graft_dim_is(graft_value_count(value), 1) ? 0 : index);
}

/* Integer division with m_pythondiv. OpenVINO's devices round a negative quotient in different ways, so only the
 * others are given a value. */
static void infer_divide(graft_call *call)
{
    const graft_value *a = kit_input(call, 0), *b = kit_input(call, 1);
    kit_infer_broadcast(call);
    graft_dim count = graft_dim_broadcast(graft_value_count(a), graft_value_count(b));
    if (graft_value_rank(a) > 1 || graft_value_rank(b) > 1 || !graft_dim_is_static(count) ||
        count.size > GRAFT_MAX_ITEMS || graft_call_failed(call))
        return;
    graft_dim items[GRAFT_MAX_ITEMS];
    for (int64_t i = 0; i < count.size; i++) {
        graft_dim x = broadcast_item(a, i), y = broadcast_item(b, i);
        bool is_sure = graft_dim_at_most(graft_dim_of(0), x) && graft_dim_at_most(graft_dim_of(0), y);
        items[i] = is_sure ? graft_dim_div(x, y) : graft_dim_unknown();
    }
    graft_call_set_items(call, 0, items, count.size);
}

static void infer_shape_of(graft_call *call)
{
    int rank = graft_value_rank(kit_input(call, 0));
    graft_dim length = rank < 0 ? graft_dim_unknown() : graft_dim_of(rank);
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, 1, &length);
    if (rank >= 0)
        graft_call_set_items(call, 0, graft_type_dims(graft_value_type(kit_input(call, 0))), rank);
}

/* TopK that gives equal elements in any order. */
static void infer_top_k(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = kit_copy_input_dims(call, 0, dims);
    int axis = rank < 0 ? -1 : kit_normalize_axis(call, graft_node_int(graft_call_node(call), "axis"), rank);
    if (axis < 0)
        return;
    dims[axis] = graft_value_item(kit_input(call, 1), 0);
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
    graft_call_set_shape(call, 1, GRAFT_UNTYPED, rank, dims);
}

OPENVINO_TABLE(math_ops,
               KIT_OP("TopK",
                      "1 (X: T, K: int64) <axis: int, largest: int = 1> -> (values: T, indices: int64) T = " FLOATS
                      "|" INTEGERS,
                      0, infer_top_k),
               KIT_OP("MatMul",
                      "1 (A: T, B: T) <transpose_a: int = 0, transpose_b: int = 0> -> (Y: T) T = " FLOATS "|" INTEGERS,
                      GRAFT_OP_WEIGHTED_SUM, infer_matmul, .count_multiply_adds = count_transposing_matmul),
               KIT_OP("ScaledDotProductAttention",
                      "1 (query: T, key: T, value: T, mask?: any, scale?: T) <causal: int = 0> -> (Y: T) T = " FLOATS,
                      0, infer_attention, .count_multiply_adds = count_dot_product_attention),
               KIT_OP("Swish", "1 (X: T, beta?: T) -> (Y: T) T = " FLOATS,
                      GRAFT_OP_ELEMENTWISE | GRAFT_OP_BY_RANGE | GRAFT_OP_NEVER_FAILS, kit_infer_like_input,
                      .compute = compute_swish),
               KIT_OP("Divide", "1 (A: T, B: T) -> (C: T) T = int32|int64", GRAFT_OP_ELEMENTWISE, infer_divide),
               KIT_OP("ShapeOf", "1 (data: any) -> (shape: int32)", 0, infer_shape_of));
