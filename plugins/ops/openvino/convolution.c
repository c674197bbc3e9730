/* The grouped convolutions, whose weights have the groups on an axis of their own, and BinaryConvolution. */
#include "openvino.h"
#include "plugins/ops/common/convolve.h"

#include <glib.h>

struct variant {
    int group_axes; /* 1 if the weights start with one */
    bool is_transposed;
};

static const struct variant grouped = {1, false}, grouped_transposed = {1, true}, binary = {0, false};

static int64_t list_item(graft_call *call, const char *name, int axis, int rank, int64_t fallback)
{
    graft_ints list = graft_node_ints(graft_call_node(call), name);
    if (list.count != 0 && list.count != rank)
        graft_call_fail(call, "%s does not have one item for each of the %d spatial axes", name, rank);
    return list.count == rank ? list.items[axis] : fallback;
}

/* False if the call has failed, or the size of the kernel is not known. */
static bool read_window(graft_call *call, window *w)
{
    const struct variant *variant = graft_call_data(call);
    const graft_value *weights = kit_input(call, 1);
    int rank = graft_value_rank(kit_input(call, 0));
    if (rank < 0 || graft_value_rank(weights) < 0)
        return false;
    if (rank < 3 || graft_value_rank(weights) != rank + variant->group_axes) {
        graft_call_fail(call, "data of rank %d does not go with weights of rank %d", rank, graft_value_rank(weights));
        return false;
    }
    const char *mode = graft_node_string(graft_call_node(call), "auto_pad");
    bool is_explicit = g_ascii_strcasecmp(mode, "explicit") == 0 || g_ascii_strcasecmp(mode, "notset") == 0;
    *w = (window){.rank = rank - 2};
    if (g_ascii_strcasecmp(mode, "same_upper") == 0)
        w->padding = PAD_SAME_UPPER;
    else if (g_ascii_strcasecmp(mode, "same_lower") == 0)
        w->padding = PAD_SAME_LOWER;
    else if (!is_explicit && g_ascii_strcasecmp(mode, "valid") != 0)
        graft_call_fail(call, "auto_pad is '%s'", mode);
    /* With no output shape to reach, OpenVINO pads a transposed convolution only explicitly. */
    if (variant->is_transposed)
        w->padding = PAD_AS_GIVEN;

    for (int i = 0; i < w->rank; i++) {
        graft_dim kernel = graft_value_dim(weights, i - w->rank);
        if (!graft_dim_is_static(kernel))
            return false;
        w->axes[i] = (window_axis){.kernel = kernel.size,
                                   .stride = list_item(call, "strides", i, w->rank, 1),
                                   .dilation = list_item(call, "dilations", i, w->rank, 1),
                                   .before = is_explicit ? list_item(call, "pads_begin", i, w->rank, 0) : 0,
                                   .after = is_explicit ? list_item(call, "pads_end", i, w->rank, 0) : 0};
    }
    return window_check(call, w);
}

static graft_dim channel_count(const graft_call *call, bool of_result)
{
    const struct variant *variant = graft_call_data(call);
    const graft_value *weights = kit_input(call, 1);
    graft_dim in_group = graft_value_dim(weights, variant->group_axes + (of_result == variant->is_transposed));
    return variant->group_axes ? graft_dim_mul(graft_value_dim(weights, 0), in_group) : in_group;
}

static graft_dim transposed_extent(graft_call *call, const window *w, int axis, graft_dim positions)
{
    graft_dim added = graft_dim_of(list_item(call, "output_padding", axis, w->rank, 0));
    graft_dim whole = graft_dim_add(window_reach(&w->axes[axis], positions), added);
    return graft_dim_sub(whole, graft_dim_of(w->axes[axis].before + w->axes[axis].after));
}

static void infer_convolution(graft_call *call)
{
    const struct variant *variant = graft_call_data(call);
    const graft_value *x = kit_input(call, 0);
    window w;
    if (!read_window(call, &w)) {
        graft_call_set_shape(call, 0, GRAFT_UNTYPED, graft_value_rank(x), NULL);
        return;
    }
    if (graft_dim_differ(graft_value_dim(x, 1), channel_count(call, false)))
        graft_call_fail(call, "the data and the weights differ in their input channels");
    graft_dim dims[GRAFT_MAX_RANK] = {graft_value_dim(x, 0), channel_count(call, true)};
    for (int i = 0; i < w.rank; i++) {
        graft_dim extent = graft_value_dim(x, 2 + i);
        dims[2 + i] = variant->is_transposed ? transposed_extent(call, &w, i, extent) : window_positions(&w, i, extent);
        if (graft_dim_is_static(dims[2 + i]) && dims[2 + i].size < 0)
            graft_call_fail(call, "the window does not fit along axis %d", 2 + i);
    }
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, w.rank + 2, dims);
}

/* Gives the result, zeroed; NULL if there is nothing to compute. */
static double *start_convolution(graft_call *call, convolution *c)
{
    const struct variant *variant = graft_call_data(call);
    graft_ints from = kit_input_shape(call, 0), to = graft_call_shape(call, 0);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    if (!y || !read_window(call, &c->window) || kit_shape_product(to, 0, to.count) == 0)
        return NULL;
    c->batch = from.items[0];
    c->groups = variant->group_axes ? kit_input_shape(call, 1).items[0] : 1;
    c->inputs = from.items[1] / c->groups;
    c->outputs = to.items[1] / c->groups;
    for (int i = 0; i < c->window.rank; i++) {
        window_axis *axis = &c->window.axes[i];
        axis->image = (variant->is_transposed ? to : from).items[2 + i];
        axis->positions = (variant->is_transposed ? from : to).items[2 + i];
        if (c->window.padding != PAD_AS_GIVEN)
            window_split_padding(&c->window, i, window_reach(axis, graft_dim_of(axis->positions)).size - axis->image);
    }
    return memset(y, 0, (size_t)kit_shape_product(to, 0, to.count) * sizeof *y);
}

static void compute_grouped(graft_call *call)
{
    const struct variant *variant = graft_call_data(call);
    factors x = input_factors(call, 0), w = input_factors(call, 1);
    convolution c;
    double *y = start_convolution(call, &c);
    if (y)
        (variant->is_transposed ? add_transposed_convolution : add_convolution)(call, &c, x, w, y);
}

/* Bit 0 stands for -1. Padding with p is padding x - p with zeros, and adding p times the sum of the weights. */
static void compute_binary(graft_call *call)
{
    int64_t x_count = graft_tensor_count(kit_input_tensor(call, 0)),
            w_count = graft_tensor_count(kit_input_tensor(call, 1));
    if (w_count % 8 != 0)
        graft_call_fail(call, "its weights do not fill whole bytes");
    const double *x_bits = graft_call_input(call, 0, GRAFT_FLOAT64), *w_bits = graft_call_input(call, 1, GRAFT_FLOAT64);
    double *x = graft_call_scratch(call, x_count, sizeof *x), *w = graft_call_scratch(call, w_count, sizeof *w);
    convolution c;
    double *y = start_convolution(call, &c);
    if (!y)
        return;
    double pad = graft_node_float(graft_call_node(call), "pad_value");
    for (int64_t i = 0; i < x_count; i++)
        x[i] = (x_bits[i] > 0 ? 1 : -1) - pad;
    /* Unlike any other uint1 tensor, these weights start in the lowest bit of each byte. */
    for (int64_t i = 0; i < w_count; i++)
        w[i] = 2 * w_bits[i ^ 7] - 1;
    add_convolution(call, &c, double_factors(x), double_factors(w), y);

    int64_t positions = window_position_count(&c.window), taps = w_count / c.outputs;
    for (int64_t plane = 0; plane < c.batch * c.outputs; plane++) {
        double sum = 0;
        for (int64_t tap = 0; tap < taps; tap++)
            sum += w[plane % c.outputs * taps + tap];
        for (int64_t i = 0; i < positions; i++)
            y[plane * positions + i] += pad * sum;
    }
}

#define WINDOW "strides?: ints, dilations?: ints, pads_begin?: ints, pads_end?: ints, auto_pad: string = \"explicit\""

static graft_dim count_convolution(graft_call *call)
{
    const struct variant *variant = graft_call_data(call);
    graft_dim filters = variant->is_transposed ? graft_value_count(kit_input(call, 0)) : result_count(call);
    return graft_dim_mul(filters, extents_from(kit_input(call, 1), 1 + variant->group_axes));
}

OPENVINO_TABLE(convolution_ops,
               KIT_OP("GroupConvolution", "1 (X: T, W: T) <" WINDOW "> -> (Y: T) T = " FLOATS, GRAFT_OP_WEIGHTED_SUM,
                      infer_convolution, .compute = compute_grouped, .data = &grouped, .known_as = "GroupConvolution",
                      .is_default = is_window_default, .count_multiply_adds = count_convolution),
               KIT_OP("GroupConvolutionBackpropData",
                      "1 (X: T, W: T) <" WINDOW ", output_padding?: ints> -> (Y: T) T = " FLOATS, GRAFT_OP_WEIGHTED_SUM,
                      infer_convolution, .compute = compute_grouped, .data = &grouped_transposed,
                      .known_as = "GroupConvolutionBackpropData", .is_default = is_window_default,
                      .count_multiply_adds = count_convolution),
               KIT_OP("BinaryConvolution", "1 (X: T, W: uint1) <" WINDOW ", pad_value: float> -> (Y: T) T = " FLOATS, 0,
                      infer_convolution, .compute = compute_binary, .data = &binary, .known_as = "BinaryConvolution",
                      .is_default = is_window_default, .count_multiply_adds = count_convolution));
