/* Convolution: plain, quantized, transposed, deformable and causal; and Col2Im, which is the scatter of a transpose. */
#include "plugins/ops/common/convolve.h"
#include "plugins/ops/common/product.h"
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"
#include "plugins/ops/onnx/window-attributes.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* Where an op has its weights and bias. */
typedef struct conv_inputs {
    int weights, bias;
} conv_inputs;

enum { NO_INPUT = -1 };
static const conv_inputs plain = {1, 2}, integer = {1, NO_INPUT}, qlinear = {3, 8}, deformable = {1, 3};

/* Reads the window around the weights. An axis whose kernel extent is unknown gets 1, and false in `is_known`. */
static bool read_filter_window(graft_call *call, window *w, bool *is_known)
{
    const conv_inputs *at = graft_call_data(call);
    int rank = MAX(kit_input_rank(call, 0), kit_input_rank(call, at->weights));
    if (rank < 0 || !kit_expect_rank(call, 0, MAX(rank, 3), MAX(rank, 3)) ||
        !kit_expect_rank(call, at->weights, MAX(rank, 3), MAX(rank, 3)))
        return false;
    graft_ints stated = read_axis_list(call, "kernel_shape", rank - 2);
    int64_t kernel[GRAFT_MAX_RANK];
    for (int i = 0; i < rank - 2; i++) {
        graft_dim extent = kit_input_dim(call, at->weights, i + 2);
        if (stated.count)
            extent = kit_expect_equal(call, "kernel extents", extent, graft_dim_of(stated.items[i]));
        is_known[i] = graft_dim_is_static(extent);
        kernel[i] = is_known[i] ? extent.size : 1;
    }
    return read_window(call, (graft_ints){kernel, rank - 2}, w);
}

/* How far the kernel reaches past the 1 that stands in for a symbolic extent. */
static graft_dim symbolic_span(graft_call *call, const window *w, int axis, bool is_known)
{
    const conv_inputs *at = graft_call_data(call);
    if (is_known)
        return graft_dim_of(0);
    return graft_dim_mul(graft_dim_sub(kit_input_dim(call, at->weights, axis + 2), graft_dim_of(1)),
                         graft_dim_of(w->axes[axis].dilation));
}

/* Gives the rank, or -1. */
static int conv_dims(graft_call *call, graft_dim *dims)
{
    const conv_inputs *at = graft_call_data(call);
    window w;
    bool is_known[GRAFT_MAX_RANK];
    if (!read_filter_window(call, &w, is_known))
        return GRAFT_UNKNOWN_RANK;
    graft_dim groups = graft_dim_of(kit_positive_attribute(call, "group"));
    kit_expect_equal(call, "channels per group",
                     kit_expect_divisible(call, "channels", kit_input_dim(call, 0, 1), groups),
                     kit_input_dim(call, at->weights, 1));
    dims[0] = kit_input_dim(call, 0, 0);
    dims[1] = kit_input_dim(call, at->weights, 0);
    kit_expect_divisible(call, "filters", dims[1], groups);
    kit_expect_shape(call, at->bias, 1, &dims[1]);
    for (int i = 0; i < w.rank; i++) {
        graft_dim image = kit_input_dim(call, 0, i + 2);
        if (w.padding == PAD_AS_GIVEN)
            image = graft_dim_sub(image, symbolic_span(call, &w, i, is_known[i]));
        dims[i + 2] = window_positions(&w, i, image);
    }
    return w.rank + 2;
}

static void infer_conv(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = conv_dims(call, dims);
    set_window_shape(call, 0, rank, dims);
}

/* All but the extents of the window. */
static bool read_convolution(graft_call *call, convolution *c)
{
    bool is_known[GRAFT_MAX_RANK];
    graft_ints x = kit_input_shape(call, 0), y = graft_call_shape(call, 0);
    if (graft_call_failed(call) || element_count(y) == 0 || !read_filter_window(call, &c->window, is_known))
        return false;
    c->batch = x.items[0];
    c->groups = kit_positive_attribute(call, "group");
    c->inputs = x.items[1] / c->groups;
    c->outputs = y.items[1] / c->groups;
    return true;
}

/* Output 0, with the bias in each element. */
static double *biased_output(graft_call *call)
{
    const conv_inputs *at = graft_call_data(call);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    return spread_input_to(call, at->bias, graft_call_shape(call, 0), 1, y);
}

static void convolve(graft_call *call, factors x, factors w, double *y)
{
    convolution c;
    if (read_convolution(call, &c) &&
        place_window(call, &c.window, kit_input_shape(call, 0), graft_call_shape(call, 0)))
        add_convolution(call, &c, x, w, y);
}

static void compute_conv(graft_call *call)
{
    factors x = input_factors(call, 0), w = input_factors(call, 1);
    convolve(call, x, w, biased_output(call));
}

static const double *centred_convolution(graft_call *call, int weight_zero_point)
{
    const conv_inputs *at = graft_call_data(call);
    if (element_count(kit_input_shape(call, 2)) != 1)
        graft_call_fail(call, "the input has more than one zero point");
    const double *x = centred_input(call, 0, 2, 1), *w = centred_input(call, at->weights, weight_zero_point, 0);
    double *y = spread_input(call, at->bias, graft_call_shape(call, 0), 1);
    convolve(call, double_factors(x), double_factors(w), y);
    return y;
}

static void compute_conv_integer(graft_call *call)
{
    store_integer_sums(call, centred_convolution(call, 3));
}

static void compute_qlinear_conv(graft_call *call)
{
    if (element_count(kit_input_shape(call, 1)) != 1 || kit_input_rank(call, 4) > 1)
        graft_call_fail(call, "the input must have one scale, and the weights one or a vector");
    const double *sums = centred_convolution(call, 5);
    if (!graft_call_failed(call))
        store_requantized(call, sums, graft_call_shape(call, 0), 1, 1);
}

/* The extent of a transposed convolution's result before padding is taken off. */
static graft_dim full_extent(graft_call *call, const window *w, int axis)
{
    graft_ints extra = read_axis_list(call, "output_padding", w->rank);
    if (extra.count && extra.items[axis] < 0)
        graft_call_fail(call, "output_padding is negative");
    return graft_dim_add(window_reach(&w->axes[axis], kit_input_dim(call, 0, axis + 2)),
                         graft_dim_of(extra.count ? extra.items[axis] : 0));
}

/* Some exporters put the batch and channel extents first. */
static graft_ints stated_output_shape(graft_call *call, int rank)
{
    graft_ints stated = graft_node_ints(graft_call_node(call), "output_shape");
    return stated.count == rank + 2 ? (graft_ints){stated.items + 2, rank} : read_axis_list(call, "output_shape", rank);
}

static void infer_conv_transpose(graft_call *call)
{
    window w;
    bool is_known[GRAFT_MAX_RANK];
    if (!read_filter_window(call, &w, is_known))
        return;
    graft_dim groups = graft_dim_of(kit_positive_attribute(call, "group"));
    kit_expect_divisible(call, "channels",
                         kit_expect_equal(call, "channel counts", kit_input_dim(call, 0, 1), kit_input_dim(call, 1, 0)),
                         groups);
    graft_dim dims[GRAFT_MAX_RANK] = {kit_input_dim(call, 0, 0), graft_dim_mul(kit_input_dim(call, 1, 1), groups)};
    kit_expect_shape(call, 2, 1, &dims[1]);
    graft_ints stated = stated_output_shape(call, w.rank);
    for (int i = 0; i < w.rank; i++) {
        graft_dim full = graft_dim_add(full_extent(call, &w, i), symbolic_span(call, &w, i, is_known[i]));
        graft_dim same = graft_dim_mul(kit_input_dim(call, 0, i + 2), graft_dim_of(w.axes[i].stride));
        if (stated.count)
            dims[i + 2] = graft_dim_of(stated.items[i]);
        else if (w.padding == PAD_AS_GIVEN)
            dims[i + 2] = graft_dim_sub(full, graft_dim_of(w.axes[i].before + w.axes[i].after));
        else /* ONNX Runtime never goes past the full extent, but the specification does. */
            dims[i + 2] = graft_dim_at_most(same, full) ? same : graft_dim_unknown();
    }
    set_window_shape(call, 0, w.rank + 2, dims);
}

static void compute_conv_transpose(graft_call *call)
{
    factors x = input_factors(call, 0), weights = input_factors(call, 1);
    double *y = biased_output(call);
    convolution c;
    if (read_convolution(call, &c)) {
        window *w = &c.window;
        size_window(w, graft_call_shape(call, 0), kit_input_shape(call, 0));
        for (int i = 0; i < w->rank; i++) {
            graft_dim full = full_extent(call, w, i);
            if (!graft_dim_is_static(full))
                graft_call_fail(call, "the strides reach too far");
            else if (w->padding != PAD_AS_GIVEN || stated_output_shape(call, w->rank).count)
                window_split_padding(w, i, full.size - w->axes[i].image);
        }
        add_transposed_convolution(call, &c, x, weights, y);
    }
}

static void infer_deform_conv(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = conv_dims(call, dims);
    if (rank < 0)
        return;
    set_window_shape(call, 0, rank, dims);
    graft_dim taps = graft_dim_of(kit_positive_attribute(call, "offset_group"));
    kit_expect_divisible(call, "channels", kit_input_dim(call, 0, 1), taps);
    for (int axis = 2; axis < rank; axis++)
        taps = graft_dim_mul(taps, kit_input_dim(call, 1, axis));
    dims[1] = taps;
    kit_expect_shape(call, 4, rank, dims);
    dims[1] = graft_dim_mul(taps, graft_dim_of(rank - 2));
    kit_expect_shape(call, 2, rank, dims);
}

/* Linear interpolation along the axes from `axis` on, with zeros outside the image. */
static double sample_image(const window *w, int axis, const double *image, int64_t offset, const double *point)
{
    if (axis == w->rank)
        return image[offset];
    int64_t extent = w->axes[axis].image;
    if (!(point[axis] > -1 && point[axis] < (double)extent))
        return isnan(point[axis]) ? NAN : 0;
    int64_t low = (int64_t)floor(point[axis]);
    double sum = 0;
    for (int64_t at = MAX(low, 0); at <= MIN(low + 1, extent - 1); at++)
        sum += (1 - fabs(point[axis] - (double)at)) * sample_image(w, axis + 1, image, offset * extent + at, point);
    return sum;
}

/* Unfolds one channel into [taps, positions]. `shifts` is [taps, rank, positions] and `mask` [taps, positions]. */
static void unfold_deformed(const window *w, const double *image, const double *shifts, const double *mask, double *out)
{
    int64_t taps = window_tap_count(w), positions = window_position_count(w);
    for (int64_t i = 0; i < taps * positions; i++) {
        int64_t tap = i / positions, position = i % positions;
        const double *shift = shifts + tap * w->rank * positions + position;
        double point[GRAFT_MAX_RANK];
        for (int a = w->rank - 1; a >= 0; a--) {
            const window_axis *axis = &w->axes[a];
            int64_t at = position % axis->positions * axis->stride + tap % axis->kernel * axis->dilation - axis->before;
            point[a] = (double)at + shift[a * positions];
            position /= axis->positions;
            tap /= axis->kernel;
        }
        out[i] = sample_image(w, 0, image, 0, point) * (mask ? mask[i] : 1);
    }
}

static void add_deformed(graft_call *call, const convolution *c, double *y)
{
    const window *w = &c->window;
    int64_t taps = window_tap_count(w), positions = window_position_count(w), image = window_image_count(w);
    const double *x = real_input(call, 0), *weights = real_input(call, 1);
    const double *shifts = real_input(call, 2), *mask = real_input(call, 4);
    double *columns = scratch_tensor(call, KIT_INTS(c->inputs, taps, positions));
    if (!columns || c->inputs == 0 || image == 0)
        return;
    double samples = (double)element_count(KIT_INTS(c->batch, c->groups, c->inputs, taps, positions));
    if (!graft_call_charge(call, ldexp(samples, w->rank) * CALL_WORK)) /* each has two neighbours along each axis */
        return;
    int64_t sharing = c->groups * c->inputs / kit_positive_attribute(call, "offset_group"), depth = c->inputs * taps;
    for (int64_t part = 0; part < c->batch * c->groups; part++) {
        for (int64_t i = 0; i < c->inputs; i++) {
            int64_t channel = part * c->inputs + i, field = channel / sharing * taps * positions;
            unfold_deformed(w, x + channel * image, shifts + field * w->rank, mask ? mask + field : NULL,
                            columns + i * taps * positions);
        }
        matrix filters = {double_factors(weights + part % c->groups * c->outputs * depth), depth, 1};
        add_product(call, (product_size){c->outputs, positions, depth}, filters,
                    (matrix){double_factors(columns), positions, 1}, y + part * c->outputs * positions, positions);
    }
}

static void compute_deform_conv(graft_call *call)
{
    double *y = biased_output(call);
    convolution c;
    if (read_convolution(call, &c) &&
        place_window(call, &c.window, kit_input_shape(call, 0), graft_call_shape(call, 0)))
        add_deformed(call, &c, y);
}

static void infer_col2im(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    kit_expect_rank(call, 0, 3, 3);
    kit_expect_rank(call, 1, 1, 1);
    kit_expect_rank(call, 2, 1, 1);
    graft_dim rank = kit_expect_equal(call, "spatial ranks", kit_input_dim(call, 1, 0), kit_input_dim(call, 2, 0));
    if (graft_call_failed(call) || !graft_dim_is_static(rank) || rank.size > GRAFT_MAX_RANK - 2)
        return;
    graft_dim dims[GRAFT_MAX_RANK] = {kit_input_dim(call, 0, 0)}, taps = graft_dim_of(1), positions = graft_dim_of(1);
    for (int i = 0; i < rank.size; i++) {
        dims[i + 2] = graft_value_item(kit_input(call, 1), i);
        taps = graft_dim_mul(taps, graft_value_item(kit_input(call, 2), i));
    }
    dims[1] = kit_expect_divisible(call, "rows", kit_input_dim(call, 0, 1), taps);
    set_window_shape(call, 0, (int)rank.size + 2, dims);

    window w;
    if (!graft_node_knows(node, "block_shape") || !read_window(call, graft_node_ints(node, "block_shape"), &w))
        return;
    for (int i = 0; i < w.rank; i++)
        positions = graft_dim_mul(positions, graft_dim_max(window_positions(&w, i, dims[i + 2]), graft_dim_of(0)));
    kit_expect_equal(call, "block counts", positions, kit_input_dim(call, 0, 2));
}

static void compute_col2im(graft_call *call)
{
    if (!graft_dtype_is_float(graft_value_dtype(kit_input(call, 0))))
        graft_call_fail(call, "the kernel covers only floats");
    const double *x = real_input(call, 0);
    double *y = real_output(call, 0);
    window w;
    if (!y || !read_window(call, graft_node_ints(graft_call_node(call), "block_shape"), &w))
        return;
    graft_ints shape = graft_call_shape(call, 0);
    for (int i = 0; i < w.rank; i++) {
        w.axes[i].image = shape.items[i + 2];
        w.axes[i].positions = MAX(window_positions(&w, i, graft_dim_of(w.axes[i].image)).size, 0);
    }
    int64_t positions = window_position_count(&w), length = element_count(KIT_INTS(window_tap_count(&w), positions));
    if (element_count(KIT_INTS(kit_shape_product(shape, 0, 2), length)) != element_count(kit_input_shape(call, 0)))
        graft_call_fail(call, "the input does not hold one column for each block");
    int64_t *offsets = scratch_tensor(call, KIT_INTS(length)), image = window_image_count(&w);
    if (!offsets)
        return;
    window_offsets(&w, 0, positions, offsets);
    for (int64_t plane = 0; plane < kit_shape_product(shape, 0, 2); plane++)
        for (int64_t i = 0; i < length; i++)
            if (offsets[i] >= 0)
                y[plane * image + offsets[i]] += x[plane * length + i];
}

static void infer_causal_conv(graft_call *call)
{
    graft_dim batch = kit_input_dim(call, 0, 0), taps = kit_input_dim(call, 1, 2), one = graft_dim_of(1);
    graft_dim channels = kit_expect_equal(call, "channel counts", kit_input_dim(call, 0, 1), kit_input_dim(call, 1, 0));
    graft_dim state[] = {batch, channels, graft_dim_sub(taps, one)};
    kit_expect_rank(call, 0, 3, 3);
    kit_expect_shape(call, 1, KIT_DIMS(channels, one, taps));
    kit_expect_shape(call, 2, 1, &channels);
    kit_expect_shape(call, 3, 3, state);
    set_window_shape(call, 0, KIT_DIMS(batch, channels, kit_input_dim(call, 0, 2)));
    set_window_shape(call, 1, 3, state);
}

static void compute_causal_conv(graft_call *call)
{
    graft_ints shape = kit_input_shape(call, 0);
    int64_t channels = shape.items[1], length = shape.items[2], kept = kit_input_shape(call, 1).items[2] - 1;
    bool has_silu = kit_chosen_attribute(call, "activation", "none|silu|swish") != 0;
    const double *x = real_input(call, 0), *w = real_input(call, 1), *past = real_input(call, 3);
    double *y = spread_input(call, 2, shape, 1), *state = real_output(call, 1);
    int64_t lines = state || length > 0 ? kit_shape_product(shape, 0, 2) : 0;
    double *line = scratch_tensor(call, KIT_INTS(lines > 0 ? kept + length : 0));
    for (int64_t i = 0; i < lines && !graft_call_failed(call); i++) {
        if (past)
            memcpy(line, past + i * kept, kept * sizeof(double));
        memcpy(line + kept, x + i * length, length * sizeof(double));
        double *out = y + i * length;
        matrix filter = {double_factors(w + i % channels * (kept + 1)), 0, 1};
        add_product(call, (product_size){1, length, kept + 1}, filter, (matrix){double_factors(line), 1, 1}, out,
                    length);
        for (int64_t t = 0; has_silu && t < length; t++)
            out[t] /= 1 + exp(-out[t]);
        if (state)
            memcpy(state + i * kept, line + length, kept * sizeof(double));
    }
    store_output(call, 0, y);
}

/* Each element of the result takes one filter. */
static graft_dim count_conv(graft_call *call)
{
    const conv_inputs *at = graft_call_data(call);
    return graft_dim_mul(result_count(call), extents_from(kit_input(call, at->weights), 1));
}

/* Each element of the input is spread by one filter. */
static graft_dim count_conv_transpose(graft_call *call)
{
    return graft_dim_mul(graft_value_count(kit_input(call, 0)), extents_from(kit_input(call, 1), 1));
}

/* What ONNX Runtime's optimiser makes of a Conv with a sum and an activation. */
#define FUSED_CONV                                                                                                     \
    "1 (X: T, W: T, B?: T, Z?: T) <activation?: string, activation_params?: floats, "                                  \
    "auto_pad: string = \"NOTSET\", dilations?: ints, group: int = 1, kernel_shape?: ints, pads?: ints, strides?: "    \
    "ints> "                                                                                                           \
    "-> (Y: T) T = float16|float|double"

// clang-format off
FAMILY(convolution,
    OP(Conv,                GRAFT_OP_WEIGHTED_SUM, infer_conv,           compute_conv,           &plain,
       .is_default = is_convolution_default, .count_multiply_adds = count_conv),
    OP(ConvInteger,         0,                     infer_conv,           compute_conv_integer,   &integer,
       .is_default = is_convolution_default, .count_multiply_adds = count_conv),
    OP(QLinearConv,         0,                     infer_conv,           compute_qlinear_conv,   &qlinear,
       .is_default = is_convolution_default, .count_multiply_adds = count_conv),
    OP(ConvTranspose,       GRAFT_OP_WEIGHTED_SUM, infer_conv_transpose, compute_conv_transpose, &plain,
       .is_default = is_convolution_default, .count_multiply_adds = count_conv_transpose),
    OP(DeformConv,          0,                     infer_deform_conv,    compute_deform_conv,    &deformable,
       .is_default = is_convolution_default, .count_multiply_adds = count_conv),
    OP(Col2Im,              KEEPS_TIES,            infer_col2im,         compute_col2im,
       .is_default = is_window_default),
    OP(CausalConvWithState, 0,                     infer_causal_conv,    compute_causal_conv,    &plain,
       .count_multiply_adds = count_conv));

DOMAIN_FAMILY(microsoft_convolution, "com.microsoft", 1,
    KIT_OP("FusedConv", FUSED_CONV, 0, infer_conv, .data = &plain, .is_default = is_convolution_default,
           .count_multiply_adds = count_conv));
