/* Conditions that are negated, or tested twice:
 *
 *   Where(Not(c), a, b) = Where(c, b, a)
 *   Where(c, Where(c, a, _), b) = Where(c, a, Where(c, _, b)) = Where(c, a, b), if the shape stays
 *   Not(a < b) = a >= b, for integers: beside a NaN both comparisons are false */
#include <graft/kit/pass.h>

static graft_outcome swap_choices(graft_match *match, graft_patch *patch)
{
    graft_draft *where = KIT_DRAFT(patch, "Where", graft_match_value(match, "c"), graft_match_value(match, "b"),
                                   graft_match_value(match, "a"));
    return graft_patch_replace_root(patch, graft_draft_output(where, 0));
}

static graft_outcome choose_once(graft_match *match, graft_patch *patch)
{
    graft_draft *where = KIT_DRAFT(patch, "Where", graft_match_value(match, "c"), graft_match_value(match, "a"),
                                   graft_match_value(match, "b"));
    const graft_value *y = graft_draft_output(where, 0);
    if (!kit_same_shape(y, graft_node_output(graft_match_root(match), 0)))
        return graft_decline(match, "the operand that is never chosen may enlarge the result");
    return graft_patch_replace_root(patch, y);
}

static const char *opposite_of(const graft_node *test)
{
    if (graft_node_is(test, "Less"))
        return "GreaterOrEqual";
    if (graft_node_is(test, "Greater"))
        return "LessOrEqual";
    return graft_node_is(test, "LessOrEqual") ? "Greater" : "Less";
}

static graft_outcome opposite_comparison(graft_match *match, graft_patch *patch)
{
    const graft_node *test = graft_match_node(match, "test");
    const graft_value *a = graft_match_value(match, "a"), *b = graft_match_value(match, "b");
    if (!graft_dtype_is_integer(graft_value_dtype(a)))
        return graft_decline(match, "an operand may be NaN");
    return graft_patch_replace_root(patch, graft_patch_binary(patch, opposite_of(test), a, b));
}

GRAFT_PASS_PLUGIN(
    "condition-chains", .summary = "Removes a Not before Where or after a comparison, and a repeated test",
    .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
    .rules = GRAFT_RULES(GRAFT_RULE("Where(Not(c):shared, a, b)", swap_choices),
                         GRAFT_RULE("Where(c, Where(c, a, _):shared, b) | Where(c, a, Where(c, _, b):shared)",
                                    choose_once),
                         GRAFT_RULE("Not(test=Less|Greater|LessOrEqual|GreaterOrEqual(a, b))", opposite_comparison)))
