#include <graft/kit/infer.h>
#include <graft/kit/kernel.h>

#include <string.h>

const graft_tensor *kit_input_tensor(const graft_call *call, int input)
{
    return graft_value_known(kit_input(call, input));
}

graft_ints kit_input_shape(const graft_call *call, int input)
{
    return graft_tensor_shape(kit_input_tensor(call, input));
}

int64_t kit_shape_product(graft_ints shape, int64_t from, int64_t to)
{
    /* The extents beside a 0 may be huge, so wrap rather than overflow. */
    uint64_t product = 1;
    for (int64_t axis = from; axis < to; axis++)
        product *= (uint64_t)shape.items[axis];
    return (int64_t)product;
}

graft_dtype kit_wide_dtype(graft_dtype dtype)
{
    if (graft_dtype_is_float(dtype))
        return GRAFT_FLOAT64;
    if (dtype == GRAFT_BOOL || (graft_dtype_is_integer(dtype) && dtype != GRAFT_UINT64))
        return GRAFT_INT64;
    return dtype;
}

int64_t kit_range_count(const graft_call *call)
{
    int64_t first, count;
    graft_call_range(call, &first, &count);
    return count;
}

void *kit_read_span(graft_call *call, int input, graft_dtype as, int64_t first, int64_t count)
{
    char *elements = graft_call_scratch(call, count, graft_dtype_size(as));
    if (!elements || count == 0 || graft_tensor_read(kit_input_tensor(call, input), first, count, as, elements))
        return elements;
    graft_call_fail(call, "input %d cannot be read as %s", input, graft_dtype_name(as));
    return NULL;
}

/* Moves to a row-major position within the shape. */
static void seek(kit_walk *w, int64_t position)
{
    for (int axis = w->rank - 1; axis >= 0 && w->shape[axis] > 0; axis--) {
        int64_t index = position % w->shape[axis];
        position /= w->shape[axis];
        for (int i = 0; i < w->operands; i++)
            w->at[i] += (index - w->index[axis]) * w->strides[i][axis];
        w->index[axis] = index;
    }
}

/* Moves on by `count` positions, from 1 to what is left of the last axis. */
static void skip(kit_walk *w, int64_t count)
{
    w->index[w->rank - 1] += count - 1;
    for (int i = 0; i < w->operands; i++)
        w->at[i] += (count - 1) * w->strides[i][w->rank - 1];
    kit_walk_next(w);
}

/* The lowest and highest offsets that the positions from `first` to `last` can touch. */
static void find_span(kit_walk *w, int64_t first, int64_t last, int64_t *low, int64_t *high)
{
    int64_t end[KIT_WALK_MAX_RANK];
    seek(w, last);
    memcpy(end, w->index, w->rank * sizeof *end);
    seek(w, first);

    bool moved = false;
    *low = w->at[0];
    *high = w->at[0];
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

const void *kit_read_along(graft_call *call, int input, graft_dtype as, kit_walk *w)
{
    int64_t first, count, low, high;
    graft_call_range(call, &first, &count);
    if (count == 0)
        return kit_read_span(call, input, as, 0, 0);
    kit_walk_coalesce(w);
    find_span(w, first, first + count - 1, &low, &high);

    size_t size = graft_dtype_size(as);
    const char *span = kit_read_span(call, input, as, low, high - low + 1);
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
        skip(w, run);
    }
    return lined_up;
}

const void *kit_read_broadcast_as(graft_call *call, int input, graft_dtype as, graft_ints from, graft_ints to)
{
    if (!kit_input(call, input) || graft_call_failed(call))
        return NULL;
    int64_t first, count;
    graft_call_range(call, &first, &count);
    if (count == 0 || kit_shape_product(from, 0, from.count) == kit_shape_product(to, 0, to.count))
        return kit_read_span(call, input, as, first, count);

    kit_walk w;
    kit_walk_start(&w, to);
    kit_walk_add_broadcast(&w, from);
    return kit_read_along(call, input, as, &w);
}

const void *kit_read_broadcast(graft_call *call, int input, graft_dtype as)
{
    return kit_read_broadcast_as(call, input, as, kit_input_shape(call, input), graft_call_shape(call, 0));
}
