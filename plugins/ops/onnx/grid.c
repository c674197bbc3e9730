/* Sampling an image at the points of a grid, and making such a grid. Points run from -1 to 1, last axis first. */
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <float.h>
#include <glib.h>
#include <math.h>

enum { NEAREST, LINEAR, CUBIC };
enum { ZEROS, BORDER, REFLECTION };
enum { MOST_AXES = 3, MOST_TAPS = 4 * 4 * 4 };

typedef struct sampler {
    int mode, padding;
    bool aligns_corners;
} sampler;

/* The pixels that make up one sample. */
typedef struct stencil {
    int count;
    int64_t offsets[MOST_TAPS];
    double weights[MOST_TAPS];
} stencil;

static sampler read_sampler(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const char *modes = graft_node_version(node) < 20 ? "nearest|bilinear|bicubic" : "nearest|linear|cubic";
    return (sampler){kit_chosen_attribute(call, "mode", modes),
                     kit_chosen_attribute(call, "padding_mode", "zeros|border|reflection"),
                     graft_node_int(node, "align_corners") != 0};
}

static void infer_grid_sample(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    if (graft_node_knows(node, "mode") && graft_node_knows(node, "padding_mode"))
        read_sampler(call); /* which refuses the modes of another opset */
    if (strcmp(graft_node_string(node, "mode"), "nearest") == 0)
        graft_call_mark_step(call, 1);
    int rank = MAX(kit_input_rank(call, 0), kit_input_rank(call, 1));
    if (rank < 0 || !kit_expect_rank(call, 0, MAX(rank, 3), MAX(rank, 3)) || !kit_expect_rank(call, 1, rank, rank))
        return;
    kit_expect_equal(call, "counts of coordinates and axes", kit_input_dim(call, 1, -1), graft_dim_of(rank - 2));
    graft_dim dims[GRAFT_MAX_RANK] = {
        kit_expect_equal(call, "batch sizes", kit_input_dim(call, 0, 0), kit_input_dim(call, 1, 0)),
        kit_input_dim(call, 0, 1)};
    for (int axis = 2; axis < rank; axis++)
        dims[axis] = kit_input_dim(call, 1, axis - 1);
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

/* The pixel that stands in for a whole coordinate, or -1 for a zero. */
static int64_t padded_index(const sampler *s, double at, double extent)
{
    if (s->padding == ZEROS && (at < 0 || at >= extent))
        return -1;
    if (s->padding == REFLECTION && extent > 1) {
        double edge = s->aligns_corners ? 0 : 0.5, width = extent - 1 + 2 * edge;
        at = width - fabs(fmod(fabs(at + edge), 2 * width) - width) - edge;
    }
    return (int64_t)fmin(fmax(at, 0), extent - 1);
}

static double tap_weight(const sampler *s, double pixel, double at)
{
    if (s->mode == CUBIC)
        return cubic_weight(pixel - at, -0.75);
    if (s->mode == NEAREST)
        return 1;
    return pixel > at ? at - (pixel - 1) : pixel + 1 - at;
}

static stencil widened(graft_call *call, const sampler *s, const stencil *outer, double point, int64_t extent)
{
    double size = (double)extent;
    /* Counted from the middle pixel, a small point keeps its digits. */
    double middle = floor((size - 1) / 2);
    double from_middle = point * (size - s->aligns_corners) / 2 + ((size - 1) / 2 - middle), at = middle + from_middle;
    double from_tie = fabs(at - floor(at) - 0.5);
    if (s->mode == NEAREST && from_tie > 0 && from_tie <= 4 * FLT_EPSILON * (size + fabs(at)))
        graft_call_dispute(call, "rounding decides which pixel is nearest to the point %g", point);
    static const int taps_of_mode[] = {[NEAREST] = 1, [LINEAR] = 2, [CUBIC] = 4};
    int taps = taps_of_mode[s->mode];
    double first = s->mode == NEAREST ? nearbyintf((float)at) : middle + floor(from_middle) - (s->mode == CUBIC);
    stencil result;
    result.count = 0;
    for (int tap = 0; tap < taps; tap++) {
        double weight = tap_weight(s, first + tap - middle, from_middle);
        int64_t index = padded_index(s, first + tap, size);
        for (int i = 0; index >= 0 && i < outer->count; i++) {
            result.offsets[result.count] = outer->offsets[i] * extent + index;
            result.weights[result.count++] = outer->weights[i] * weight;
        }
    }
    return result;
}

static bool is_within_reach(double point, void *unused)
{
    (void)unused;
    return fabs(point) <= INT32_MAX;
}

static void compute_grid_sample(graft_call *call)
{
    sampler s = read_sampler(call);
    graft_ints shape = kit_input_shape(call, 0);
    int64_t axes = shape.count - 2, channels = shape.items[1], image = kit_shape_product(shape, 2, shape.count);
    if (axes > MOST_AXES || image == 0 || !graft_dtype_is_float(graft_value_dtype(kit_input(call, 0))))
        graft_call_fail(call, "the kernel covers only float images of up to %d axes that are not empty", MOST_AXES);
    if (!graft_tensor_all(kit_input_tensor(call, 1), is_within_reach, NULL))
        graft_call_uncovered(call, "a point that is huge or not finite");
    const double *x = real_input(call, 0), *grid = real_input(call, 1);
    double *y = real_output(call, 0);
    int64_t points = kit_shape_product(kit_input_shape(call, 1), 1, axes + 1);
    for (int64_t p = 0; y && p < shape.items[0] * points && !graft_call_failed(call); p++) {
        stencil taps = {.count = 1, .weights = {1}};
        for (int axis = 0; axis < axes; axis++)
            taps = widened(call, &s, &taps, grid[p * axes + axes - 1 - axis], shape.items[axis + 2]);
        graft_call_charge(call, (double)taps.count * (double)(CALL_WORK + channels * STEP_WORK));
        for (int64_t plane = p / points * channels; plane < (p / points + 1) * channels; plane++)
            for (int i = 0; i < taps.count; i++)
                y[plane * points + p % points] += taps.weights[i] * x[plane * image + taps.offsets[i]];
    }
}

static void infer_affine_grid(graft_call *call)
{
    const graft_value *size = kit_input(call, 1);
    if (!kit_expect_rank(call, 0, 3, 3) || !kit_expect_rank(call, 1, 1, 1))
        return;
    graft_dim axes = kit_expect_equal(call, "spatial ranks", graft_dim_sub(kit_input_dim(call, 1, 0), graft_dim_of(2)),
                                      kit_input_dim(call, 0, 1));
    if (!graft_dim_is_static(axes))
        return;
    if (axes.size != 2 && axes.size != 3) {
        graft_call_fail(call, "the grid must have two or three spatial axes");
        return;
    }
    graft_dim dims[MOST_AXES + 2] = {
        kit_expect_equal(call, "batch sizes", graft_value_item(size, 0), kit_input_dim(call, 0, 0))};
    kit_expect_shape(call, 0, KIT_DIMS(dims[0], axes, graft_dim_of(axes.size + 1)));
    for (int axis = 1; axis <= axes.size; axis++) {
        dims[axis] = graft_value_item(size, axis + 1);
        if (dims[axis].size < 0)
            graft_call_fail(call, "a size is negative");
    }
    dims[axes.size + 1] = axes;
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, (int)axes.size + 2, dims);
}

static void compute_affine_grid(graft_call *call)
{
    bool aligns_corners = graft_node_int(graft_call_node(call), "align_corners") != 0;
    const double *theta = real_input(call, 0);
    double *y = real_output(call, 0);
    if (!y)
        return;
    graft_ints shape = graft_call_shape(call, 0);
    int64_t axes = shape.count - 2;
    kit_walk w;
    kit_walk_start(&w, shape);
    for (int64_t i = 0, count = element_count(shape); i < count; i++, kit_walk_next(&w)) {
        const double *row = theta + (w.index[0] * axes + w.index[axes + 1]) * (axes + 1);
        y[i] = row[axes];
        for (int64_t axis = 1; axis <= axes; axis++) {
            double at = (double)w.index[axis], extent = (double)shape.items[axis];
            y[i] += row[axes - axis] * (aligns_corners ? 2 * at / fmax(extent - 1, 1) - 1 : (2 * at + 1) / extent - 1);
        }
    }
}

// clang-format off
FAMILY(grid,
    OP(GridSample, APPROXIMATES, infer_grid_sample, compute_grid_sample),
    OP(AffineGrid, 0,            infer_affine_grid, compute_affine_grid));
// clang-format on
