/* Windows and Fourier transforms. */
#include "plugins/ops/onnx/elementwise.h"

#include <math.h>

static graft_dim size_input(graft_call *call, int input)
{
    graft_dim size = graft_value_item(kit_input(call, input), 0);
    if (graft_dim_at_most(size, graft_dim_of(-1)))
        graft_call_fail(call, "input %d is a negative size", input);
    return size;
}

/* The bins that are not mirror images of others. */
static graft_dim one_side(graft_dim length)
{
    return graft_dim_add(graft_dim_div(length, graft_dim_of(2)), graft_dim_of(1));
}

static void infer_window(graft_call *call)
{
    graft_call_set_shape(call, 0, dtype_attribute(call, "output_datatype"), 1, (graft_dim[]){size_input(call, 0)});
}

/* The weights of 1, -cos(t) and cos(2t). */
typedef double cosine_sum[3];

static void compute_window(graft_call *call)
{
    const double *weight = graft_call_data(call);
    int64_t size = kit_range_count(call), period = size - !graft_node_int(graft_call_node(call), "periodic");
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    for (int64_t i = 0; y && i < size; i++) {
        double angle = 2 * M_PI * (double)i / (double)period;
        y[i] = weight[0] - weight[1] * cos(angle) + weight[2] * cos(2 * angle);
    }
}

static void infer_mel(graft_call *call)
{
    graft_dim dims[] = {one_side(size_input(call, 1)), size_input(call, 0)};
    graft_call_set_shape(call, 0, dtype_attribute(call, "output_datatype"), 2, dims);
}

static void infer_dft(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const graft_value *x = kit_input(call, 0);
    int rank = graft_value_rank(x);
    if (rank < 1)
        return;
    bool onesided = graft_node_int(node, "onesided"), to_real = onesided && graft_node_int(node, "inverse");
    bool resizes = onesided || kit_input(call, 1), placed = graft_node_knows(node, "axis");
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = resizes && !placed ? graft_dim_unknown() : graft_value_dim(x, axis);

    int axis = placed ? kit_normalize_axis(call, graft_node_int(node, "axis"), rank) : -1;
    if (axis >= 0) {
        graft_dim both_sides = graft_dim_mul(graft_dim_sub(dims[axis], graft_dim_of(1)), graft_dim_of(2));
        graft_dim length = to_real ? both_sides : dims[axis];
        if (kit_input(call, 1))
            length = size_input(call, 1);
        dims[axis] = onesided && !to_real ? one_side(length) : length;
    }
    dims[rank - 1] = graft_dim_of(to_real ? 1 : 2);
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

static void infer_stft(graft_call *call)
{
    enum { SIGNAL, STEP, WINDOW, LENGTH };
    const graft_value *x = kit_input(call, SIGNAL);
    graft_dim length = size_input(call, LENGTH);
    if (graft_dim_is_unknown(length))
        length = graft_value_dim(kit_input(call, WINDOW), 0);
    graft_dim steps = graft_dim_div(graft_dim_sub(graft_value_dim(x, 1), length), size_input(call, STEP));
    graft_dim dims[] = {graft_value_dim(x, 0), graft_dim_add(steps, graft_dim_of(1)),
                        graft_node_int(graft_call_node(call), "onesided") ? one_side(length) : length, graft_dim_of(2)};
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, 4, dims);
}

// clang-format off
FAMILY(signal,
    OP(BlackmanWindow,  0, infer_window, compute_window, (const cosine_sum){0.42, 0.5, 0.08}),
    OP(DFT,             0, infer_dft, .map_axes = map_dft),
    OP(HammingWindow,   0, infer_window, compute_window, (const cosine_sum){25.0 / 46, 21.0 / 46, 0}),
    OP(HannWindow,      0, infer_window, compute_window, (const cosine_sum){0.5, 0.5, 0}),
    OP(MelWeightMatrix, 0, infer_mel),
    OP(STFT,            0, infer_stft));
