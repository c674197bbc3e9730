#include "plugins/ops/common/window.h"

#include <glib.h>
#include <inttypes.h>

static bool in_range(graft_call *call, const char *name, int64_t value, int least)
{
    if (value < least || value > INT32_MAX)
        graft_call_fail(call, "%s is %" PRId64 ", outside %d to %d", name, value, least, INT32_MAX);
    return !graft_call_failed(call);
}

bool window_check(graft_call *call, const window *w)
{
    for (const window_axis *axis = w->axes; axis < w->axes + w->rank; axis++)
        if (!in_range(call, "a kernel extent", axis->kernel, 1) || !in_range(call, "a stride", axis->stride, 1) ||
            !in_range(call, "a dilation", axis->dilation, 1) || !in_range(call, "a pad", axis->before, 0) ||
            !in_range(call, "a pad", axis->after, 0))
            return false;
    return true;
}

int64_t window_span(const window_axis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

graft_dim window_positions(const window *w, int axis, graft_dim image)
{
    const window_axis *a = &w->axes[axis];
    int64_t slack = w->padding == PAD_AS_GIVEN ? a->before + a->after - window_span(a) : -1;
    return graft_dim_div(graft_dim_add(image, graft_dim_of(slack + a->stride)), graft_dim_of(a->stride));
}

graft_dim window_reach(const window_axis *axis, graft_dim positions)
{
    return graft_dim_add(graft_dim_mul(positions, graft_dim_of(axis->stride)),
                         graft_dim_of(window_span(axis) - axis->stride));
}

void window_split_padding(window *w, int axis, int64_t total)
{
    total = MAX(total, 0);
    w->axes[axis].before = w->padding == PAD_SAME_UPPER ? total / 2 : total - total / 2;
    w->axes[axis].after = total - w->axes[axis].before;
}

static int64_t product_of_field(const window *w, size_t field)
{
    int64_t product = 1;
    for (int i = 0; i < w->rank; i++)
        if (__builtin_mul_overflow(product, G_STRUCT_MEMBER(int64_t, &w->axes[i], field), &product))
            product = INT64_MAX;
    return product;
}

int64_t window_tap_count(const window *w)
{
    return product_of_field(w, offsetof(window_axis, kernel));
}

int64_t window_image_count(const window *w)
{
    return product_of_field(w, offsetof(window_axis, image));
}

int64_t window_position_count(const window *w)
{
    return product_of_field(w, offsetof(window_axis, positions));
}

/* Where the first tap of a position lies along each axis. */
static void find_starts(const window *w, int64_t position, int64_t *starts)
{
    for (int i = w->rank - 1; i >= 0; i--) {
        starts[i] = position % w->axes[i].positions * w->axes[i].stride - w->axes[i].before;
        position /= w->axes[i].positions;
    }
}

/* Both lists grow an axis at a time, in place and so from the back. */
void window_offsets(const window *w, int64_t first, int64_t count, int64_t *offsets)
{
    for (int64_t p = 0; p < count; p++) {
        int64_t starts[GRAFT_MAX_RANK], *list = offsets + p, length = 1;
        find_starts(w, first + p, starts);
        list[0] = 0;
        for (int i = 0; i < w->rank; i++) {
            const window_axis *axis = &w->axes[i];
            for (int64_t item = length - 1; item >= 0; item--) {
                int64_t outer = list[item * count];
                for (int64_t tap = 0; tap < axis->kernel; tap++) {
                    int64_t at = starts[i] + tap * axis->dilation;
                    bool inside = outer >= 0 && at >= 0 && at < axis->image;
                    list[(item * axis->kernel + tap) * count] = inside ? outer * axis->image + at : -1;
                }
            }
            length *= axis->kernel;
        }
    }
}

static int64_t taps_below(const window_axis *axis, int64_t start, int64_t limit)
{
    return limit <= start ? 0 : MIN(axis->kernel, (limit - start - 1) / axis->dilation + 1);
}

int64_t window_offsets_inside(const window *w, int64_t position, int64_t *offsets)
{
    int64_t starts[GRAFT_MAX_RANK], length = 1;
    find_starts(w, position, starts);
    offsets[0] = 0;
    for (int i = 0; i < w->rank; i++) {
        const window_axis *axis = &w->axes[i];
        int64_t skipped = taps_below(axis, starts[i], 0), taps = taps_below(axis, starts[i], axis->image) - skipped;
        for (int64_t item = length - 1; item >= 0; item--) {
            int64_t outer = offsets[item] * axis->image + starts[i];
            for (int64_t tap = 0; tap < taps; tap++)
                offsets[item * taps + tap] = outer + (skipped + tap) * axis->dilation;
        }
        length *= taps;
    }
    return length;
}

double window_padded_tap_count(const window *w, int64_t position)
{
    int64_t starts[GRAFT_MAX_RANK];
    find_starts(w, position, starts);
    double count = 1;
    for (int i = 0; i < w->rank; i++)
        count *= (double)taps_below(&w->axes[i], starts[i], w->axes[i].image + w->axes[i].after);
    return count;
}
