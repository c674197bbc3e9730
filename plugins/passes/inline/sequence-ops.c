/* Sequences and optionals whose parts are known give way to the parts themselves.
 *
 * Every way to build such a sequence first becomes a SequenceConstruct. Its readers then take their parts directly, or
 * become a Concat, and it is left unused. */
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

static graft_outcome join_parts(graft_match *match, graft_patch *patch)
{
    const graft_node *join = graft_match_root(match), *list = graft_match_node(match, "list");
    int count = graft_node_input_count(list);
    int64_t axis = graft_node_int(join, "axis");
    const graft_value **parts = graft_match_scratch(match, count, sizeof(void *));
    for (int i = 0; i < count; i++) {
        const graft_value *part = graft_node_input(list, i);
        parts[i] = graft_node_int(join, "new_axis") ? kit_over_axes(patch, "Unsqueeze", part, KIT_INTS(axis)) : part;
    }
    return graft_patch_replace_root(patch, kit_concat(patch, axis, parts, count));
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
                      GRAFT_RULE("SplitToSequence(x, split:const?)", split_to_parts),
                      GRAFT_RULE("OptionalGetElement|OptionalHasElement(Optional?(x):shared)", unwrap)))
