/* Slice(Slice(x)) as one Slice. Where both cut the same axis, both must go forward and count from the front, which they
 * can always do if the extent is a number.
 * A chain is merged at once from its end, because each step would have the extents after it inferred again. */
#include "pieces.h"

#include <string.h>

static bool counts_from_front(cut range)
{
    return range.start >= 0 && range.end >= 0 && range.step > 0;
}

/* Where an index into the result of `first` lies in its input. */
static int64_t source_index(cut first, int64_t index)
{
    return index > (INT64_MAX - first.start) / first.step ? INT64_MAX : first.start + index * first.step;
}

/* Makes `cuts`, which apply to the result of `node`, apply to its input. False, with no change, if that cannot be. */
static bool pull_back(const graft_node *node, cut *cuts)
{
    cut both[GRAFT_MAX_RANK];
    int rank = graft_value_rank(graft_node_input(node, 0));
    if (!read_cuts(node, both))
        return false;
    for (int axis = 0; axis < rank; axis++) {
        cut first = both[axis], second = cuts[axis];
        if (is_whole(first) || is_whole(second)) {
            both[axis] = is_whole(first) ? second : first;
            continue;
        }
        if (!counts_from_front(first) || !counts_from_front(second) || first.step > INT32_MAX / second.step)
            return false;
        int64_t end = source_index(first, second.end);
        both[axis] =
            (cut){source_index(first, second.start), end < first.end ? end : first.end, first.step * second.step};
    }
    memcpy(cuts, both, (size_t)rank * sizeof *cuts);
    return true;
}

static graft_outcome merge(graft_match *match, graft_patch *patch)
{
    const graft_node *last = graft_match_root(match), *next = kit_only_reader(graft_node_output(last, 0));
    const graft_value *x = graft_node_input(last, 0);
    cut cuts[GRAFT_MAX_RANK];
    if (graft_node_input(next, 0) == graft_node_output(last, 0) && read_cuts(next, cuts) && pull_back(last, cuts))
        return graft_decline(match, "the Slice that reads it takes it in");
    if (!read_cuts(last, cuts))
        return graft_decline(match, "an operand or the rank is not known");
    while (pull_back(graft_value_producer(x), cuts))
        x = graft_node_input(graft_value_producer(x), 0);
    if (x == graft_node_input(last, 0))
        return graft_decline(match, "the first is not known, or both cut one axis and not forward from its front");
    return graft_patch_replace_root(patch, sliced(patch, x, cuts));
}

GRAFT_PASS_PLUGIN("slice-chains", .summary = "Merges consecutive Slices", .promise = GRAFT_PROMISE_EXACT,
                  .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Slice(Slice(_, ...):shared, ...)", merge)))
