#include "plugins/ops/common/convolve.h"
#include "plugins/ops/common/reals.h"

#include <glib.h>
#include <string.h>

static bool is_empty(const convolution *c)
{
    return c->batch == 0 || c->inputs == 0 || c->outputs == 0 || window_image_count(&c->window) == 0 ||
           window_position_count(&c->window) == 0;
}

/* An axis of a copy of the image that has its padding in it, so that no tap needs a test. If the taps reach over more
 * elements than they read, the copy lists those of each position instead. */
typedef struct padded_axis {
    int64_t extent, stride, dilation;
    int64_t *sources; /* for each element its place in the image, or -1 */
} padded_axis;

static padded_axis pad_axis(graft_call *call, const window_axis *axis)
{
    double reach = (double)(axis->positions - 1) * (double)axis->stride + (double)window_span(axis);
    int64_t reads = element_count(KIT_INTS(axis->positions, axis->kernel));
    bool is_listed = reach > (double)reads;
    padded_axis padded = {is_listed ? reads : (int64_t)reach, is_listed ? 1 : axis->stride,
                          is_listed ? axis->positions : axis->dilation, NULL};
    padded.sources = graft_call_scratch(call, padded.extent, sizeof(int64_t));
    for (int64_t i = 0; padded.sources && i < padded.extent; i++) {
        int64_t at = is_listed ? i % axis->positions * axis->stride + i / axis->positions * axis->dilation : i;
        padded.sources[i] = at >= axis->before && at - axis->before < axis->image ? at - axis->before : -1;
    }
    return padded;
}

/* Makes each of `count` offsets into `extent` of them, `step` apart. In place, and so from the back. */
static int64_t refine(int64_t *offsets, int64_t count, int64_t extent, int64_t step)
{
    for (int64_t i = count - 1; i >= 0; i--)
        for (int64_t k = extent - 1; k >= 0; k--)
            offsets[i * extent + k] = offsets[i] + k * step;
    return count * extent;
}

/* For each element of a padded plane, its place in the image's, or -1. */
static void list_sources(const window *w, const padded_axis *axes, int64_t *sources)
{
    int64_t count = 1;
    for (int a = 0; a < w->rank; count *= axes[a++].extent)
        for (int64_t i = count - 1; i >= 0; i--)
            for (int64_t k = axes[a].extent - 1; k >= 0; k--) {
                bool is_inside = sources[i] >= 0 && axes[a].sources[k] >= 0;
                sources[i * axes[a].extent + k] = is_inside ? sources[i] * w->axes[a].image + axes[a].sources[k] : -1;
            }
}

/* The padded planes, each of `plane` elements. That is `x` itself if they are the same. */
static factors padded_planes(graft_call *call, const convolution *c, const padded_axis *axes, int64_t plane, factors x)
{
    int64_t image = window_image_count(&c->window), planes = c->batch * c->groups * c->inputs;
    int64_t *sources = graft_call_scratch(call, plane, sizeof *sources);
    if (!sources)
        return x;
    list_sources(&c->window, axes, sources);
    bool is_same = plane == image;
    for (int64_t i = 0; is_same && i < plane; i++)
        is_same = sources[i] == i;
    if (is_same)
        return x;
    void *copy =
        graft_call_scratch(call, element_count(KIT_INTS(planes, plane)), x.are_floats ? sizeof(float) : sizeof(double));
    for (int64_t n = 0; copy && n < planes; n++)
        for (int64_t i = 0; i < plane; i++) {
            if (sources[i] >= 0 && x.are_floats)
                ((float *)copy)[n * plane + i] = ((const float *)x.data)[n * image + sources[i]];
            else if (sources[i] >= 0)
                ((double *)copy)[n * plane + i] = ((const double *)x.data)[n * image + sources[i]];
        }
    return (factors){copy, x.are_floats};
}

void add_convolution(graft_call *call, const convolution *c, factors x, factors w, double *y)
{
    if (is_empty(c))
        return;
    const window_axis *given = c->window.axes;
    padded_axis axes[GRAFT_MAX_RANK];
    int64_t plane = 1, positions = window_position_count(&c->window);
    for (int a = 0; a < c->window.rank; a++) {
        axes[a] = pad_axis(call, &given[a]);
        plane = element_count(KIT_INTS(plane, axes[a].extent));
    }
    x = padded_planes(call, c, axes, plane, x);
    product_size size = {c->outputs, c->batch * positions, c->inputs * window_tap_count(&c->window)};
    int64_t *taps = graft_call_scratch(call, size.depth, sizeof *taps);
    int64_t *starts = graft_call_scratch(call, size.columns, sizeof *starts);
    int64_t *results = graft_call_scratch(call, size.columns, sizeof *results);
    if (!results)
        return;

    product_steps steps = {c->outputs * size.depth, c->inputs * plane, c->outputs * positions};
    int64_t tap_count = refine(taps, 1, c->inputs, plane),
            start_count = refine(starts, 1, c->batch, c->groups * steps.b);
    int64_t step = plane;
    for (int a = 0; a < c->window.rank; a++) {
        step /= axes[a].extent;
        tap_count = refine(taps, tap_count, given[a].kernel, given[a].kernel > 1 ? axes[a].dilation * step : 0);
        start_count =
            refine(starts, start_count, given[a].positions, given[a].positions > 1 ? axes[a].stride * step : 0);
    }
    refine(results, refine(results, 1, c->batch, c->groups * steps.c), positions, 1);
    add_products(call, &(products){.size = size,
                                   .a = {w, size.depth, 1},
                                   .b = {.elements = x},
                                   .c = y,
                                   .c_step = positions,
                                   .count = c->groups,
                                   .steps = steps,
                                   .unfolding = &(unfolding){taps, starts, results}});
}

enum { SPREAD_ELEMENTS = 1 << 17, FEWEST_POSITIONS = 8, MOST_POSITIONS = 256 };

/* `spread` has a row of `count` positions for each channel and tap. */
static void scatter(const convolution *c, int64_t count, const int64_t *offsets, const double *spread, double *y)
{
    int64_t length = window_tap_count(&c->window) * count, image = window_image_count(&c->window);
    for (int64_t channel = 0; channel < c->outputs; channel++, y += image)
        for (int64_t i = 0; i < length; i++)
            if (offsets[i] >= 0)
                y[offsets[i]] += spread[channel * length + i];
}

/* The positions are spread a run at a time. The order of the sums, and so their bits, depends on its length. */
void add_transposed_convolution(graft_call *call, const convolution *c, factors x, factors w, double *y)
{
    if (is_empty(c))
        return;
    int64_t taps = window_tap_count(&c->window), positions = window_position_count(&c->window);
    int64_t rows = c->outputs * taps, image = window_image_count(&c->window);
    int64_t room =
        CLAMP(SPREAD_ELEMENTS / rows / FEWEST_POSITIONS * FEWEST_POSITIONS, FEWEST_POSITIONS, MOST_POSITIONS);
    int64_t *offsets = graft_call_scratch(call, taps * room, sizeof *offsets);
    double *spread = graft_call_scratch(call, rows * room, sizeof *spread);
    for (int64_t first = 0; first < positions; first += room) {
        int64_t count = MIN(room, positions - first);
        if (!graft_call_charge(call, (double)taps * (double)count * c->window.rank))
            return;
        window_offsets(&c->window, first, count, offsets);
        for (int64_t part = 0; part < c->batch * c->groups && !graft_call_failed(call); part++) {
            matrix filters = {factors_from(w, part % c->groups * c->inputs * rows), 1, rows};
            matrix input = {factors_from(x, part * c->inputs * positions + first), positions, 1};
            memset(spread, 0, rows * count * sizeof(double));
            add_product(call, (product_size){rows, count, c->inputs}, filters, input, spread, count);
            scatter(c, count, offsets, spread, y + part * c->outputs * image);
        }
    }
}
