/* Slice(Slice(x)) as one Slice. Where both cut the same axis, both must go forward and count from the front, which they
 * can always do if the extent is a number. */
#include "plugins/passes/common/common.h"
#include "plugins/passes/common/cuts.h"

static bool counts_from_front(cut range)
{
    return range.start >= 0 && range.end >= 0 && range.step > 0;
}

/* Where an index into the result of `first` lies in its input. */
static int64_t source_index(cut first, int64_t index)
{
    return index > (INT64_MAX - first.start) / first.step ? INT64_MAX : first.start + index * first.step;
}

static graft_outcome merge(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    cut cuts[GRAFT_MAX_RANK], later[GRAFT_MAX_RANK];
    if (!read_cuts(graft_match_node(match, "first"), cuts) || !read_cuts(graft_match_root(match), later))
        return graft_decline(match, "an operand or the rank is not known");
    for (int axis = 0; axis < graft_value_rank(x); axis++) {
        cut first = cuts[axis], second = later[axis];
        if (is_whole(first) || is_whole(second)) {
            cuts[axis] = is_whole(first) ? second : first;
            continue;
        }
        if (!counts_from_front(first) || !counts_from_front(second) || first.step > INT32_MAX / second.step)
            return graft_decline(match, "both cut axis %d, and one goes backward or counts from its end", axis);
        int64_t end = source_index(first, second.end);
        cuts[axis] =
            (cut){source_index(first, second.start), end < first.end ? end : first.end, first.step * second.step};
    }
    return graft_patch_replace_root(patch, sliced(patch, x, cuts));
}

GRAFT_PASS_PLUGIN("slice-chains", .summary = "Merges consecutive Slices", .promise = GRAFT_PROMISE_EXACT,
                  .rules = GRAFT_RULES(GRAFT_RULE("Slice(first=Slice(x, ...):shared, ...)", merge)))
