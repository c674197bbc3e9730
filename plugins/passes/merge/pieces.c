#include "pieces.h"

bool is_whole(cut range)
{
    return range.start == 0 && range.end == INT64_MAX && range.step == 1;
}

static int64_t within(int64_t index, int64_t extent)
{
    if (index < 0)
        return index < -extent ? 0 : index + extent;
    return index < extent ? index : extent;
}

static cut settled(cut range, graft_dim extent)
{
    if (!graft_dim_is_static(extent) || range.step < 0)
        return range;
    range = (cut){within(range.start, extent.size), within(range.end, extent.size), range.step};
    return range.start == 0 && range.end == extent.size && range.step == 1 ? WHOLE_AXIS : range;
}

bool read_cuts(const graft_node *node, cut *cuts)
{
    const graft_value *x = graft_node_input(node, 0);
    int rank = graft_value_rank(x);
    if (!graft_node_is(node, "Slice") || rank < 0 || !graft_node_knows(node, "starts") ||
        !graft_node_knows(node, "ends") || !graft_node_knows(node, "axes") || !graft_node_knows(node, "steps"))
        return false;
    graft_ints starts = graft_node_ints(node, "starts"), ends = graft_node_ints(node, "ends");
    graft_ints axes = graft_node_ints(node, "axes"), steps = graft_node_ints(node, "steps");
    for (int axis = 0; axis < rank; axis++)
        cuts[axis] = WHOLE_AXIS;
    for (int i = 0; i < starts.count; i++) {
        int64_t axis = i < axes.count ? axes.items[i] : i;
        if (i >= ends.count || axis < -rank || axis >= rank)
            return false;
        cut range = {starts.items[i], ends.items[i], i < steps.count ? steps.items[i] : 1};
        cuts[axis < 0 ? axis + rank : axis] = settled(range, graft_value_dim(x, (int)axis));
    }
    return true;
}

const graft_value *sliced(graft_patch *patch, const graft_value *x, const cut *cuts)
{
    int64_t starts[GRAFT_MAX_RANK], ends[GRAFT_MAX_RANK], axes[GRAFT_MAX_RANK], steps[GRAFT_MAX_RANK], count = 0;
    bool has_steps = false;
    for (int axis = 0; axis < graft_value_rank(x); axis++) {
        if (is_whole(cuts[axis]))
            continue;
        starts[count] = cuts[axis].start;
        ends[count] = cuts[axis].end;
        steps[count] = cuts[axis].step;
        axes[count++] = axis;
        has_steps |= cuts[axis].step != 1;
    }
    if (!count)
        return x;
    graft_draft *slice = KIT_DRAFT(patch, "Slice", x);
    graft_draft_set_ints(slice, "starts", (graft_ints){starts, count});
    graft_draft_set_ints(slice, "ends", (graft_ints){ends, count});
    graft_draft_set_ints(slice, "axes", (graft_ints){axes, count});
    if (has_steps)
        graft_draft_set_ints(slice, "steps", (graft_ints){steps, count});
    return graft_draft_output(slice, 0);
}

int front_axis(const graft_node *node)
{
    int axis = (int)graft_node_int(node, "axis"), rank = graft_value_rank(graft_node_input(node, 0));
    return axis < 0 && rank > 0 ? axis + rank : axis;
}

/* Where a Slice's index falls on an axis whose extent may be dynamic. */
static graft_dim position(int64_t index, graft_dim extent)
{
    if (index >= INT32_MAX && !graft_dim_is_static(extent))
        return extent;
    if (index <= -INT32_MAX)
        return graft_dim_of(0);
    if (index < 0)
        return graft_dim_max(graft_dim_add(extent, graft_dim_of(index)), graft_dim_of(0));
    return graft_dim_min(graft_dim_of(index), extent);
}

static bool read_sliced_piece(const graft_node *node, piece *part)
{
    cut cuts[GRAFT_MAX_RANK];
    int count = 0;
    if (!read_cuts(node, cuts))
        return false;
    for (int axis = 0; axis < graft_value_rank(part->whole); axis++) {
        if (is_whole(cuts[axis]))
            continue;
        if (count++ || cuts[axis].step != 1)
            return false;
        part->axis = axis;
        part->start = position(cuts[axis].start, graft_value_dim(part->whole, axis));
        part->end = position(cuts[axis].end, graft_value_dim(part->whole, axis));
    }
    return count == 1 && graft_dim_at_most(part->start, part->end);
}

static bool read_gathered_piece(const graft_node *node, piece *part)
{
    const graft_tensor *indices = graft_value_constant(graft_node_input(node, 1));
    int64_t count = graft_tensor_count(indices), rank = graft_tensor_shape(indices).count;
    if (count < 1 || rank > 1 || !graft_node_knows(node, "axis") || graft_value_rank(part->whole) < 0)
        return false;
    int64_t first = graft_tensor_int(indices, 0);
    if (first >= INT32_MAX || first <= -INT32_MAX || (first < 0 && first + count > 0))
        return false;
    for (int64_t i = 1; i < count; i++)
        if (graft_tensor_int(indices, i) != first + i)
            return false;
    part->axis = front_axis(node);
    part->start =
        graft_dim_add(graft_dim_of(first), first < 0 ? graft_value_dim(part->whole, part->axis) : graft_dim_of(0));
    part->end = graft_dim_add(part->start, graft_dim_of(count));
    part->drops_axis = rank == 0;
    return true;
}

bool read_piece(const graft_node *node, piece *part)
{
    *part = (piece){.whole = graft_node_input(node, 0)};
    return graft_node_is(node, "Gather") ? read_gathered_piece(node, part) : read_sliced_piece(node, part);
}
