#include "plugins/ops/onnx/window-attributes.h"
#include "plugins/ops/common/op.h"

#include <inttypes.h>

auto_pad read_auto_pad(graft_call *call)
{
    if (!*graft_node_string(graft_call_node(call), "auto_pad"))
        return AUTO_PAD_NOTSET;
    return (auto_pad)kit_chosen_attribute(call, "auto_pad", "NOTSET|SAME_UPPER|SAME_LOWER|VALID");
}

graft_ints read_axis_list(graft_call *call, const char *name, int count)
{
    graft_ints list = graft_node_ints(graft_call_node(call), name);
    if (list.count == 0 || list.count == count)
        return list;
    graft_call_fail(call, "%s has %" PRId64 " items, not %d", name, list.count, count);
    return (graft_ints){0};
}

bool read_window(graft_call *call, graft_ints kernel, window *w)
{
    if (kernel.count < 1 || kernel.count > GRAFT_MAX_RANK - 2) {
        graft_call_fail(call, "the kernel has %" PRId64 " axes, outside 1 to %d", kernel.count, GRAFT_MAX_RANK - 2);
        return false;
    }
    auto_pad mode = read_auto_pad(call);
    w->rank = (int)kernel.count;
    w->padding = PAD_AS_GIVEN;
    if (mode == AUTO_PAD_SAME_UPPER)
        w->padding = PAD_SAME_UPPER;
    if (mode == AUTO_PAD_SAME_LOWER)
        w->padding = PAD_SAME_LOWER;
    graft_ints strides = read_axis_list(call, "strides", w->rank), pads = read_axis_list(call, "pads", 2 * w->rank);
    graft_ints dilations = read_axis_list(call, "dilations", w->rank);
    for (int i = 0; i < w->rank; i++) {
        w->axes[i] = (window_axis){.kernel = kernel.items[i],
                                   .stride = strides.count ? strides.items[i] : 1,
                                   .dilation = dilations.count ? dilations.items[i] : 1,
                                   .before = pads.count ? pads.items[i] : 0,
                                   .after = pads.count ? pads.items[w->rank + i] : 0};
        if (mode != AUTO_PAD_NOTSET && (w->axes[i].before != 0 || w->axes[i].after != 0))
            graft_call_fail(call, "it has both pads and auto_pad");
    }
    return window_check(call, w);
}

void size_window(window *w, graft_ints image, graft_ints positions)
{
    for (int i = 0; i < w->rank; i++) {
        w->axes[i].image = image.items[image.count - w->rank + i];
        w->axes[i].positions = positions.items[positions.count - w->rank + i];
    }
}

bool place_window(graft_call *call, window *w, graft_ints image, graft_ints positions)
{
    size_window(w, image, positions);
    for (int i = 0; i < w->rank && w->padding != PAD_AS_GIVEN; i++) {
        const window_axis *axis = &w->axes[i];
        int64_t total = (axis->positions - 1) * axis->stride - axis->image + window_span(axis);
        /* Some runtimes then start inside the image, and others at its edge. */
        if (total < (w->padding == PAD_SAME_UPPER ? -1 : -2))
            graft_call_uncovered(call, "auto_pad that comes to a negative padding");
        window_split_padding(w, i, total);
    }
    return !graft_call_failed(call);
}

void set_window_shape(graft_call *call, int output, int rank, const graft_dim *dims)
{
    for (int axis = 0; axis < rank; axis++)
        if (graft_dim_is_static(dims[axis]) && dims[axis].size < 0)
            graft_call_fail(call, "the window leaves axis %d with an extent of %" PRId64, axis, dims[axis].size);
    if (!graft_call_failed(call))
        graft_call_set_shape(call, output, GRAFT_UNTYPED, rank, dims);
}
