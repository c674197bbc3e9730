/* Where a node and the layer that it maps to compute different things, by what inference knows of the operands. Such a
 * layer is left alone and stays out of ONNX, and such a node stays out of IR. */
#include "mappings.h"

#include <graft/pass.h>
#include <math.h>

static const graft_value *data_of(const graft_node *node)
{
    return graft_node_input(node, 0);
}

static const char *on_overflow(const graft_node *node)
{
    graft_dtype dtype = graft_value_dtype(data_of(node));
    return dtype == GRAFT_INT8 || dtype == GRAFT_UINT8 ? "8-bit integers saturate in IR, and wrap in ONNX" : NULL;
}

static const char *on_integers(const graft_node *node)
{
    return graft_dtype_is_integer(graft_value_dtype(data_of(node))) ? "IR computes it in floats" : NULL;
}

static const char *on_strings(const graft_node *node)
{
    return graft_value_dtype(data_of(node)) == GRAFT_STRING ? "IR compares no strings" : NULL;
}

static const char *on_remainder(const graft_node *node)
{
    return graft_dtype_is_float(graft_value_dtype(data_of(node))) ? "IR rounds the quotient of floats" : NULL;
}

static const char *on_no_elements(const graft_node *node)
{
    bool is_empty = graft_dim_is(graft_value_count(data_of(node)), 0);
    return is_empty ? "IR gives another result for no elements" : NULL;
}

struct bounds {
    double low, high;
};

static bool is_within(double element, void *data)
{
    const struct bounds *bounds = data;
    return element >= bounds->low && element <= bounds->high;
}

/* Whether the operand is known, and has an element that is NaN or lies outside the bounds. */
static bool leaves(const graft_value *operand, struct bounds bounds)
{
    return graft_value_known(operand) && !graft_tensor_all(graft_value_known(operand), is_within, &bounds);
}

static const char *on_nan(const graft_node *node)
{
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (leaves(graft_node_input(node, i), (struct bounds){-INFINITY, INFINITY}))
            return "IR orders NaN otherwise";
    return NULL;
}

static const char *on_scattered_nan(const graft_node *node)
{
    return g_strv_contains(GRAFT_NAMES("min", "max"), graft_node_string(node, "reduction")) ? on_nan(node) : NULL;
}

static const char *on_half_overflow(const graft_node *node)
{
    double highest = graft_dtype_highest(GRAFT_FLOAT16);
    bool narrows =
        graft_dtype_is_integer(graft_value_dtype(data_of(node))) && graft_node_int(node, "to") == GRAFT_FLOAT16;
    return narrows && leaves(data_of(node), (struct bounds){-highest, highest}) ? "float16 saturates in IR" : NULL;
}

static const char *on_indices(const graft_node *node)
{
    graft_dim extent = graft_value_dim(data_of(node), (int)graft_node_int(node, "axis"));
    struct bounds inside = {(double)-extent.size, (double)extent.size - 1};
    if (graft_dim_is_static(extent) && leaves(graft_node_input(node, 1), inside))
        return "an index out of range gives zeros in IR, and fails in ONNX";
    return NULL;
}

int64_t item_or(const graft_node *node, const char *name, int index, int64_t fallback)
{
    graft_ints list = graft_node_ints(node, name);
    return index < list.count ? list.items[index] : fallback;
}

static const char *on_output_padding(const graft_node *node)
{
    for (int i = 0; i < graft_node_ints(node, "output_padding").count; i++)
        if (item_or(node, "output_padding", i, 0) >=
            MAX(item_or(node, "strides", i, 1), item_or(node, "dilations", i, 1)))
            return "ONNX needs an output_padding below the stride";
    return NULL;
}

/* Where SAME leaves two or more elements over, ONNX Runtime moves the windows inward, and OpenVINO does not. */
static bool may_move_windows(const graft_node *node, int axis, graft_dim kernel)
{
    int64_t stride = MAX(item_or(node, "strides", axis, 1), 1);
    graft_dim image = graft_value_dim(data_of(node), axis + 2);
    int64_t last_window = graft_dim_is_static(image) ? (image.size - 1) % stride + 1 : stride;
    return pads_to_same(node) && last_window - (graft_dim_is_static(kernel) ? kernel.size : 1) >= 2;
}

static const char *on_convolution_window(const graft_node *node)
{
    const graft_value *weights = graft_node_input(node, 1);
    for (int axis = 0; axis < graft_value_rank(weights) - 2; axis++)
        if (may_move_windows(node, axis, graft_value_dim(weights, axis + 2)))
            return "its SAME padding may be negative";
    return NULL;
}

static const char *on_pool_window(const graft_node *node)
{
    graft_ints kernel = graft_node_ints(node, "kernel_shape");
    for (int axis = 0; axis < kernel.count; axis++) {
        int64_t dilation = item_or(node, "dilations", axis, 1), span = (kernel.items[axis] - 1) * dilation + 1;
        int64_t before = item_or(node, "pads", axis, 0), after = item_or(node, "pads", (int)kernel.count + axis, 0);
        graft_dim image = graft_value_dim(data_of(node), axis + 2);
        if (may_move_windows(node, axis, graft_dim_of(kernel.items[axis])))
            return "its SAME padding may be negative";
        if (pads_to_same(node) && span != kernel.items[axis])
            return "runtimes differ on SAME padding with a dilation";
        if (MAX(before, after) >= kernel.items[axis])
            return "ONNX Runtime needs pads smaller than the kernel";
        if (!pads_to_same(node) && graft_dim_is_static(image) && image.size < span - before - after)
            return "IR needs a window that fits the padded image";
    }
    return NULL;
}

/* Whether single precision moves a sample off an exact tie, to the pixel that the tie would not give. */
static bool misses_a_tie(int64_t from, int64_t to, bool is_centred, bool prefers_floor)
{
    enum { MOST_SAMPLES = 1 << 24 };
    float scale = (float)to / (float)from, shift = is_centred ? 0.5F : 0;
    for (int64_t i = 0; from < MOST_SAMPLES && i < MIN(to, MOST_SAMPLES); i++) {
        int64_t scaled = (2 * i + is_centred) * from, halves = scaled / to - is_centred;
        float at = ((float)i + shift) / scale - shift;
        if (scaled % to == 0 && halves % 2 == 1 &&
            (prefers_floor ? 2.0 * at > (double)halves : 2.0 * at < (double)halves))
            return true;
    }
    return false;
}

static const char *on_nearest_ties(const graft_node *node)
{
    const graft_value *sizes = graft_node_operand(node, "sizes");
    const char *rounding = graft_node_string(node, "nearest_mode");
    const char *coordinates = graft_node_string(node, "coordinate_transformation_mode");
    if (!sizes || strcmp(graft_node_string(node, "mode"), "nearest") != 0 || !g_str_has_prefix(rounding, "round") ||
        strcmp(coordinates, "align_corners") == 0)
        return NULL;
    for (int i = 0; i < MIN(graft_value_count(sizes).size, GRAFT_MAX_RANK); i++) {
        graft_dim from = graft_value_dim(data_of(node), (int)item_or(node, "axes", i, i));
        graft_dim to = graft_value_item(sizes, i);
        if (graft_dim_is_static(from) && graft_dim_is_static(to) &&
            misses_a_tie(from.size, to.size, g_str_has_suffix(coordinates, "half_pixel"),
                         g_str_has_suffix(rounding, "floor")))
            return "runtimes round a tie between two pixels differently";
    }
    return NULL;
}

static const struct difference {
    const char *const *ops;
    const char *(*find)(const graft_node *node);
} differences[] = {
    {GRAFT_NAMES("Add", "Sum", "Sub", "Mul", "Div", "Neg", "Abs", "CumSum", "ReduceSum", "ReduceProd"), on_overflow},
    {GRAFT_NAMES("PRelu"), on_integers},
    {GRAFT_NAMES("Equal"), on_strings},
    {GRAFT_NAMES("Mod"), on_remainder},
    {GRAFT_NAMES("ReduceMax", "ReduceMin", "ReduceMean", "GlobalMaxPool", "GlobalAveragePool"), on_no_elements},
    {GRAFT_NAMES("Max", "Min", "Clip", "ReduceMax", "ReduceMin"), on_nan},
    {GRAFT_NAMES("ScatterElements", "ScatterND"), on_scattered_nan},
    {GRAFT_NAMES("Cast"), on_half_overflow},
    {GRAFT_NAMES("Gather", "GatherElements"), on_indices},
    {GRAFT_NAMES("Resize"), on_nearest_ties},
    {GRAFT_NAMES("Conv"), on_convolution_window},
    {GRAFT_NAMES("ConvTranspose"), on_output_padding},
    {GRAFT_NAMES("MaxPool", "AveragePool"), on_pool_window},
};

const char *check_equivalent(const graft_node *node)
{
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < G_N_ELEMENTS(differences); i++)
        if (g_strv_contains(differences[i].ops, graft_node_op(node)))
            reason = differences[i].find(node);
    return reason;
}
