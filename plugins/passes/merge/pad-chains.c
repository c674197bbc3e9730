/* Pad(Pad(x)) as one Pad, where both have one mode and one value, and neither crops.
 * A reflection or wrap of padding is not that of x, so in those modes the two must work on different axes. */
#include <graft/kit/pass.h>

#include <math.h>
#include <string.h>

static bool fill_alike(const graft_node *a, const graft_node *b)
{
    const graft_value *operand = graft_node_operand(a, "constant_value");
    if (operand && operand == graft_node_operand(b, "constant_value"))
        return true;
    double value = graft_node_float(a, "constant_value");
    bool is_exact = graft_dtype_is_float(graft_value_dtype(graft_node_input(a, 0))) || fabs(value) < 0x1p53;
    return is_exact && value == graft_node_float(b, "constant_value");
}

static graft_outcome merge(graft_match *match, graft_patch *patch)
{
    const graft_node *first = graft_match_node(match, "first"), *second = graft_match_root(match);
    const graft_value *x = graft_match_value(match, "x");
    const char *mode = graft_node_string(first, "mode");
    int64_t pads[2 * GRAFT_MAX_RANK];
    kit_padding earlier, later;
    int rank = graft_value_rank(x);
    bool is_constant = strcmp(mode, "constant") == 0, adds_up = is_constant || strcmp(mode, "edge") == 0;
    if (strcmp(mode, graft_node_string(second, "mode")) != 0 || (is_constant && !fill_alike(first, second)))
        return graft_decline(match, "they fill differently");
    if (rank < 1 || !kit_read_padding(first, rank, &earlier) || !kit_read_padding(second, rank, &later))
        return graft_decline(match, "one crops, or the rank is not known");
    for (int axis = 0; axis < rank; axis++) {
        if (!adds_up && earlier.before[axis] + earlier.after[axis] && later.before[axis] + later.after[axis])
            return graft_decline(match, "both %s axis %d", mode, axis);
        pads[axis] = earlier.before[axis] + later.before[axis];
        pads[rank + axis] = earlier.after[axis] + later.after[axis];
    }
    graft_draft *both = graft_patch_copy(patch, first);
    if (graft_node_has(first, "axes"))
        graft_draft_set_input_count(both, 3);
    graft_draft_set_ints(both, "pads", (graft_ints){pads, (int64_t)2 * rank});
    return graft_patch_replace_root(patch, graft_draft_output(both, 0));
}

GRAFT_PASS_PLUGIN("pad-chains", .summary = "Merges consecutive Pads", .promise = GRAFT_PROMISE_EXACT,
                  .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Pad(first=Pad(x, ...), ...)", merge)))
