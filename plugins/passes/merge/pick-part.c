/* A Slice, Gather or Split that takes back exactly what went into a Concat reads that part itself. */
#include "pieces.h"

/* Each reader searches the parts, so without a limit many readers of a wide Concat would take quadratic time. */
enum { MOST_PARTS_SEARCHED = 64 };

static const graft_value *part_at(const graft_node *concat, const piece *wanted)
{
    graft_dim start = graft_dim_of(0);
    for (int i = 0; i < graft_node_input_count(concat) && i < MOST_PARTS_SEARCHED; i++) {
        graft_dim end = graft_dim_add(start, graft_value_dim(graft_node_input(concat, i), wanted->axis));
        if (graft_dim_equal(start, wanted->start) && graft_dim_equal(end, wanted->end))
            return graft_node_input(concat, i);
        start = end;
    }
    return NULL;
}

/* Runtimes skip an empty part without checking its other extents, and cutting it out again gives it those of the rest.
 */
static bool comes_back_unchanged(const graft_node *concat, const graft_value *part)
{
    int joined = front_axis(concat);
    if (graft_dim_at_most(graft_dim_of(1), graft_value_dim(part, joined)))
        return true;
    const graft_value *whole = graft_node_output(concat, 0);
    for (int axis = 0; axis < graft_value_rank(whole); axis++)
        if (axis != joined && !graft_dim_equal(graft_value_dim(part, axis), graft_value_dim(whole, axis)))
            return false;
    return graft_value_rank(whole) >= 0;
}

static graft_outcome pick_one(graft_match *match, graft_patch *patch)
{
    const graft_node *concat = graft_match_node(match, "concat");
    piece wanted;
    if (!read_piece(graft_match_root(match), &wanted) || wanted.axis != front_axis(concat))
        return graft_decline(match, "it does not take one range of the joined axis");
    const graft_value *part = part_at(concat, &wanted);
    if (!part)
        return graft_decline(match, "its range is not that of a part");
    if (!comes_back_unchanged(concat, part))
        return graft_decline(match, "the part may be empty, and then have other extents");
    return graft_patch_replace_root(
        patch, wanted.drops_axis ? kit_over_axes(patch, "Squeeze", part, KIT_INTS(wanted.axis)) : part);
}

static graft_outcome pick_all(graft_match *match, graft_patch *patch)
{
    const graft_node *split = graft_match_root(match), *concat = graft_match_node(match, "concat");
    int count = graft_node_output_count(split), axis = front_axis(split);
    if (axis != front_axis(concat) || count != graft_node_input_count(concat))
        return graft_decline(match, "its axis or number of parts is another");
    const graft_value **parts = graft_match_scratch(match, count, sizeof(const graft_value *));
    for (int i = 0; i < count; i++) {
        parts[i] = graft_node_input(concat, i);
        if (!graft_dim_equal(graft_value_dim(parts[i], axis), graft_value_dim(graft_node_output(split, i), axis)))
            return graft_decline(match, "part %d may have another size", i);
        if (!comes_back_unchanged(concat, parts[i]))
            return graft_decline(match, "part %d may be empty, and then have other extents", i);
    }
    return kit_replace_outputs(patch, split, parts);
}

GRAFT_PASS_PLUGIN("pick-part", .summary = "Reads a part of a Concat directly, in place of cutting it out again",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Slice|Gather(concat=Concat(...):shared, ...)", pick_one),
                                       GRAFT_RULE("Split(concat=Concat(...):shared, ...)", pick_all)))
