/* A Concat that puts together what was cut apart on the same axis. All outputs of a Split, in order, are its input.
 * Adjacent Slices of one tensor are that tensor, or one Slice. Where the Concat stays, nothing else may read the parts:
 * the cut would stay too, and a runtime can no longer make it in place once the whole has a second reader. */
#include "pieces.h"

/* Each of these looks at the inputs from `first` on, and gives how many of them `joined` stands for, or 0.
 * `joined` stays NULL for a run that is better left as it is. */

static int join_split(const graft_node *concat, int first, const graft_value **joined)
{
    const graft_node *split = graft_value_producer(graft_node_input(concat, first));
    if (!graft_node_is(split, "Split") || !graft_node_knows(split, "axis") || front_axis(split) != front_axis(concat))
        return 0;
    for (int i = 0; i < graft_node_output_count(split); i++)
        if (!graft_node_output(split, i) || graft_node_input(concat, first + i) != graft_node_output(split, i))
            return 0;
    int count = graft_node_output_count(split);
    bool is_private = true;
    for (int i = 0; i < count; i++)
        is_private &= graft_value_use_count(graft_node_output(split, i)) == 1;
    if (is_private || count == graft_node_input_count(concat))
        *joined = graft_node_input(split, 0);
    return count;
}

static bool read_part(const graft_node *concat, int index, piece *part)
{
    return read_piece(graft_value_producer(graft_node_input(concat, index)), part) && !part->drops_axis &&
           part->axis == front_axis(concat);
}

static int join_slices(graft_patch *patch, const graft_node *concat, int first, const graft_value **joined)
{
    piece run, next;
    int count = 1;
    if (!read_part(concat, first, &run))
        return 0;
    bool is_private = graft_value_use_count(graft_node_input(concat, first)) == 1;
    for (; read_part(concat, first + count, &next) && next.whole == run.whole && graft_dim_equal(next.start, run.end);
         count++) {
        run.end = next.end;
        is_private &= graft_value_use_count(graft_node_input(concat, first + count)) == 1;
    }
    if (graft_dim_is(run.start, 0) && graft_dim_equal(run.end, graft_value_dim(run.whole, run.axis))) {
        if (is_private || count == graft_node_input_count(concat))
            *joined = run.whole;
    } else if (count > 1 && is_private && graft_dim_is_static(run.start) && graft_dim_is_static(run.end)) {
        cut cuts[GRAFT_MAX_RANK];
        for (int axis = 0; axis < GRAFT_MAX_RANK; axis++)
            cuts[axis] = axis == run.axis ? (cut){run.start.size, run.end.size, 1} : WHOLE_AXIS;
        *joined = sliced(patch, run.whole, cuts);
    }
    return count;
}

static graft_outcome rejoin(graft_match *match, graft_patch *patch)
{
    const graft_node *concat = graft_match_root(match);
    int total = graft_node_input_count(concat), kept = 0;
    const graft_value **parts = graft_match_scratch(match, total, sizeof(const graft_value *));
    for (int i = 0; i < total;) {
        const graft_value *joined = NULL;
        int count = join_split(concat, i, &joined);
        count = count ? count : join_slices(patch, concat, i, &joined);
        if (joined) {
            parts[kept++] = joined;
            i += count;
        } else {
            for (int end = i + (count ? count : 1); i < end; i++)
                parts[kept++] = graft_node_input(concat, i);
        }
    }
    if (kept == total)
        return graft_decline(match, "no neighbours join up");
    return graft_patch_replace_root(patch, kit_concat(patch, graft_node_int(concat, "axis"), parts, kept));
}

GRAFT_PASS_PLUGIN("rejoin-parts", .summary = "Removes a Concat of the parts of a Split, or of adjacent Slices",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Concat(_, _, ...)", rejoin)))
