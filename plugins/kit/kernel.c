/* Lining an input up with a range of the output, so that an elementwise kernel is one dense loop. */
#include "plugins/ops/common/op.h"
#include "plugins/ops/common/walk.h"

#include <glib.h>
#include <math.h>
#include <string.h>

void *read_span(graft_call *call, int input, graft_dtype as, int64_t first, int64_t count)
{
    char *elements = graft_call_scratch(call, count, graft_dtype_size(as));
    if (!elements || count == 0 || graft_tensor_read(input_tensor(call, input), first, count, as, elements))
        return elements;
    graft_call_fail(call, "input %d cannot be read as %s", input, graft_dtype_name(as));
    return NULL;
}

/* The lowest and highest offsets that the positions from `first` to `last` can touch. */
static void find_span(walk *w, int64_t first, int64_t last, int64_t *low, int64_t *high)
{
    int64_t end[WALK_MAX_RANK];
    walk_seek(w, last);
    memcpy(end, w->index, w->rank * sizeof *end);
    walk_seek(w, first);

    bool moved = false;
    *low = *high = w->at[0];
    for (int axis = 0; axis < w->rank; axis++) {
        int64_t back = (moved ? -w->index[axis] : 0) * w->strides[0][axis];
        int64_t ahead = ((moved ? w->shape[axis] - 1 : end[axis]) - w->index[axis]) * w->strides[0][axis];
        *low += back < ahead ? back : ahead;
        *high += back < ahead ? ahead : back;
        moved |= w->index[axis] != end[axis];
    }
}

static inline void repeat_sized(char *restrict target, const char *restrict element, int64_t count, size_t size)
{
    enum { LANES = 8 };
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            memcpy(target + (i + lane) * size, element, size);
    for (; i < count; i++)
        memcpy(target + i * size, element, size);
}

/* A constant size lets the compiler store whole vectors. */
static void repeat(char *target, const char *element, int64_t count, size_t size)
{
    if (size == 4)
        repeat_sized(target, element, count, 4);
    else if (size == 8)
        repeat_sized(target, element, count, 8);
    else
        repeat_sized(target, element, count, size);
}

const void *read_along(graft_call *call, int input, graft_dtype as, walk *w)
{
    int64_t first, count, low, high;
    graft_call_range(call, &first, &count);
    if (count == 0)
        return read_span(call, input, as, 0, 0);
    walk_coalesce(w);
    find_span(w, first, first + count - 1, &low, &high);

    size_t size = graft_dtype_size(as);
    const char *span = read_span(call, input, as, low, high - low + 1);
    char *lined_up = graft_call_scratch(call, count, size);
    if (!lined_up)
        return NULL;
    int last = w->rank - 1;
    int64_t stride = w->strides[0][last];
    for (int64_t done = 0, run; done < count; done += run) {
        run = w->shape[last] - w->index[last];
        run = run < count - done ? run : count - done;
        const char *source = span + (w->at[0] - low) * size;
        if (stride == 0)
            repeat(lined_up + done * size, source, run, size);
        else if (stride == 1)
            memcpy(lined_up + done * size, source, run * size);
        else
            for (int64_t i = 0; i < run; i++)
                memcpy(lined_up + (done + i) * size, source + i * stride * (int64_t)size, size);
        walk_skip(w, run);
    }
    return lined_up;
}

const void *read_broadcast_as(graft_call *call, int input, graft_dtype as, graft_ints from, graft_ints to)
{
    if (!call_input(call, input) || graft_call_failed(call))
        return NULL;
    int64_t first, count;
    graft_call_range(call, &first, &count);
    if (count == 0 || shape_product(from, 0, from.count) == shape_product(to, 0, to.count))
        return read_span(call, input, as, first, count);

    walk w;
    walk_start(&w, to);
    walk_add_broadcast(&w, from);
    return read_along(call, input, as, &w);
}

const void *read_broadcast(graft_call *call, int input, graft_dtype as)
{
    return read_broadcast_as(call, input, as, input_shape(call, input), graft_call_shape(call, 0));
}

bool charge_for_sorting(graft_call *call, int64_t count, int64_t width)
{
    return graft_call_charge(call, (double)count * g_bit_storage((gulong)count) * (double)(CALL_WORK + width));
}

double agreed_total_limit(graft_dtype dtype)
{
    return fmin(graft_dtype_highest(dtype), 0x1p53);
}

static bool is_number(double element, void *data G_GNUC_UNUSED)
{
    return !isnan(element);
}

void dispute_nan(graft_call *call, int input)
{
    const graft_tensor *tensor = input_tensor(call, input);
    if (graft_dtype_is_float(graft_tensor_dtype(tensor)) && !graft_tensor_all(tensor, is_number, NULL))
        graft_call_dispute(call, "runtimes differ on a NaN in input %d", input);
}
