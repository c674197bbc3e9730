#include "plugins/ops/common/convolve.h"
#include "plugins/ops/common/product.h"

#include <glib.h>
#include <string.h>

enum { UNFOLDED_ELEMENTS = 1 << 17, FEWEST_POSITIONS = 8, MOST_POSITIONS = 256 };

/* A run of positions as a matrix, with a row for each channel and tap. */
typedef struct unfolded {
    int64_t channels, taps, image, positions;
    int64_t room, first, count;
    int64_t *offsets;
    double *columns;
} unfolded;

/* False if there is nothing to add, or no memory. */
static bool start_unfolding(graft_call *call, const convolution *c, int64_t channels, unfolded *u)
{
    *u = (unfolded){.channels = channels,
                    .taps = window_tap_count(&c->window),
                    .image = window_image_count(&c->window),
                    .positions = window_position_count(&c->window)};
    if (c->batch == 0 || c->inputs == 0 || c->outputs == 0 || u->image == 0 || u->positions == 0)
        return false;
    int64_t rows = channels * u->taps;
    u->room = CLAMP(UNFOLDED_ELEMENTS / rows / FEWEST_POSITIONS * FEWEST_POSITIONS, FEWEST_POSITIONS, MOST_POSITIONS);
    u->offsets = graft_call_scratch(call, u->taps * u->room, sizeof(int64_t));
    u->columns = graft_call_scratch(call, rows * u->room, sizeof(double));
    return !graft_call_failed(call);
}

static bool next_run(graft_call *call, const window *w, unfolded *u)
{
    u->first += u->count;
    u->count = MIN(u->room, u->positions - u->first);
    if (!graft_call_charge(call, (double)u->taps * (double)u->count * w->rank))
        return false;
    window_offsets(w, u->first, u->count, u->offsets);
    return u->count > 0;
}

static void gather(const unfolded *u, const double *image)
{
    int64_t length = u->taps * u->count;
    double *out = u->columns;
    for (int64_t channel = 0; channel < u->channels; channel++, image += u->image)
        for (int64_t i = 0; i < length; i++)
            *out++ = u->offsets[i] < 0 ? 0 : image[u->offsets[i]];
}

static void scatter(const unfolded *u, double *image)
{
    int64_t length = u->taps * u->count;
    for (int64_t channel = 0; channel < u->channels; channel++, image += u->image)
        for (int64_t i = 0; i < length; i++)
            if (u->offsets[i] >= 0)
                image[u->offsets[i]] += u->columns[channel * length + i];
}

void add_convolution(graft_call *call, const convolution *c, const double *x, const double *w, double *y)
{
    unfolded u;
    if (!start_unfolding(call, c, c->inputs, &u))
        return;
    int64_t depth = c->inputs * u.taps;
    while (next_run(call, &c->window, &u))
        for (int64_t part = 0; part < c->batch * c->groups && !graft_call_failed(call); part++) {
            gather(&u, x + part * c->inputs * u.image);
            matrix filters = {w + part % c->groups * c->outputs * depth, depth, 1};
            add_product(call, (product_size){c->outputs, u.count, depth}, filters, (matrix){u.columns, u.count, 1},
                        y + part * c->outputs * u.positions + u.first, u.positions);
        }
}

void add_transposed_convolution(graft_call *call, const convolution *c, const double *x, const double *w, double *y)
{
    unfolded u;
    if (!start_unfolding(call, c, c->outputs, &u))
        return;
    int64_t rows = c->outputs * u.taps;
    while (next_run(call, &c->window, &u))
        for (int64_t part = 0; part < c->batch * c->groups && !graft_call_failed(call); part++) {
            matrix filters = {w + part % c->groups * c->inputs * rows, 1, rows};
            matrix input = {x + part * c->inputs * u.positions + u.first, u.positions, 1};
            memset(u.columns, 0, rows * u.count * sizeof(double));
            add_product(call, (product_size){rows, u.count, c->inputs}, filters, input, u.columns, u.count);
            scatter(&u, y + part * c->outputs * u.image);
        }
}
