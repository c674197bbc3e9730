/* Normalisation: over a batch, instance, group, layer, axis or neighbourhood. */
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <glib.h>
#include <math.h>

/* A tensor seen as [outer, sets, inner]. Each set has its own statistics. */
typedef struct grouping {
    int64_t outer, sets, inner;
} grouping;

typedef struct moments {
    double mean, variance;
} moments;

static moments moments_of(const double *x, grouping g, int64_t set, bool is_centred)
{
    moments m = {0, 0};
    double count = (double)g.outer * (double)g.inner;
    for (int64_t o = 0; is_centred && o < g.outer; o++)
        for (int64_t i = 0; i < g.inner; i++)
            m.mean += x[(o * g.sets + set) * g.inner + i];
    m.mean /= count;
    for (int64_t o = 0; o < g.outer; o++)
        for (int64_t i = 0; i < g.inner; i++) {
            double deviation = x[(o * g.sets + set) * g.inner + i] - m.mean;
            m.variance += deviation * deviation;
        }
    m.variance /= count;
    return m;
}

static double inverse_deviation(graft_call *call, double variance)
{
    return 1 / sqrt(variance + graft_node_float(graft_call_node(call), "epsilon"));
}

static void normalize_run(const double *x, double *y, int64_t count, double mean, double factor, double bias)
{
    for (int64_t i = 0; i < count; i++)
        y[i] = (x[i] - mean) * factor + bias;
}

/* The parameters of BatchNormalization cover the axes from 1 up to this one. */
static int parameter_axes_end(graft_call *call, int rank)
{
    return graft_node_int(graft_call_node(call), "spatial") ? MIN(rank, 2) : rank;
}

static void infer_batch_norm(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK] = {[1] = graft_dim_of(1)};
    int rank = kit_copy_input_dims(call, 0, dims);
    kit_expect_rank(call, 0, 1, GRAFT_MAX_RANK);
    for (int input = 1; rank > 0 && input <= 4; input++)
        kit_expect_shape(call, input, MAX(parameter_axes_end(call, rank) - 1, 1), dims + 1);
    kit_infer_like_input(call);
    for (int output = 1; output <= 4; output++)
        kit_set_shape_like(call, output, GRAFT_UNTYPED, kit_input(call, 3));
}

static void compute_batch_norm(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    graft_ints shape = kit_input_shape(call, 0);
    bool is_training = graft_node_int(node, "training_mode") != 0;
    for (int output = 1; !is_training && output <= 4; output++)
        if (graft_node_output(node, output))
            graft_call_fail(call, "the kernel covers the outputs of training only with training_mode");
    if (is_training && element_count(shape) == 0)
        graft_call_fail(call, "the batch is empty");
    const double *x = real_input(call, 0), *scale = real_input(call, 1), *bias = real_input(call, 2);
    const double *mean = real_input(call, 3), *variance = real_input(call, 4);
    double *running_mean = real_output(call, 1), *running_variance = real_output(call, 2);
    double *y = element_count(shape) ? graft_call_output(call, 0, GRAFT_FLOAT64) : NULL;

    int end = parameter_axes_end(call, (int)shape.count);
    grouping g = {shape.items[0], kit_shape_product(shape, 1, end), kit_shape_product(shape, end, shape.count)};
    double momentum = graft_node_float(node, "momentum");
    for (int64_t set = 0; y && set < g.sets; set++) {
        moments m = is_training ? moments_of(x, g, set, true) : (moments){mean[set], variance[set]};
        double factor = scale[set] * inverse_deviation(call, m.variance);
        for (int64_t o = 0, at = set * g.inner; o < g.outer; o++, at += g.sets * g.inner)
            normalize_run(x + at, y + at, g.inner, m.mean, factor, bias[set]);
        if (running_mean)
            running_mean[set] = mean[set] * momentum + m.mean * (1 - momentum);
        if (running_variance)
            running_variance[set] = variance[set] * momentum + m.variance * (1 - momentum);
    }
}

static void infer_channel_norm(graft_call *call, graft_dim parameters)
{
    if (kit_expect_rank(call, 0, 2, GRAFT_MAX_RANK) && kit_expect_shape(call, 1, 1, &parameters) &&
        kit_expect_shape(call, 2, 1, &parameters))
        kit_infer_like_input(call);
}

static void infer_instance_norm(graft_call *call)
{
    infer_channel_norm(call, kit_input_dim(call, 0, 1));
}

/* Before version 21, scale and bias are per group. */
static void infer_group_norm(graft_call *call)
{
    graft_dim channels = kit_input_dim(call, 0, 1), groups = graft_dim_of(kit_positive_attribute(call, "num_groups"));
    kit_expect_divisible(call, "channels", channels, groups);
    infer_channel_norm(call, graft_node_version(graft_call_node(call)) < 21 ? groups : channels);
}

/* ONNX Runtime refuses to normalize over no elements, though the result would be empty. */
static void dispute_empty_sets(graft_call *call, int first_axis)
{
    graft_ints shape = kit_input_shape(call, 0);
    if (kit_shape_product(shape, first_axis, shape.count) == 0)
        graft_call_dispute(call, "runtimes differ on normalizing over no elements");
}

static void normalize_groups(graft_call *call, int64_t groups)
{
    const double *x = real_input(call, 0), *scale = real_input(call, 1), *bias = real_input(call, 2);
    double *y = real_output(call, 0);
    if (!y)
        return;
    graft_ints shape = kit_input_shape(call, 0);
    int64_t parameters = kit_input_shape(call, 1).items[0], run = kit_shape_product(shape, 1, shape.count) / parameters;
    int64_t runs_per_group = parameters / groups;
    grouping g = {1, shape.items[0] * groups, runs_per_group * run};
    for (int64_t set = 0; set < g.sets; set++) {
        moments m = moments_of(x, g, set, true);
        double factor = inverse_deviation(call, m.variance);
        for (int64_t i = set * runs_per_group; i < (set + 1) * runs_per_group; i++)
            normalize_run(x + i * run, y + i * run, run, m.mean, factor * scale[i % parameters], bias[i % parameters]);
    }
}

static void compute_instance_norm(graft_call *call)
{
    normalize_groups(call, kit_input_shape(call, 0).items[1]);
}

static void compute_group_norm(graft_call *call)
{
    dispute_empty_sets(call, 1);
    normalize_groups(call, kit_positive_attribute(call, "num_groups"));
}

static int read_axis(graft_call *call)
{
    return kit_normalize_axis(call, graft_node_int(graft_call_node(call), "axis"), kit_input_rank(call, 0));
}

static void infer_layer_norm(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = kit_copy_input_dims(call, 0, dims);
    if (rank >= 0 && read_axis(call) >= 0 && kit_expect_broadcasts_to(call, 1, rank, dims) &&
        kit_expect_broadcasts_to(call, 2, rank, dims))
        for (int axis = read_axis(call); axis < rank; axis++)
            dims[axis] = graft_dim_of(1);
    int64_t stash = graft_node_int(graft_call_node(call), "stash_type");
    if (stash <= 0 || stash > INT32_MAX || !graft_dtype_is_float((graft_dtype)stash))
        graft_call_fail(call, "stash_type is not a float type");
    if (graft_call_failed(call))
        return;
    kit_infer_like_input(call);
    graft_call_set_shape(call, 1, (graft_dtype)stash, rank, dims);
    graft_call_set_shape(call, 2, (graft_dtype)stash, rank, dims);
}

static void normalize_layers(graft_call *call, bool is_centred)
{
    graft_ints shape = kit_input_shape(call, 0);
    int axis = read_axis(call);
    grouping g = {1, kit_shape_product(shape, 0, axis), kit_shape_product(shape, axis, shape.count)};
    const double *x = real_input(call, 0), *scale = kit_read_broadcast(call, 1, GRAFT_FLOAT64);
    const double *bias = kit_read_broadcast(call, 2, GRAFT_FLOAT64);
    double *means = is_centred ? real_output(call, 1) : NULL, *factors = real_output(call, is_centred ? 2 : 1);
    double *y = real_output(call, 0);
    if (!y && (means || factors))
        graft_call_fail(call, "the layer is empty, and so has no statistics");
    dispute_empty_sets(call, axis);
    for (int64_t set = 0; y && set < g.sets; set++) {
        moments m = moments_of(x, g, set, is_centred);
        double factor = inverse_deviation(call, m.variance);
        for (int64_t i = set * g.inner; i < (set + 1) * g.inner; i++)
            y[i] = (x[i] - m.mean) * factor * scale[i] + (bias ? bias[i] : 0);
        if (means)
            means[set] = m.mean;
        if (factors)
            factors[set] = factor;
    }
}

static void compute_layer_norm(graft_call *call)
{
    normalize_layers(call, true);
}

static void compute_rms_norm(graft_call *call)
{
    normalize_layers(call, false);
}

static void infer_lp_norm(graft_call *call)
{
    if (kit_input_rank(call, 0) < 0 || read_axis(call) >= 0)
        kit_infer_like_input(call);
}

static void compute_lp_norm(graft_call *call)
{
    int64_t p = graft_node_int(graft_call_node(call), "p");
    if (p != 1 && p != 2)
        graft_call_fail(call, "p must be 1 or 2");
    const double *x = real_input(call, 0);
    double *y = real_output(call, 0);
    graft_ints shape = kit_input_shape(call, 0);
    int axis = read_axis(call);
    int64_t length = shape.items[axis], step = kit_shape_product(shape, axis + 1, shape.count);
    for (int64_t line = 0; y && line < kit_shape_product(shape, 0, axis) * step; line++) {
        int64_t first = line / step * length * step + line % step, end = first + length * step;
        double sum = 0;
        for (int64_t i = first; i < end; i += step)
            sum += p == 1 ? fabs(x[i]) : x[i] * x[i];
        double norm = p == 1 ? sum : sqrt(sum);
        for (int64_t i = first; norm != 0 && i < end; i += step)
            y[i] = x[i] / norm;
    }
}

static void compute_mean_variance_norm(graft_call *call)
{
    graft_ints shape = kit_input_shape(call, 0), axes = graft_node_ints(graft_call_node(call), "axes");
    bool is_reduced[GRAFT_MAX_RANK];
    if (!kit_mark_axes(call, axes, (int)shape.count, is_reduced))
        return;
    int64_t extents[GRAFT_MAX_RANK];
    for (int axis = 0; axis < shape.count; axis++)
        extents[axis] = is_reduced[axis] || axes.count == 0 ? 1 : shape.items[axis];
    graft_ints kept = {extents, shape.count};
    const double *x = real_input(call, 0);
    double *mean = scratch_tensor(call, kept), *variance = scratch_tensor(call, kept), *y = real_output(call, 0);
    if (!y)
        return;
    int64_t count = element_count(shape);
    double share = (double)element_count(kept) / (double)count;
    kit_walk w;
    kit_walk_start(&w, shape);
    kit_walk_add_broadcast(&w, kept);
    for (int64_t i = 0; i < count; i++, kit_walk_next(&w))
        mean[w.at[0]] += x[i];
    for (int64_t i = 0; i < count; i++, kit_walk_next(&w)) {
        y[i] = x[i] - mean[w.at[0]] * share;
        variance[w.at[0]] += y[i] * y[i];
    }
    for (int64_t i = 0, groups = element_count(kept); i < groups; i++)
        if (variance[i] == 0)
            graft_call_dispute(call, "runtimes differ where the variance is 0");
    /* The constant is the one in the op's definition. */
    for (int64_t i = 0; i < count; i++, kit_walk_next(&w))
        y[i] /= sqrt(variance[w.at[0]] * share) + 1e-9;
}

static void infer_lrn(graft_call *call)
{
    if (kit_expect_rank(call, 0, 2, GRAFT_MAX_RANK))
        kit_infer_like_input(call);
}

static void compute_lrn(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    int64_t size = kit_positive_attribute(call, "size");
    double alpha = graft_node_float(node, "alpha") / (double)size;
    double beta = graft_node_float(node, "beta"), bias = graft_node_float(node, "bias");
    const double *x = real_input(call, 0);
    double *y = real_output(call, 0);
    graft_ints shape = kit_input_shape(call, 0);
    int64_t channels = shape.items[1], image = kit_shape_product(shape, 2, shape.count);
    if (!y || !graft_call_charge(call, (double)element_count(shape) * (double)MIN(size, channels) * STEP_WORK))
        return;
    for (int64_t plane = 0; plane < kit_shape_product(shape, 0, 2); plane++) {
        int64_t channel = plane % channels;
        int64_t below = MIN((size - 1) / 2, channel), above = MIN(size / 2, channels - 1 - channel);
        for (int64_t i = plane * image; i < (plane + 1) * image; i++) {
            double sum = 0;
            for (int64_t near = i - below * image; near <= i + above * image; near += image)
                sum += x[near] * x[near];
            y[i] = x[i] * pow(bias + alpha * sum, -beta);
        }
    }
}

/* ONNX Runtime's forerunner of RMSNormalization, which it keeps in the default domain. */
#define SIMPLIFIED_LAYER_NORM                                                                                          \
    "1 (X: T, scale: V) <axis: int = -1, epsilon: float = 9.999999747378752e-06, stash_type: int = 1> -> "             \
    "(Y: V, inv_std_var?: U) T = float16|float|double|bfloat16, V = float16|float|double|bfloat16, U = float|double"

/* ONNX Runtime's optimiser writes LayerNormalization into the opsets before 17 too. */
#define EARLY_LAYER_NORM                                                                                               \
    "1 unofficial (X: T, Scale: T, B?: T) <axis: int = -1, epsilon: float = 9.999999747378752e-06, "                   \
    "stash_type: int = 1> -> (Y: T, Mean?: U, InvStdDev?: U) T = float16|float|double|bfloat16, U = float|double\n"

// clang-format off
FAMILY(normalization,
    OP(BatchNormalization,        APPROXIMATES, infer_batch_norm,     compute_batch_norm, .map_axes = map_channels),
    OP(InstanceNormalization,     0,            infer_instance_norm,  compute_instance_norm, .map_axes = map_images),
    OP(GroupNormalization,        0,            infer_group_norm,     compute_group_norm, .map_axes = map_images),
    KIT_OP("LayerNormalization", EARLY_LAYER_NORM SIGNATURE_LayerNormalization, 0,
           infer_layer_norm, compute_layer_norm, .map_axes = map_layer_norm),
    OP(RMSNormalization,          0,            infer_layer_norm,     compute_rms_norm, .map_axes = map_layer_norm),
    KIT_OP("SimplifiedLayerNormalization", SIMPLIFIED_LAYER_NORM, 0, infer_layer_norm, compute_rms_norm,
           .map_axes = map_layer_norm),
    OP(LpNormalization,           0,            infer_lp_norm,        compute_lp_norm, .map_axes = kit_map_axis),
    OP(MeanVarianceNormalization, 0,            kit_infer_like_input, compute_mean_variance_norm,
       .map_axes = kit_map_axes),
    OP(LRN,                       0,            infer_lrn,            compute_lrn, .map_axes = map_lrn));
// clang-format on
