/* Resize and Upsample. Every mode is separable, so the kernel resizes one axis at a time. */
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <float.h>
#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { NEAREST, LINEAR, CUBIC };
enum { ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL, FLOOR, CEIL };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };
enum { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, HALF_PIXEL_FOR_NN, CROP };

/* Before this version, an op has only `mode` and `scales`. */
enum { FULL_RESIZE = 11 };

static int read_coordinates(graft_call *call)
{
    return kit_chosen_attribute(call, "coordinate_transformation_mode",
                                "half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|"
                                "tf_half_pixel_for_nn|tf_crop_and_resize");
}

typedef struct resize_plan {
    int rank, axis_count, axes[GRAFT_MAX_RANK];
    graft_dim dims[GRAFT_MAX_RANK];
    double scales[GRAFT_MAX_RANK]; /* by axis, where the extents are static */
} resize_plan;

/* Runtimes work an extent out in single or in double precision, and now and then the two differ. Inference then says
 * nothing, and the kernel disputes the first, which is ONNX Runtime's. */
static graft_dim rounded_extent(graft_call *call, float in_single, double in_double, bool is_kernel)
{
    if (!(in_single < (float)GRAFT_MAX_ELEMENTS)) {
        graft_call_fail(call, "the result is too large");
        return graft_dim_unknown();
    }
    bool is_agreed = floorf(in_single) == floor(in_double);
    if (!is_agreed && !is_kernel)
        return graft_dim_unknown();
    if (!is_agreed)
        graft_call_dispute(call, "an extent depends on the precision of its product");
    return graft_dim_of((int64_t)in_single);
}

static graft_dim scaled_extent(graft_call *call, graft_dim extent, double scale, bool is_kernel)
{
    if (scale == 1)
        return extent;
    if (graft_dim_is_static(extent))
        return rounded_extent(call, (float)extent.size * (float)scale, (double)extent.size * scale, is_kernel);
    /* A scale with few bits multiplies exactly in either precision. */
    for (int64_t divisor = 1; divisor <= 1024 && scale * (double)divisor <= 256; divisor *= 2)
        if (fmod(scale * (double)divisor, 1) == 0)
            return graft_dim_div(graft_dim_mul(extent, graft_dim_of((int64_t)(scale * (double)divisor))),
                                 graft_dim_of(divisor));
    return graft_dim_unknown();
}

static void plan_by_scales(graft_call *call, resize_plan *plan, bool is_kernel)
{
    const graft_node *node = graft_call_node(call);
    /* The specification scales the cropped extent, and runtimes the whole one. */
    if (read_coordinates(call) == CROP && is_kernel)
        graft_call_fail(call, "the kernel covers tf_crop_and_resize only with sizes");
    bool is_known = graft_node_knows(node, "scales") && read_coordinates(call) != CROP;
    graft_floats scales = is_known ? graft_node_floats(node, "scales") : (graft_floats){0};
    if (is_known && scales.count != plan->axis_count) {
        graft_call_fail(call, "it has %" PRId64 " scales for %d axes", scales.count, plan->axis_count);
        return;
    }
    for (int i = 0; i < plan->axis_count; i++) {
        int axis = plan->axes[i];
        if (is_known && !(scales.items[i] > 0)) {
            graft_call_fail(call, "a scale is not positive");
            return;
        }
        plan->scales[axis] = is_known ? scales.items[i] : NAN;
        plan->dims[axis] =
            is_known ? scaled_extent(call, plan->dims[axis], scales.items[i], is_kernel) : graft_dim_unknown();
    }
}

static void keep_aspect_ratio(graft_call *call, resize_plan *plan, int policy, bool is_kernel)
{
    double scale = NAN;
    bool is_known = true;
    for (int i = 0; i < plan->axis_count; i++) {
        double own = plan->scales[plan->axes[i]];
        is_known &= isfinite(own);
        scale = policy == NOT_LARGER ? fmin(scale, own) : fmax(scale, own);
    }
    for (int i = 0; i < plan->axis_count; i++) {
        int axis = plan->axes[i];
        double extent = (double)kit_input_dim(call, 0, axis).size;
        plan->scales[axis] = scale;
        plan->dims[axis] =
            is_known ? rounded_extent(call, roundf((float)scale * (float)extent), round(scale * extent), is_kernel)
                     : graft_dim_unknown();
    }
}

static void plan_by_sizes(graft_call *call, resize_plan *plan, const graft_value *sizes, bool is_kernel)
{
    const graft_node *node = graft_call_node(call);
    kit_expect_equal(call, "counts of sizes and axes", graft_value_count(sizes), graft_dim_of(plan->axis_count));
    for (int i = 0; i < plan->axis_count; i++) {
        int axis = plan->axes[i];
        graft_dim from = plan->dims[axis], to = graft_value_item(sizes, i);
        if (to.size < 0)
            graft_call_fail(call, "a size is negative");
        plan->scales[axis] = from.size > 0 && graft_dim_is_static(to) ? (double)to.size / (double)from.size : NAN;
        plan->dims[axis] = to;
    }
    if (!graft_node_has(node, "keep_aspect_ratio_policy"))
        return;
    int policy = kit_chosen_attribute(call, "keep_aspect_ratio_policy", "stretch|not_larger|not_smaller");
    if (policy != STRETCH)
        keep_aspect_ratio(call, plan, policy, is_kernel);
}

/* An empty tensor stands for an omitted input. */
static bool may_have_elements(const graft_value *value)
{
    return value && !graft_dim_is(graft_value_count(value), 0);
}

static bool plan_resize(graft_call *call, resize_plan *plan, bool is_kernel)
{
    const graft_node *node = graft_call_node(call);
    graft_ints axes = graft_node_ints(node, "axes");
    bool marks[GRAFT_MAX_RANK];
    plan->rank = kit_copy_input_dims(call, 0, plan->dims);
    if (plan->rank < 0 || !kit_mark_axes(call, axes, plan->rank, marks))
        return false;
    plan->axis_count = axes.count ? (int)axes.count : plan->rank;
    for (int i = 0; i < plan->axis_count; i++)
        plan->axes[i] = axes.count ? kit_normalize_axis(call, axes.items[i], plan->rank) : i;

    const graft_value *sizes = kit_input(call, 3), *scales = kit_input(call, 2);
    if (may_have_elements(sizes) && !may_have_elements(scales))
        plan_by_sizes(call, plan, sizes, is_kernel);
    else if (!may_have_elements(sizes))
        plan_by_scales(call, plan, is_kernel);
    else if (graft_dim_is_static(graft_value_count(sizes)) && graft_dim_is_static(graft_value_count(scales)))
        graft_call_fail(call, "it has both scales and sizes");
    else
        for (int i = 0; i < plan->axis_count; i++)
            plan->dims[plan->axes[i]] = graft_dim_unknown();
    if (graft_call_failed(call))
        return false;
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, plan->rank, plan->dims);
    return true;
}

static void infer_resize(graft_call *call)
{
    /* The scales and the region decide the extents, and which elements are nearest. */
    for (int input = 1; input < graft_node_input_count(graft_call_node(call)); input++)
        graft_call_mark_step(call, input);
    resize_plan plan;
    plan_resize(call, &plan, false);
}

typedef struct resampler {
    int mode, coordinates, rounding;
    bool is_old, antialias, exclude_outside;
    double cubic_a, outside_value;
    /* The axis at hand, in a tensor seen as [outer, from, inner] */
    int64_t outer, from, to, inner;
    double scale, start, end;
} resampler;

static double as_computed(double value, bool in_single)
{
    return in_single ? (float)value : value;
}

static double source_coordinate(const resampler *r, int64_t index, bool in_single)
{
    double at = (double)index, from = (double)r->from, to = (double)r->to, scale = as_computed(r->scale, in_single);
    double centred = as_computed((at + 0.5) / scale, in_single);
    switch (r->coordinates) {
    case SYMMETRIC:
        return from / 2 * (1 - to / (scale * from)) + centred - 0.5;
    case PYTORCH:
        return r->to > 1 ? centred - 0.5 : 0;
    case ALIGN_CORNERS:
        return r->to > 1 ? at * (from - 1) / (to - 1) : 0;
    case ASYMMETRIC:
        return at / scale;
    case HALF_PIXEL_FOR_NN:
        return centred;
    case CROP:
        return (r->start + (r->end - r->start) * (r->to > 1 ? at / (to - 1) : 0.5)) * (from - 1);
    default:
        return centred - 0.5;
    }
}

/* How far single precision may move a coordinate. */
static double rounding_error(const resampler *r)
{
    return 4 * FLT_EPSILON * (double)r->from;
}

static double round_by(int rounding, double at)
{
    switch (rounding) {
    case FLOOR:
        return floor(at);
    case CEIL:
        return ceil(at);
    case ROUND_PREFER_FLOOR:
        return ceil(at - 0.5);
    default:
        return floor(at + 0.5);
    }
}

static int64_t nearest_index(const resampler *r, double at)
{
    /* The old versions do not say how they round; this is ONNX Runtime's way. */
    int rounding = r->is_old && r->scale < 1 ? CEIL : r->rounding;
    return (int64_t)fmin(fmax(round_by(rounding, at), 0), (double)r->from - 1);
}

/* Near a tie, the pixel is the one that the tie itself gives. That is undisputed if both precisions give it too, and
 * the formula is so short that all runtimes round alike. */
static int64_t nearest_source(graft_call *call, const resampler *r, int64_t index)
{
    double at = source_coordinate(r, index, false), error = rounding_error(r);
    int64_t source = nearest_index(r, at);
    if (nearest_index(r, at - error) == nearest_index(r, at + error))
        return source;
    int64_t at_tie = nearest_index(r, round(2 * at) / 2);
    int64_t in_single = nearest_index(r, (float)source_coordinate(r, index, true));
    if (source != at_tie || in_single != at_tie || r->coordinates == SYMMETRIC || r->coordinates == CROP)
        graft_call_dispute(call, "rounding decides which pixel is nearest to sample %" PRId64, index);
    return at_tie;
}

static void copy_nearest(const resampler *r, int64_t source, int64_t index, const char *x, char *y, size_t size)
{
    size_t run = r->inner * size;
    for (int64_t o = 0; o < r->outer; o++)
        memcpy(y + (o * r->to + index) * run, x + (o * r->from + source) * run, run);
}

/* Only tf_crop_and_resize has such samples. */
static bool lies_outside(graft_call *call, const resampler *r, int64_t index)
{
    if (r->coordinates != CROP)
        return false;
    double at = source_coordinate(r, index, false), last = (double)r->from - 1;
    bool is_exact = r->from == 1 || (index == 0 && r->to > 1 && r->start == 0) || (r->start == 0 && r->end == 1);
    if (!is_exact && fmin(fabs(at), fabs(at - last)) <= rounding_error(r))
        graft_call_dispute(call, "rounding decides whether sample %" PRId64 " lies in the image", index);
    return !((float)at >= 0 && (float)at <= last);
}

static double filter_weight(const resampler *r, double distance)
{
    return r->mode == CUBIC ? cubic_weight(distance, r->cubic_a) : fmax(1 - fabs(distance), 0);
}

/* `weights` has room for the whole axis. */
static void interpolate(graft_call *call, const resampler *r, int64_t index, const double *x, double *y,
                        double *weights)
{
    double at = source_coordinate(r, index, false), density = r->antialias ? fmin(r->scale, 1) : 1, total = 0;
    /* A sample that lies on a pixel must not take in a trace of its neighbour. */
    if (fabs(at - round(at)) <= 4 * DBL_EPSILON * (double)r->from)
        at = round(at);
    double radius = (r->mode == CUBIC ? 2 : 1) / density;
    int64_t low = (int64_t)ceil(at - radius), high = (int64_t)floor(at + radius);
    int64_t first = CLAMP(low, 0, r->from - 1), last = CLAMP(high, 0, r->from - 1);
    if (!graft_call_charge(call, 2 * radius * (CALL_WORK + (double)r->outer * (double)r->inner)))
        return;
    memset(weights + first, 0, (last - first + 1) * sizeof *weights);
    for (int64_t tap = low; tap <= high; tap++) {
        bool is_excluded = r->exclude_outside && (tap < 0 || tap >= r->from);
        double weight = is_excluded ? 0 : filter_weight(r, ((double)tap - at) * density);
        weights[CLAMP(tap, first, last)] += weight;
        total += weight;
    }
    for (int64_t tap = first; tap <= last; tap++) {
        double weight = weights[tap] / total;
        for (int64_t o = 0; weights[tap] != 0 && o < r->outer; o++)
            for (int64_t i = 0; i < r->inner; i++)
                y[(o * r->to + index) * r->inner + i] += weight * x[(o * r->from + tap) * r->inner + i];
    }
}

static const void *resize_axis(graft_call *call, const resampler *r, const void *x, graft_dtype as)
{
    size_t size = graft_dtype_size(as);
    void *y = graft_call_scratch(call, element_count(KIT_INTS(r->outer, r->to, r->inner)), size);
    double *weights = scratch_tensor(call, KIT_INTS(r->from));
    for (int64_t index = 0; weights && index < r->to; index++) {
        if (lies_outside(call, r, index)) {
            for (int64_t i = 0; i < r->outer * r->inner; i++)
                ((double *)y)[(i / r->inner * r->to + index) * r->inner + i % r->inner] = r->outside_value;
        } else if (r->mode == NEAREST) {
            copy_nearest(r, nearest_source(call, r, index), index, x, y, size);
        } else {
            interpolate(call, r, index, x, y, weights);
        }
    }
    return y;
}

static resampler read_resampler(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    bool is_old = graft_node_version(node) < FULL_RESIZE;
    return (resampler){
        .mode = kit_chosen_attribute(call, "mode", "nearest|linear|cubic"),
        .coordinates = read_coordinates(call),
        .rounding = kit_chosen_attribute(call, "nearest_mode", "round_prefer_floor|round_prefer_ceil|floor|ceil"),
        .is_old = is_old,
        .antialias = graft_node_int(node, "antialias") != 0,
        .exclude_outside = graft_node_int(node, "exclude_outside") != 0,
        .cubic_a = is_old ? -0.75 : graft_node_float(node, "cubic_coeff_a"),
        .outside_value = graft_node_float(node, "extrapolation_value"),
        .end = 1,
    };
}

/* -1 if the axis is not among those that are resized. */
static int place_in_plan(const resize_plan *plan, int axis)
{
    int place = plan->axis_count - 1;
    while (place >= 0 && plan->axes[place] != axis)
        place--;
    return place;
}

static void compute_resize(graft_call *call)
{
    resize_plan plan;
    resampler r = read_resampler(call);
    if (!plan_resize(call, &plan, true))
        return;
    graft_dtype dtype = graft_value_dtype(kit_input(call, 0));
    graft_dtype as = r.mode == NEAREST && r.coordinates != CROP ? dtype : GRAFT_FLOAT64;
    graft_ints from = kit_input_shape(call, 0), to = graft_call_shape(call, 0);
    if (as != dtype && !graft_dtype_is_float(dtype))
        graft_call_fail(call, "the kernel interpolates and crops only floats");
    if (r.coordinates == CROP && element_count(kit_input_shape(call, 1)) != 2 * plan.axis_count)
        graft_call_fail(call, "roi does not have a start and an end for each axis");
    if (element_count(from) == 0 && element_count(to) != 0)
        graft_call_fail(call, "the input is empty, but the result is not");
    const void *x = graft_call_input(call, 0, as);
    const double *roi = r.coordinates == CROP ? real_input(call, 1) : NULL;
    void *y = graft_call_output(call, 0, as);
    if (!y || element_count(to) == 0)
        return;

    int64_t extents[GRAFT_MAX_RANK];
    graft_ints shape = {memcpy(extents, from.items, from.count * sizeof *extents), from.count};
    /* The order in which `axes` lists them must not change the rounding. */
    for (int axis = 0; axis < plan.rank && !graft_call_failed(call); axis++) {
        int i = place_in_plan(&plan, axis);
        if (i < 0)
            continue;
        r.outer = kit_shape_product(shape, 0, axis);
        r.inner = kit_shape_product(shape, axis + 1, shape.count);
        r.from = extents[axis];
        r.to = to.items[axis];
        extents[axis] = r.to;
        r.scale = plan.scales[axis];
        if (r.coordinates == ALIGN_CORNERS && fabs(r.scale * (double)r.from - (double)r.to) > 1e-6 * (double)r.to)
            graft_call_fail(call, "runtimes differ on align_corners where the scaled extent is not whole");
        if (roi) {
            r.start = roi[i];
            r.end = roi[plan.axis_count + i];
        }
        if (r.scale == 1 && r.start == 0 && r.end == 1)
            continue;
        if (r.from == r.to)
            graft_call_dispute(call, "some runtimes copy an axis that keeps its extent, and others resample it");
        if (r.is_old && r.mode == NEAREST && r.scale < 1)
            graft_call_dispute(call, "this version does not say how to round when it shrinks");
        x = resize_axis(call, &r, x, as);
    }
    if (!graft_call_failed(call))
        memcpy(y, x, element_count(to) * graft_dtype_size(as));
}

// clang-format off
FAMILY(resize,
    OP(Resize,   APPROXIMATES, infer_resize, compute_resize, .is_default = is_resize_default, .map_axes = map_resize),
    OP(Upsample, APPROXIMATES, infer_resize, compute_resize, .map_axes = map_resize));
// clang-format on
