/* Sequences and optionals whose parts are known give way to the parts themselves.
 *
 * Every way to build such a sequence first becomes a SequenceConstruct. Its readers then take their parts directly, or
 * become a Concat, and it is left unused. A tensor that is split and joined again is only rearranged. */
#include <graft/kit/pass.h>

/* Each insertion copies the list, so a limit keeps the cost linear. */
enum { MOST_PARTS = 256 };

static graft_outcome construct(graft_patch *patch, const graft_value *const *parts, int count)
{
    return graft_patch_replace_root(patch,
                                    graft_draft_output(graft_patch_node(patch, "SequenceConstruct", parts, count), 0));
}

/* From 0, or -1 if it is not a constant below `end`. Negative positions count from `count`. */
static int position_in(const graft_value *position, int count, int end, int omitted)
{
    const graft_tensor *constant = graft_value_constant(position);
    if (position && graft_tensor_count(constant) != 1)
        return -1;
    int64_t index = position ? graft_tensor_int(constant, 0) : omitted;
    index += index < 0 ? count : 0;
    return index >= 0 && index < end ? (int)index : -1;
}

static graft_outcome take_part(graft_match *match, graft_patch *patch)
{
    const graft_node *list = graft_match_node(match, "list");
    int count = graft_node_input_count(list),
        index = position_in(graft_match_value(match, "position"), count, count, 0);
    if (index < 0)
        return graft_decline(match, "the position is not a constant within the sequence");
    return graft_patch_replace_root(patch, graft_node_input(list, index));
}

static graft_outcome edit_list(graft_match *match, graft_patch *patch)
{
    const graft_node *edit = graft_match_root(match), *list = graft_match_node(match, "list");
    const graft_value *inserted = graft_node_operand(edit, "tensor"), *parts[MOST_PARTS + 1];
    int count = graft_node_input_count(list), end = count + (inserted != NULL), length = 0;
    int index = position_in(graft_node_operand(edit, "position"), count, end, end - 1);
    if (index < 0)
        return graft_decline(match, "the position is not a constant within the sequence");
    if (count > MOST_PARTS || (count == 1 && !inserted))
        return graft_decline(match, "the result would be empty or too long");
    for (int i = 0; i < index; i++)
        parts[length++] = graft_node_input(list, i);
    if (inserted)
        parts[length++] = inserted;
    for (int i = inserted ? index : index + 1; i < count; i++)
        parts[length++] = graft_node_input(list, i);
    return construct(patch, parts, length);
}

/* Parts that are stacked on any axis but a new last one are their Concat in another shape, which spares an Unsqueeze
 * for each. NULL where that does not serve, or where those would merge with the nodes before them. */
static const graft_value *stack_by_reshape(graft_patch *patch, const graft_node *join, const graft_value *const *parts,
                                           int count)
{
    const graft_value *y = graft_node_output(join, 0);
    int rank = graft_value_rank(y);
    int64_t axis = graft_node_int(join, "axis");
    axis += axis < 0 ? rank : 0;
    if (count < 2 || axis < 0 || axis >= rank - 1)
        return NULL;
    for (int i = 0; i < count; i++)
        if (!kit_same_shape(parts[i], parts[0]) ||
            graft_node_is(graft_value_producer(parts[i]), KIT_RESHAPE_OPS "|Gather"))
            return NULL;
    return kit_reshape_as(patch, kit_concat(patch, axis, parts, count), rank, graft_type_dims(graft_value_type(y)),
                          KIT_NO_AXIS);
}

static graft_outcome join_parts(graft_match *match, graft_patch *patch)
{
    const graft_node *join = graft_match_root(match), *list = graft_match_node(match, "list");
    int count = graft_node_input_count(list);
    int64_t axis = graft_node_int(join, "axis");
    const graft_value **parts = graft_match_scratch(match, count, sizeof(void *));
    for (int i = 0; i < count; i++)
        parts[i] = graft_node_input(list, i);
    bool stacks = graft_node_int(join, "new_axis");
    const graft_value *stacked = stacks ? stack_by_reshape(patch, join, parts, count) : NULL;
    if (stacked)
        return graft_patch_replace_root(patch, stacked);
    for (int i = 0; stacks && i < count; i++)
        parts[i] = kit_over_axes(patch, "Unsqueeze", parts[i], KIT_INTS(axis));
    return graft_patch_replace_root(patch, kit_concat(patch, axis, parts, count));
}

/* `x` with its axis `from` at `to`. */
static const graft_value *move_axis(graft_patch *patch, const graft_value *x, int from, int to)
{
    kit_permutation order = {.rank = graft_value_rank(x)};
    for (int axis = 0, next = 0; axis < order.rank; axis++) {
        next += axis != to && next == from;
        order.from[axis] = axis == to ? from : next++;
    }
    return kit_transpose(patch, x, &order);
}

/* `x` with `axis` as two: one that counts the parts, and theirs. NULL unless they are equal, and a constant says it. */
static const graft_value *count_parts_apart(graft_patch *patch, const graft_value *x, int axis,
                                            const graft_value *sizes)
{
    graft_dim width = graft_dim_of(sizes ? graft_tensor_int(graft_value_constant(sizes), 0) : 1);
    graft_dim count = graft_dim_div(graft_value_dim(x, axis), width), dims[GRAFT_MAX_RANK];
    if ((sizes && !kit_all_same(sizes)) || !graft_dim_equal(graft_dim_mul(count, width), graft_value_dim(x, axis)))
        return NULL;
    for (int i = 0; i <= graft_value_rank(x); i++)
        dims[i] = graft_value_dim(x, i - (i > axis));
    dims[axis] = count;
    dims[axis + 1] = width;
    return width.size > 0 ? kit_reshape_as(patch, x, graft_value_rank(x) + 1, dims, KIT_NO_AXIS) : NULL;
}

/* With the parts counted along an axis of their own, joining them moves that axis to where they are joined. */
static graft_outcome rejoin_split(graft_match *match, graft_patch *patch)
{
    const graft_node *split = graft_match_root(match), *join = kit_only_reader(graft_node_output(split, 0));
    if (!graft_node_is(join, "ConcatFromSequence"))
        return graft_decline(match, "the parts are not just joined again");
    const graft_value *y = graft_node_output(join, 0);
    const graft_value *x = graft_match_value(match, "x"), *sizes = graft_match_value(match, "sizes");
    bool keeps = graft_node_int(split, "keepdims"), stacks = graft_node_int(join, "new_axis");
    int rank = graft_value_rank(x), joined_rank = rank - !keeps + stacks;
    if (rank < 1 || rank == GRAFT_MAX_RANK || (sizes && !keeps))
        return graft_decline(match, "the rank of the parts is not known");
    int from = (int)graft_node_int(split, "axis"), to = (int)graft_node_int(join, "axis");
    from += from < 0 ? rank : 0;
    to += to < 0 ? joined_rank : 0;
    if (keeps && !stacks && from == to)
        return graft_patch_replace(patch, y, x);
    if (stacks) {
        x = keeps ? count_parts_apart(patch, x, from, sizes) : x;
        return x ? graft_patch_replace(patch, y, move_axis(patch, x, from, to))
                 : graft_decline(match, "the parts are not known to be equally wide");
    }
    if (sizes && !kit_all_equal_to(sizes, 1))
        return graft_decline(match, "the parts may be wider than 1");
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < joined_rank; axis++)
        dims[axis] = keeps && axis == from ? graft_dim_of(1) : graft_value_dim(x, axis + (!keeps && axis >= from));
    dims[to] = graft_dim_mul(dims[to], graft_value_dim(x, from));
    x = move_axis(patch, x, from, to - (keeps && to > from));
    const graft_value *joined = kit_reshape_as(patch, x, joined_rank, dims, KIT_NO_AXIS);
    return joined ? graft_patch_replace(patch, y, joined)
                  : graft_decline(match, "no constant says the shape of the result");
}

static bool is_taken_apart(const graft_value *sequence)
{
    for (const graft_use *use = graft_value_first_use(sequence); use; use = graft_use_next(use)) {
        const graft_node *user = graft_use_node(use);
        bool takes_part = graft_node_is(user, "SequenceAt") && graft_value_constant(graft_node_input(user, 1));
        if (graft_node_graph(user) != graft_value_graph(sequence) ||
            !(takes_part || graft_node_is(user, "ConcatFromSequence|SequenceLength")))
            return false;
    }
    return true;
}

/* Returns the number of parts, or 0 if their sizes are not known. */
static int split_sizes(const graft_value *split, graft_dim extent, int64_t sizes[MOST_PARTS])
{
    const graft_tensor *given = graft_value_constant(split);
    int64_t count = graft_tensor_count(given);
    if (graft_value_rank(split) == 1)
        return count <= MOST_PARTS && graft_tensor_read(given, 0, count, GRAFT_INT64, sizes) ? (int)count : 0;
    int64_t chunk = split ? graft_tensor_int(given, 0) : 1, left = extent.size;
    for (count = 0; chunk > 0 && left > 0 && count < MOST_PARTS; left -= sizes[count++])
        sizes[count] = chunk < left ? chunk : left;
    return left ? 0 : (int)count;
}

static graft_outcome split_to_parts(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    const graft_value *x = graft_match_value(match, "x"), *split = graft_match_value(match, "split"),
                      *parts[MOST_PARTS];
    int64_t axis = graft_node_int(node, "axis"), sizes[MOST_PARTS];
    int count = split_sizes(split, graft_value_dim(x, (int)axis), sizes);
    if (!count)
        return graft_decline(match, "the number of parts is not known, or too large");
    if (!is_taken_apart(graft_node_output(node, 0)))
        return graft_decline(match, "the sequence is needed as a sequence");
    /* Runtimes disagree on whether keepdims counts beside a `split`. */
    bool squeezes = !graft_node_int(node, "keepdims");
    if (squeezes && split)
        return graft_decline(match, "it has both a split and keepdims 0");
    graft_draft *draft = kit_split(patch, x, axis, sizes, count);
    for (int i = 0; i < count; i++)
        parts[i] = squeezes ? kit_over_axes(patch, "Squeeze", graft_draft_output(draft, i), KIT_INTS(axis))
                            : graft_draft_output(draft, i);
    return construct(patch, parts, count);
}

static graft_outcome unwrap(graft_match *match, graft_patch *patch)
{
    graft_kind kind = graft_type_kind(graft_value_type(graft_match_value(match, "x")));
    if (kind != GRAFT_KIND_TENSOR && kind != GRAFT_KIND_SEQUENCE)
        return graft_decline(match, "the optional may be empty");
    if (graft_node_is(graft_match_root(match), "OptionalGetElement"))
        return graft_patch_replace_root(patch, graft_match_value(match, "x"));
    return graft_patch_replace_root(patch,
                                    graft_patch_tensor(patch, GRAFT_BOOL, (graft_ints){0}, GRAFT_INT64, &(int64_t){1}));
}

GRAFT_PASS_PLUGIN("sequence-ops", .summary = "Turns sequence and optional ops into Split, Concat or nothing",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(
                      GRAFT_RULE("SequenceAt(list=SequenceConstruct(...):shared, position)", take_part),
                      GRAFT_RULE("SequenceInsert|SequenceErase(list=SequenceConstruct|SequenceEmpty(...):shared, ...)",
                                 edit_list),
                      GRAFT_RULE("ConcatFromSequence(list=SequenceConstruct(...):shared)", join_parts),
                      GRAFT_RULE("SplitToSequence(x, sizes?)", rejoin_split),
                      GRAFT_RULE("SplitToSequence(x, split:const?)", split_to_parts),
                      GRAFT_RULE("OptionalGetElement|OptionalHasElement(Optional?(x):shared)", unwrap)))
