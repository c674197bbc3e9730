/* Ops that cut, join and broadcast. */
#include "plugins/ops/onnx/moving.h"

/* Beyond any extent, yet safe to add and subtract. */
#define FAR (INT64_MAX / 4)

static void copy_to_output(graft_call *call, const void *elements)
{
    void *y = graft_call_output(call, 0, output_dtype(call));
    if (y && elements)
        memcpy(y, elements, kit_range_count(call) * graft_dtype_size(output_dtype(call)));
}

static void infer_expand(graft_call *call)
{
    struct dims input = dims_of_input(call, 0), asked = dims_of_list(call, "shape"), shape = input;
    if (!kit_broadcast_dims(call, &shape.count, shape.at, asked.count, asked.at))
        return;
    set_dims(call, 0, &shape);
    int64_t count = item_count(call, &shape), from[GRAFT_MAX_RANK], to[GRAFT_MAX_RANK];
    if (count && static_extents(&input, from) && static_extents(&shape, to)) {
        kit_walk w;
        kit_walk_start(&w, (graft_ints){to, shape.count});
        kit_walk_add_broadcast(&w, (graft_ints){from, input.count});
        set_items_along(call, 0, &w, count);
    }
}

static void compute_expand(graft_call *call)
{
    copy_to_output(call, kit_read_broadcast(call, 0, output_dtype(call)));
}

/* A part of input 0: on each axis, shape.at[axis] elements from first.at[axis] on. */
struct window {
    struct dims shape, first;
    int64_t steps[GRAFT_MAX_RANK];
};

static struct window whole_input(const graft_call *call)
{
    struct window window = {.shape = dims_of_input(call, 0)};
    window.first.count = window.shape.count;
    for (int axis = 0; axis < window.shape.count; axis++)
        window.steps[axis] = 1;
    return window;
}

/* False unless everything is a number. */
static bool start_window_walk(const graft_call *call, const struct window *window, kit_walk *w)
{
    struct dims input = dims_of_input(call, 0);
    int64_t extents[GRAFT_MAX_RANK], shape[GRAFT_MAX_RANK], first[GRAFT_MAX_RANK], strides[GRAFT_MAX_RANK];
    graft_dim count = dims_product(&input, 0, input.count);
    if (!graft_dim_is_static(count) || count.size == 0 || !static_extents(&input, extents) ||
        !static_extents(&window->shape, shape) || !static_extents(&window->first, first))
        return false;
    kit_dense_strides((graft_ints){extents, input.count}, strides);
    int64_t offset = 0;
    for (int axis = 0; axis < input.count; axis++) {
        offset += shape[axis] ? first[axis] * strides[axis] : 0;
        strides[axis] *= shape[axis] > 1 ? window->steps[axis] : 0;
    }
    kit_walk_start(w, (graft_ints){shape, input.count});
    kit_walk_add_strided(w, offset, strides);
    return true;
}

static void set_window(graft_call *call, int output, const struct window *window)
{
    set_dims(call, output, &window->shape);
    int64_t count = item_count(call, &window->shape);
    kit_walk w;
    if (count && start_window_walk(call, window, &w))
        set_items_along(call, output, &w, count);
}

/* Counted from the front, and not yet clamped. Exporters write "to the end" as the largest int32 or int64. */
static graft_dim resolve_index(graft_dim index, graft_dim extent)
{
    graft_dim zero = graft_dim_of(0);
    if (!graft_dim_is_static(extent) && (index.size >= INT32_MAX || index.size <= -INT32_MAX))
        return index.size > 0 ? extent : graft_dim_of(-1);
    if (graft_dim_is_static(index))
        return index.size < 0 ? graft_dim_add(graft_dim_of(MAX(index.size, -FAR)), extent)
                              : graft_dim_of(MIN(index.size, FAR));
    if (graft_dim_equal(index, extent))
        return index;
    graft_dim is_negative = graft_dim_min(graft_dim_max(graft_dim_sub(zero, index), zero), graft_dim_of(1));
    return graft_dim_add(index, graft_dim_mul(is_negative, extent));
}

static void slice_axis(struct window *window, int axis, graft_dim start, graft_dim end, int64_t step)
{
    graft_dim zero = graft_dim_of(0), one = graft_dim_of(1), extent = window->shape.at[axis];
    graft_dim first = graft_dim_max(resolve_index(start, extent), zero), stop = resolve_index(end, extent), span;
    if (step > 0) {
        span = graft_dim_sub(graft_dim_min(stop, extent), first);
    } else {
        first = graft_dim_min(first, graft_dim_sub(extent, one));
        span = graft_dim_sub(first, graft_dim_max(stop, graft_dim_of(-1)));
    }
    if (!graft_dim_equal(span, extent))
        span = graft_dim_max(span, zero);
    window->first.at[axis] = first;
    window->steps[axis] = CLAMP(step, -FAR, FAR);
    graft_dim stride = graft_dim_of(ABS(window->steps[axis]));
    window->shape.at[axis] = graft_dim_add(graft_dim_div(graft_dim_sub(span, one), stride), one);
}

static struct window plan_slice(graft_call *call)
{
    struct window window = whole_input(call);
    struct dims starts = dims_of_list(call, "starts"), ends = dims_of_list(call, "ends"), axes;
    struct dims steps = dims_of_list(call, "steps");
    bool has_steps = graft_node_operand(graft_call_node(call), "steps") != NULL;
    bool has_axes = graft_node_has(graft_call_node(call), "axes");
    if (!axes_of(call, window.shape.count, has_axes ? 0 : starts.count, &axes) ||
        !ENSURE(call,
                (starts.count < 0 || starts.count == axes.count) && (ends.count < 0 || ends.count == axes.count) &&
                    (!has_steps || steps.count < 0 || steps.count == axes.count),
                "starts, ends, axes and steps differ in length")) {
        window.shape = unknown_dims(window.shape.count);
        return window;
    }
    for (int i = 0; i < axes.count; i++) {
        graft_dim step = has_steps ? steps.at[i] : graft_dim_of(1), end = ends.at[i];
        if (graft_dim_is_static(step) && ENSURE(call, step.size != 0, "a step is 0") &&
            ENSURE(call, step.size > 0 || (end.size != INT32_MAX && end.size != INT64_MAX),
                   "runtimes disagree on a backward slice that ends at the largest integer"))
            slice_axis(&window, (int)axes.at[i].size, starts.at[i], end, step.size);
        else
            window.shape.at[axes.at[i].size] = graft_dim_unknown();
    }
    return window;
}

static void infer_slice(graft_call *call)
{
    struct window window = plan_slice(call);
    set_window(call, 0, &window);
}

static void compute_slice(graft_call *call)
{
    struct window window = plan_slice(call);
    kit_walk w;
    copy_to_output(call, start_window_walk(call, &window, &w) ? kit_read_along(call, 0, output_dtype(call), &w) : NULL);
}

/* With no sizes given, all parts but the last have this extent. */
static graft_dim even_part(graft_call *call, graft_dim extent, int parts)
{
    const graft_node *node = graft_call_node(call);
    if (!graft_node_has(node, "num_outputs"))
        return ENSURE(call, extent.size % parts == 0, "%" PRId64 " does not split evenly in %d", extent.size, parts)
                   ? graft_dim_div(extent, graft_dim_of(parts))
                   : graft_dim_unknown();
    if (!ENSURE(call, graft_node_int(node, "num_outputs") == parts, "num_outputs is not the number of outputs"))
        return graft_dim_unknown();
    return graft_dim_div(graft_dim_add(extent, graft_dim_of(parts - 1)), graft_dim_of(parts));
}

static graft_dim *split_sizes(graft_call *call, graft_dim extent, int parts)
{
    const graft_node *node = graft_call_node(call);
    const graft_value *operand = graft_node_operand(node, "split");
    graft_dim *sizes = graft_call_scratch(call, parts, sizeof *sizes);
    if (!sizes)
        return NULL;
    if (!graft_node_has(node, "split")) {
        graft_dim part = even_part(call, extent, parts);
        for (int i = 0; i < parts; i++)
            sizes[i] = part;
        if (graft_node_has(node, "num_outputs"))
            sizes[parts - 1] = graft_dim_sub(extent, graft_dim_mul(part, graft_dim_of(parts - 1)));
        return sizes;
    }
    bool known = graft_node_knows(node, "split");
    graft_ints given = known ? graft_node_ints(node, "split") : (graft_ints){NULL, parts};
    if (!ENSURE(call, given.count == parts, "there are %" PRId64 " sizes for %d outputs", given.count, parts))
        return NULL;
    for (int i = 0; i < parts; i++)
        sizes[i] = known ? graft_dim_of(given.items[i]) : graft_value_item(operand, i);
    return sizes;
}

static void infer_split(graft_call *call)
{
    struct window window = whole_input(call);
    int axis = axis_of(call, window.shape.count), parts = graft_node_output_count(graft_call_node(call));
    if (axis < 0 || !ENSURE(call, parts > 0, "it has no output"))
        return;
    graft_dim extent = window.shape.at[axis], total = graft_dim_of(0);
    const graft_dim *sizes = split_sizes(call, extent, parts);
    for (int i = 0; sizes && i < parts; i++)
        total = graft_dim_add(total, sizes[i]);
    graft_call_require(call, GRAFT_DIMS_EQUAL, total, extent);
    if (!sizes || !merge_extent(call, &total, extent))
        return;
    for (int i = 0; i < parts; i++) {
        if (!ENSURE(call, !graft_dim_is_static(extent) || sizes[i].size <= extent.size, "part %d is too large", i))
            return;
        window.shape.at[axis] = sizes[i];
        set_window(call, i, &window);
        window.first.at[axis] = graft_dim_add(window.first.at[axis], sizes[i]);
    }
}

static void copy_rows(char *target, size_t target_step, const char *source, size_t source_step, int64_t rows,
                      size_t bytes)
{
    for (int64_t row = 0; target && source && bytes && row < rows; row++)
        memcpy(target + row * target_step, source + row * source_step, bytes);
}

static void compute_split(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    graft_dtype dtype = graft_value_dtype(kit_input(call, 0));
    graft_ints shape = kit_input_shape(call, 0);
    int axis = axis_of(call, (int)shape.count), parts = graft_node_output_count(node);
    const graft_dim *sizes = split_sizes(call, graft_dim_of(shape.items[axis]), parts);
    const char *x = graft_call_input(call, 0, dtype);
    size_t slab = kit_shape_product(shape, axis + 1, shape.count) * graft_dtype_size(dtype);
    int64_t rows = kit_shape_product(shape, 0, axis);
    for (int i = 0; x && i < parts; i++) {
        size_t bytes = sizes[i].size * slab;
        copy_rows(graft_call_output(call, i, dtype), bytes, x, shape.items[axis] * slab, rows, bytes);
        x += bytes;
    }
}

static void set_joined_items(graft_call *call, const struct dims *shape, int axis)
{
    int64_t count = item_count(call, shape), done = 0, rows = dims_product(shape, 0, axis).size;
    if (count == 0)
        return;
    graft_dim items[GRAFT_MAX_ITEMS];
    for (int64_t row = 0; row < rows; row++) {
        for (int input = 0; input < graft_node_input_count(graft_call_node(call)); input++) {
            const graft_value *part = kit_input(call, input);
            graft_dim part_count = graft_value_count(part);
            if (!graft_dim_is_static(part_count))
                return;
            for (int64_t i = 0, width = part_count.size / rows; i < width && done < count; i++)
                items[done++] = graft_value_item(part, row * width + i);
        }
    }
    graft_call_set_items(call, 0, items, count);
}

/* The extent of the result on an axis other than the joined one. ONNX Runtime skips the checks for an empty part, and
 * callers do feed an empty cache of another batch size. So only a part that cannot be empty gives the others. */
static graft_dim shared_extent(graft_call *call, int joined, int axis)
{
    graft_dim certain = graft_dim_unknown(), possible = graft_dim_unknown();
    bool has_certain = false, has_possible = false;
    for (int input = 0; input < graft_node_input_count(graft_call_node(call)); input++) {
        graft_dim length = graft_value_dim(kit_input(call, input), joined);
        graft_dim extent = graft_value_dim(kit_input(call, input), axis);
        if (graft_dim_at_most(graft_dim_of(1), length)) {
            graft_call_require(call, GRAFT_DIMS_EQUAL, certain, extent);
            merge_extent(call, &certain, extent);
            has_certain = true;
        } else if (!graft_dim_is(length, 0)) {
            possible = !has_possible || graft_dim_equal(possible, extent) ? extent : graft_dim_unknown();
            has_possible = true;
        }
    }
    if (has_certain)
        return certain;
    if (has_possible)
        return possible;
    /* Where all are empty, nothing says whose extent counts. */
    graft_dim first = graft_value_dim(kit_input(call, 0), axis);
    for (int input = 1; input < graft_node_input_count(graft_call_node(call)); input++)
        kit_expect_equal(call, "extents of the empty parts", first, graft_value_dim(kit_input(call, input), axis));
    return first;
}

static void infer_concat(graft_call *call)
{
    int inputs = graft_node_input_count(graft_call_node(call)), rank = -1;
    for (int input = 0; input < inputs && rank < 0; input++)
        rank = graft_value_rank(kit_input(call, input));
    int joined = axis_of(call, rank);
    if (joined < 0)
        return;
    struct dims shape = {.count = rank};
    for (int input = 0; input < inputs; input++) {
        const graft_value *part = kit_input(call, input);
        if (!ENSURE(call, part && (graft_value_rank(part) < 0 || graft_value_rank(part) == rank),
                    "input %d does not have rank %d", input, rank))
            return;
        shape.at[joined] = graft_dim_add(shape.at[joined], graft_value_dim(part, joined));
    }
    for (int axis = 0; axis < rank; axis++)
        if (axis != joined)
            shape.at[axis] = shared_extent(call, joined, axis);
    set_dims(call, 0, &shape);
    set_joined_items(call, &shape, joined);
}

/* An input fills `width` elements from `start` on in each `row` of the output. */
struct stripe {
    int64_t row, start, width;
};

/* How many of the input's elements lie before a position of the output. */
static int64_t elements_before(struct stripe stripe, int64_t position)
{
    return position / stripe.row * stripe.width + CLAMP(position % stripe.row - stripe.start, 0, stripe.width);
}

static void copy_stripe(graft_call *call, int input, struct stripe stripe, char *y)
{
    size_t size = graft_dtype_size(output_dtype(call));
    int64_t first, count;
    graft_call_range(call, &first, &count);
    int64_t from = elements_before(stripe, first), to = elements_before(stripe, first + count);
    char *x = from < to ? graft_call_scratch(call, to - from, size) : NULL;
    if (!read_elements(call, input, from, to - from, x))
        return;
    for (int64_t at = from, run; at < to; at += run) {
        run = MIN(stripe.width - at % stripe.width, to - at);
        int64_t position = at / stripe.width * stripe.row + stripe.start + at % stripe.width;
        memcpy(y + (position - first) * size, x + (at - from) * size, run * size);
    }
}

static void compute_concat(graft_call *call)
{
    graft_ints shape = graft_call_shape(call, 0);
    char *y = graft_call_output(call, 0, output_dtype(call));
    if (!y)
        return;
    int axis = axis_of(call, (int)shape.count);
    struct stripe stripe = {.row = kit_shape_product(shape, axis, shape.count)};
    for (int input = 0; stripe.row && input < graft_node_input_count(graft_call_node(call)); input++) {
        stripe.width = kit_shape_product(kit_input_shape(call, input), axis, shape.count);
        copy_stripe(call, input, stripe, y);
        stripe.start += stripe.width;
    }
}

// clang-format off
FAMILY(slice,
    OP(Expand, GRAFT_OP_MOVES_DATA | LAZY, infer_expand, compute_expand, .map_axes = map_expand),
    OP(Slice,  GRAFT_OP_MOVES_DATA | LAZY, infer_slice,  compute_slice, .is_default = is_slice_default,
       .map_axes = map_slice),
    OP(Split,  GRAFT_OP_MOVES_DATA,        infer_split,  compute_split, .map_axes = kit_map_axis),
    OP(Concat, GRAFT_OP_MOVES_DATA | LAZY, infer_concat, compute_concat, .map_axes = map_concat));
