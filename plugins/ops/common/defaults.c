#include "plugins/ops/common/defaults.h"

#include <graft/graph.h>
#include <string.h>

static bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* The node's own value is known to suit it, even where ranks are not known. Any other must be shown to. */
static bool is_own(const graft_node *node, const char *name, const graft_attr *value)
{
    return value == graft_node_attr(node, name);
}

static bool is_filled_with(const graft_attr *value, int64_t item)
{
    graft_ints list = graft_attr_ints(value);
    for (int64_t i = 0; i < list.count; i++)
        if (list.items[i] != item)
            return false;
    return list.count == graft_attr_count(value);
}

/* Negative if it is not known. */
static int input_rank(const graft_node *node)
{
    return graft_value_rank(graft_node_input(node, 0));
}

/* Whether the value is the axes 0, 1, 2 and so on of the first input. */
static bool counts_up(const graft_node *node, const graft_attr *value)
{
    graft_ints axes = graft_attr_ints(value);
    for (int64_t i = 0; i < axes.count; i++)
        if (axes.items[i] != i && (input_rank(node) <= i || axes.items[i] != i - input_rank(node)))
            return false;
    return axes.count > 0;
}

static bool is_all_axes_in_order(const graft_node *node, const graft_attr *value)
{
    return graft_attr_count(value) == input_rank(node) && counts_up(node, value);
}

static int64_t count_spatial_axes(const graft_node *node)
{
    graft_ints kernel = graft_node_ints(node, "kernel_shape");
    return kernel.count ? kernel.count : input_rank(node) - 2;
}

static bool pads_are_computed(const graft_node *node)
{
    const char *mode = graft_node_string(node, "auto_pad");
    return strncmp(mode, "SAME", 4) == 0 || strncmp(mode, "same", 4) == 0 ||
           graft_node_ints(node, "output_shape").count > 0;
}

/* VALID rounds down whatever ceil_mode says. */
static bool is_auto_pad_default(const graft_node *node, const char *mode)
{
    if (!equal(mode, "VALID"))
        return equal(mode, "");
    return is_filled_with(graft_node_attr(node, "pads"), 0) && !graft_node_int(node, "ceil_mode") &&
           !graft_node_has(node, "output_shape");
}

bool is_window_default(const graft_node *node, const char *name, const graft_attr *value)
{
    if (equal(name, "auto_pad"))
        return graft_attr_kind_of(value) == GRAFT_ATTR_STRING &&
               is_auto_pad_default(node, graft_attr_string(value, 0).data);
    bool is_step = equal(name, "strides") || equal(name, "dilations");
    bool is_pad = equal(name, "pads") || equal(name, "pads_begin") || equal(name, "pads_end");
    if (!is_step && !is_pad && !equal(name, "output_padding"))
        return false;
    if (!is_filled_with(value, is_step ? 1 : 0))
        return false;
    if (is_own(node, name, value))
        return true;
    if (is_pad && pads_are_computed(node))
        return false;
    return graft_attr_count(value) == count_spatial_axes(node) * (equal(name, "pads") ? 2 : 1);
}

bool is_convolution_default(const graft_node *node, const char *name, const graft_attr *value)
{
    if (!equal(name, "kernel_shape"))
        return is_window_default(node, name, value);
    if (is_own(node, name, value))
        return true;
    const graft_value *weights = graft_node_operand(node, "W");
    if (!weights)
        weights = graft_node_operand(node, "w");
    graft_ints kernel = graft_attr_ints(value);
    if (graft_value_rank(weights) != kernel.count + 2)
        return false;
    for (int i = 0; i < kernel.count; i++) {
        graft_dim extent = graft_value_dim(weights, i + 2);
        if (!graft_dim_is_static(extent) || extent.size != kernel.items[i])
            return false;
    }
    return true;
}

bool is_transpose_default(const graft_node *node, const char *name, const graft_attr *value)
{
    graft_ints perm = graft_attr_ints(value);
    for (int64_t i = 0; i < perm.count; i++)
        if (perm.items[i] != perm.count - 1 - i)
            return false;
    return equal(name, "perm") && (is_own(node, name, value) || perm.count == input_rank(node));
}

bool is_slice_default(const graft_node *node, const char *name, const graft_attr *value)
{
    bool is_neutral = equal(name, "steps") ? is_filled_with(value, 1) : equal(name, "axes") && counts_up(node, value);
    return is_neutral &&
           (is_own(node, name, value) || graft_attr_count(value) == graft_node_ints(node, "starts").count);
}

bool is_pad_default(const graft_node *node, const char *name, const graft_attr *value)
{
    return equal(name, "axes") && is_all_axes_in_order(node, value);
}

bool is_resize_default(const graft_node *node, const char *name, const graft_attr *value)
{
    if (equal(name, "roi") || equal(name, "scales") || equal(name, "sizes"))
        return graft_attr_count(value) == 0;
    if (equal(name, "nearest_mode"))
        return !equal(graft_node_string(node, "mode"), "nearest");
    if (equal(name, "cubic_coeff_a"))
        return !equal(graft_node_string(node, "mode"), "cubic");
    return is_pad_default(node, name, value);
}

bool is_reduce_default(const graft_node *node, const char *name, const graft_attr *value)
{
    if (!equal(name, "axes"))
        return false;
    if (graft_attr_count(value) == 0)
        return true;
    graft_ints axes = graft_attr_ints(value);
    int rank = input_rank(node);
    if (axes.count != rank || graft_node_int(node, "noop_with_empty_axes"))
        return false;
    bool is_listed[GRAFT_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        int64_t axis = axes.items[i] < 0 ? axes.items[i] + rank : axes.items[i];
        if (axis < 0 || axis >= rank || is_listed[axis])
            return false;
        is_listed[axis] = true;
    }
    return true;
}

bool is_shape_default(const graft_node *node, const char *name, const graft_attr *value)
{
    graft_ints end = graft_attr_ints(value);
    return equal(name, "end") && end.count == 1 && input_rank(node) >= 0 && end.items[0] >= input_rank(node);
}
