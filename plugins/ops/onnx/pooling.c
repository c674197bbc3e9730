/* Pooling over a sliding window or a whole image, and MaxUnpool. */
#include "plugins/ops/onnx/pooling.h"

#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"
#include "plugins/ops/onnx/window-attributes.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>

typedef enum pool_kind { POOL_MAX, POOL_AVERAGE, POOL_LP } pool_kind;
static const pool_kind maximum = POOL_MAX, average = POOL_AVERAGE, lp_norm = POOL_LP;

/* From this version on, ceil_mode drops a window that would start past the image. ONNX Runtime always has. */
enum { DROPS_EMPTY_WINDOWS = 22 };

static graft_dim steps(graft_dim image, int64_t slack, int64_t stride)
{
    return graft_dim_div(graft_dim_add(image, graft_dim_of(slack)), graft_dim_of(stride));
}

static graft_dim if_agreed(graft_dim a, graft_dim b)
{
    return graft_dim_equal(a, b) ? a : graft_dim_unknown();
}

/* Unknown wherever the specification and ONNX Runtime may differ. */
static graft_dim pooled_extent(graft_call *call, const window *w, int i)
{
    const graft_node *node = graft_call_node(call);
    const window_axis *axis = &w->axes[i];
    graft_dim image = kit_input_dim(call, 0, i + 2), whole = window_positions(w, i, image);
    if (w->padding != PAD_AS_GIVEN)
        return window_span(axis) == axis->kernel ? whole : graft_dim_unknown();

    int64_t slack = axis->before + axis->after - window_span(axis), stride = axis->stride;
    graft_dim partial = steps(image, slack + 2 * stride - 1, stride);
    if (graft_node_int(node, "ceil_mode")) {
        graft_dim kept = steps(image, MIN(slack + stride, axis->before) + stride - 1, stride);
        if (read_auto_pad(call) == AUTO_PAD_VALID)
            return if_agreed(kept, whole);
        return graft_node_version(node) >= DROPS_EMPTY_WINDOWS ? kept : if_agreed(kept, partial);
    }
    /* ONNX's own inference and ONNX Runtime divide towards zero, so a window a little too large still counts once. */
    if (stride == 1 || graft_dim_at_most(graft_dim_of(-slack), image))
        return whole;
    graft_dim at_least_one = graft_dim_max(whole, graft_dim_of(1));
    return slack >= -stride ? at_least_one : graft_dim_min(partial, at_least_one);
}

static bool read_pool_window(graft_call *call, window *w)
{
    return read_window(call, graft_node_ints(graft_call_node(call), "kernel_shape"), w) &&
           kit_expect_rank(call, 0, w->rank + 2, w->rank + 2);
}

void infer_pool(graft_call *call)
{
    window w;
    if (!read_pool_window(call, &w))
        return;
    graft_dim dims[GRAFT_MAX_RANK] = {kit_input_dim(call, 0, 0), kit_input_dim(call, 0, 1)};
    for (int i = 0; i < w.rank; i++)
        dims[i + 2] = pooled_extent(call, &w, i);
    set_window_shape(call, 0, w.rank + 2, dims);
    set_window_shape(call, 1, w.rank + 2, dims);
}

/* The first of the largest, or the first NaN. */
static int64_t offset_of_largest(const double *image, const int64_t *offsets, int64_t count)
{
    int64_t best = offsets[0];
    for (int64_t i = 1; i < count && !isnan(image[best]); i++)
        if (!(image[offsets[i]] <= image[best]))
            best = offsets[i];
    return best;
}

typedef struct pool {
    pool_kind kind;
    double power;
} pool;

static pool read_pool(graft_call *call)
{
    pool_kind kind = *(const pool_kind *)graft_call_data(call);
    return (pool){kind, kind == POOL_LP ? (double)kit_positive_attribute(call, "p") : 1};
}

static double pooled(graft_call *call, pool p, const double *image, const int64_t *offsets, int64_t count,
                     double divisor)
{
    if (p.kind == POOL_MAX) {
        double largest = image[offset_of_largest(image, offsets, count)];
        if (!(largest > -INFINITY))
            graft_call_dispute(call, "runtimes differ on a window whose largest element is %g", largest);
        return largest;
    }
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += p.kind == POOL_LP ? pow(fabs(image[offsets[i]]), p.power) : image[offsets[i]];
    return p.kind == POOL_LP ? pow(sum, 1 / p.power) : sum / divisor;
}

static int64_t column_major(const window *w, int64_t offset)
{
    int64_t flipped = 0;
    for (int i = w->rank - 1; i >= 0; i--) {
        flipped = flipped * w->axes[i].image + offset % w->axes[i].image;
        offset /= w->axes[i].image;
    }
    return flipped;
}

static bool place_pool_window(graft_call *call, window *w)
{
    graft_ints shape = kit_input_shape(call, 0);
    if (!read_pool_window(call, w) || !place_window(call, w, shape, graft_call_shape(call, 0)))
        return false;
    const graft_node *node = graft_call_node(call);
    bool counts_padding = graft_node_int(node, "count_include_pad") && !graft_node_int(node, "ceil_mode");
    for (const window_axis *axis = w->axes; axis < w->axes + w->rank; axis++)
        if (axis->image == 0 || (counts_padding && window_span(axis) > axis->image + axis->before + axis->after))
            graft_call_uncovered(call, "an image that is smaller than the window");
    return !graft_call_failed(call);
}

static void compute_pool(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    pool p = read_pool(call);
    const double *x = real_input(call, 0);
    int64_t *indices = zeroed_output(call, 1, GRAFT_INT64);
    double *y = real_output(call, 0);
    window w;
    if (!y || !place_pool_window(call, &w))
        return;
    int64_t image = window_image_count(&w), positions = window_position_count(&w);
    int64_t planes = kit_shape_product(kit_input_shape(call, 0), 0, 2),
            *offsets = scratch_tensor(call, KIT_INTS(image));
    bool counts_padding = graft_node_int(node, "count_include_pad"), by_column = graft_node_int(node, "storage_order");
    for (int64_t position = 0; offsets && position < positions; position++) {
        int64_t count = window_offsets_inside(&w, position, offsets);
        if (count == 0 && p.kind != POOL_LP && !counts_padding) {
            graft_call_fail(call, "a window holds nothing but padding");
            return;
        }
        if (!graft_call_charge(call, (double)count * (double)planes * (p.kind == POOL_LP ? CALL_WORK : STEP_WORK)))
            return;
        double divisor = counts_padding ? window_padded_tap_count(&w, position) : (double)count;
        for (int64_t plane = 0; plane < planes; plane++)
            y[plane * positions + position] = pooled(call, p, x + plane * image, offsets, count, divisor);
        for (int64_t plane = 0; indices && plane < planes; plane++) {
            int64_t best = offset_of_largest(x + plane * image, offsets, count);
            indices[plane * positions + position] = plane * image + (by_column ? column_major(&w, best) : best);
        }
    }
}

void infer_global_pool(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = kit_copy_input_dims(call, 0, dims);
    for (int axis = 2; axis < rank; axis++)
        dims[axis] = graft_dim_of(1);
    if (kit_expect_rank(call, 0, 2, GRAFT_MAX_RANK))
        graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

static void compute_global_pool(graft_call *call)
{
    pool p = read_pool(call);
    const double *x = real_input(call, 0);
    double *y = real_output(call, 0);
    if (!y)
        return;
    graft_ints shape = kit_input_shape(call, 0);
    int64_t image = kit_shape_product(shape, 2, shape.count);
    if (image == 0)
        graft_call_fail(call, "the image is empty");
    int64_t *offsets = scratch_tensor(call, KIT_INTS(image));
    for (int64_t i = 0; offsets && i < image; i++)
        offsets[i] = i;
    for (int64_t plane = 0; offsets && plane < kit_shape_product(shape, 0, 2); plane++)
        y[plane] = pooled(call, p, x + plane * image, offsets, image, (double)image);
}

/* The shape that the indices refer to. Gives its rank, or -1. */
static int unpooled_dims(graft_call *call, graft_dim *dims)
{
    window w;
    if (!read_pool_window(call, &w))
        return GRAFT_UNKNOWN_RANK;
    for (int axis = 0; axis < w.rank + 2; axis++)
        dims[axis] = kit_input_dim(call, 0, axis);
    kit_expect_shape(call, 1, w.rank + 2, dims);
    for (int i = 0; i < w.rank; i++)
        dims[i + 2] =
            graft_dim_sub(window_reach(&w.axes[i], dims[i + 2]), graft_dim_of(w.axes[i].before + w.axes[i].after));
    return w.rank + 2;
}

static void infer_max_unpool(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = unpooled_dims(call, dims);
    if (rank < 0 || !kit_expect_shape(call, 2, KIT_DIMS(graft_dim_of(rank))))
        return;
    for (int axis = 0; kit_input(call, 2) && axis < rank; axis++)
        dims[axis] = graft_value_item(kit_input(call, 2), axis);
    set_window_shape(call, 0, rank, dims);
}

static void compute_max_unpool(graft_call *call)
{
    graft_dim unpooled[GRAFT_MAX_RANK];
    unpooled_dims(call, unpooled);
    const double *x = real_input(call, 0);
    const int64_t *indices = graft_call_input(call, 1, GRAFT_INT64);
    double *y = real_output(call, 0);
    graft_ints shape = graft_call_shape(call, 0);
    for (int axis = 0; axis < shape.count; axis++)
        if (!graft_dim_is(unpooled[axis], shape.items[axis])) {
            graft_call_fail(call, "runtimes differ on what indices mean when output_shape is not the inferred one");
            return;
        }
    for (int64_t i = 0, count = element_count(kit_input_shape(call, 0)), room = element_count(shape); y && i < count;
         i++) {
        if (indices[i] < 0 || indices[i] >= room) {
            graft_call_fail(call, "index %" PRId64 " is out of range", indices[i]);
            return;
        }
        y[indices[i]] = x[i];
    }
}

// clang-format off
FAMILY(pooling,
    OP(MaxPool,           KEEPS_TIES,   infer_pool,        compute_pool,        &maximum,
       .is_default = is_window_default),
    OP(AveragePool,       APPROXIMATES, infer_pool,        compute_pool,        &average,
       .is_default = is_window_default),
    OP(LpPool,            APPROXIMATES, infer_pool,        compute_pool,        &lp_norm,
       .is_default = is_window_default),
    OP(GlobalMaxPool,     KEEPS_TIES,   infer_global_pool, compute_global_pool, &maximum, .map_axes = map_images),
    OP(GlobalAveragePool, APPROXIMATES, infer_global_pool, compute_global_pool, &average, .map_axes = map_images),
    OP(GlobalLpPool,      APPROXIMATES, infer_global_pool, compute_global_pool, &lp_norm, .map_axes = map_images),
    OP(MaxUnpool,         KEEPS_TIES,   infer_max_unpool,  compute_max_unpool, .is_default = is_window_default));
// clang-format on
