/* Random ops, which have no kernels, and Dropout, which has one for when it drops nothing. */
#include "plugins/ops/onnx/elementwise.h"

#include <string.h>

static void infer_from_shape(graft_call *call)
{
    graft_ints shape = graft_node_ints(graft_call_node(call), "shape");
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = shape.count <= GRAFT_MAX_RANK ? (int)shape.count : GRAFT_UNKNOWN_RANK;
    for (int axis = 0; axis < rank; axis++) {
        if (shape.items[axis] < 0)
            graft_call_fail(call, "an extent is negative");
        dims[axis] = graft_dim_of(shape.items[axis]);
    }
    graft_call_set_shape(call, 0, dtype_attribute(call, "dtype"), rank, dims);
}

static void infer_like(graft_call *call)
{
    const graft_value *x = kit_input(call, 0);
    bool retyped = graft_node_has(graft_call_node(call), "dtype");
    kit_set_shape_like(call, 0, retyped ? dtype_attribute(call, "dtype") : graft_value_dtype(x), x);
}

static void infer_multinomial(graft_call *call)
{
    int64_t samples = graft_node_int(graft_call_node(call), "sample_size");
    if (samples < 0)
        graft_call_fail(call, "sample_size is negative");
    graft_dim dims[] = {graft_value_dim(kit_input(call, 0), 0), graft_dim_of(samples)};
    graft_call_set_shape(call, 0, dtype_attribute(call, "dtype"), 2, dims);
}

static bool may_drop(const graft_node *node)
{
    bool at_rest = graft_node_knows(node, "training_mode") && !graft_node_int(node, "training_mode");
    return !at_rest && !(graft_node_knows(node, "ratio") && graft_node_float(node, "ratio") == 0);
}

static void infer_dropout(graft_call *call)
{
    if (may_drop(graft_call_node(call)))
        graft_call_mark_random(call);
    kit_infer_like_input(call);
    kit_set_shape_like(call, 1, GRAFT_UNTYPED, kit_input(call, 0));
}

static void compute_dropout(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    if (may_drop(node))
        graft_call_fail(call, "it is random in training mode");
    graft_call_set_tensor(call, 0, kit_input_tensor(call, 0));
    uint8_t *mask = graft_call_output(call, 1, GRAFT_BOOL);
    if (mask)
        memset(mask, 1, graft_tensor_count(kit_input_tensor(call, 0)));
}

// clang-format off
FAMILY(random,
    OP(Bernoulli,         GRAFT_OP_RANDOM, infer_like),
    OP(Dropout,           KEEPS_TIES,      infer_dropout, compute_dropout, .map_axes = map_dropout),
    OP(Multinomial,       GRAFT_OP_RANDOM, infer_multinomial),
    OP(RandomNormal,      GRAFT_OP_RANDOM, infer_from_shape),
    OP(RandomNormalLike,  GRAFT_OP_RANDOM, infer_like),
    OP(RandomUniform,     GRAFT_OP_RANDOM, infer_from_shape),
    OP(RandomUniformLike, GRAFT_OP_RANDOM, infer_like));
