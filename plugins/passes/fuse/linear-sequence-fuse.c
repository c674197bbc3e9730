/* A run of Mul, Div, Add and Sub with constants = x * M + A, without the step that would change nothing.
 * x is the data that enters the run, and M and A are the merged factor and shift.
 *
 * Needs floats, constants that keep the shape of x, inner results that nothing else reads, and M and A no larger than
 * the largest constant of the run. The run ends after a large shift: (x + 1e8) - 1e8 rounds on purpose, and
 * (1 - mask) * -1e38 must stay exactly 0 where the mask is 1. Dequantizations keep the form that runtimes know.
 */
#include "steps.h"

#include <glib.h>

typedef struct run {
    kit_linear_step all;
    const graft_value *end;
    int length;
    int64_t largest; /* the most elements in one of its constants */
} run;

static int64_t count_of(const graft_value *constant)
{
    return graft_tensor_count(graft_value_constant(constant));
}

/* The number of elements that two constants broadcast to. */
static double joint_count(const graft_value *a, const graft_value *b)
{
    double count = 1;
    for (int axis = -MAX(graft_value_rank(a), graft_value_rank(b)); axis < 0; axis++)
        count *= (double)MAX(-axis <= graft_value_rank(a) ? graft_value_dim(a, axis).size : 1,
                             -axis <= graft_value_rank(b) ? graft_value_dim(b, axis).size : 1);
    return count;
}

static kit_refusal extend_run(graft_match *match, graft_patch *patch, run *so_far, const graft_node *node)
{
    kit_linear_step next;
    if (!kit_read_linear_step(patch, node, &next))
        return "no step with a finite float constant follows";
    if (!kit_fits(next.constant, next.x))
        return "a constant may enlarge the data";
    if (graft_match_target_keeps(match, node))
        return "the step is part of a spelling that the target keeps";
    int64_t largest = MAX(so_far->largest, count_of(next.constant));
    if (joint_count(so_far->all.shift, next.constant) > (double)largest ||
        (next.scale && joint_count(so_far->all.scale, next.constant) > (double)largest))
        return "the constants vary along different axes";

    graft_dtype dtype = graft_value_dtype(next.constant);
    kit_linear_step scaled = followed_by(patch, so_far->all, (kit_linear_step){.scale = next.scale});
    if (scaled.shift &&
        !kit_all_within(scaled.shift, -kit_largest_movable_shift(dtype), kit_largest_movable_shift(dtype)))
        return "a large shift would drown the data";
    if (scaled.scale && !kit_all_representable(scaled.scale, dtype))
        return "the factor is out of the type's range";
    kit_linear_step all = followed_by(patch, scaled, (kit_linear_step){.shift = next.shift});
    all.x = so_far->length ? so_far->all.x : next.x;
    *so_far = (run){all, graft_node_output(node, 0), so_far->length + 1, largest};
    return NULL;
}

static graft_outcome fuse(graft_match *match, graft_patch *patch)
{
    const graft_node *first = graft_match_root(match);
    const graft_node *second = kit_only_reader(graft_node_output(first, 0));
    if (!graft_node_is(second, "Mul|Div|Add|Sub"))
        return graft_decline(match, "its result does not go to one linear step alone");
    if (!graft_value_constant(graft_node_input(second, 0)) && !graft_value_constant(graft_node_input(second, 1)))
        return graft_decline(match, "no step with a finite float constant follows");
    /* The commit would decline too, but only after the whole run had been merged once from each of its nodes. */
    KIT_DECLINE_ON(match, kit_check_no_discrete_reader(match, graft_node_output(first, 0)));
    run found = {0};
    kit_refusal reason = extend_run(match, patch, &found, first);
    while (!reason)
        reason = extend_run(match, patch, &found, kit_only_reader(found.end));
    if (found.length < 2)
        return graft_decline(match, "%s", reason);
    if (is_dequantized(found.all.x))
        return graft_decline(match, "runtimes know the steps as a dequantization");

    const graft_value *x = found.all.x;
    const graft_value *scaled = kit_scale_and_shift(patch, x, found.all.scale, NULL);
    const graft_value *shifted = kit_scale_and_shift(patch, scaled, NULL, found.all.shift);
    bool is_in_order = graft_node_is(first, "Mul") && graft_node_is(second, "Add");
    if (found.length == 2 && scaled != x && shifted != scaled &&
        (is_in_order || !graft_config_bool(graft_match_option(match, "reorder"))))
        return graft_decline(match, "it would still take two nodes");
    return graft_patch_replace(patch, found.end, shifted);
}

GRAFT_PASS_PLUGIN(
    "linear-sequence-fuse", .summary = "Merges a run of Mul and Add with constants into one of each",
    .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_HEEDS_TARGET,
    .rules = GRAFT_RULES(GRAFT_RULE("Mul|Div|Add|Sub(_, _:const) | Sub(_:const, _)", fuse)),
    .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "reorder", .type = GRAFT_OPTION_BOOL, .fallback = "false",
                                          .summary = "Also turns Add, Mul into Mul, Add, which saves no node")))
