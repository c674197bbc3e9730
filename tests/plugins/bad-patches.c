/* Passes whose patches no model could take. Each matches Relu(n=Neg(x)). */
#include <graft/plugin.h>

static graft_outcome wrong_type(graft_match *match, graft_patch *patch)
{
    return graft_patch_replace_root(patch, graft_patch_unary(patch, "IsNaN", graft_match_value(match, "x")));
}

static graft_outcome wrong_operands(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    return graft_patch_replace_root(patch, graft_patch_binary(patch, "Add", x, graft_patch_unary(patch, "Shape", x)));
}

static graft_outcome cycle(graft_match *match, graft_patch *patch)
{
    return graft_patch_replace(patch, graft_match_value(match, "n"),
                               graft_patch_unary(patch, "Abs", graft_match_value(match, "")));
}

static graft_outcome removed_value(graft_match *match, graft_patch *patch)
{
    const graft_value *n = graft_match_value(match, "n");
    const graft_value *fresh = graft_patch_unary(patch, "Abs", graft_match_value(match, "x"));
    graft_patch_replace(patch, n, fresh);
    graft_patch_commit(patch);
    return graft_patch_replace(patch, fresh, n);
}

/* Keeps a value of a patch that was dropped, for the next match. */
static graft_outcome dropped_value(graft_match *match, graft_patch *patch)
{
    static const graft_value *kept;
    if (kept)
        return graft_patch_replace_root(patch, kept);
    kept = graft_patch_unary(patch, "Abs", graft_match_value(match, "x"));
    return graft_decline(match, "not yet");
}

static graft_outcome unknown_op(graft_match *match, graft_patch *patch)
{
    return graft_patch_replace_root(patch, graft_patch_unary(patch, "Rectify", graft_match_value(match, "x")));
}

static graft_outcome unknown_name(graft_match *match, graft_patch *patch)
{
    return graft_patch_replace_root(patch, graft_match_value(match, "z"));
}

#define PASS(rewrite_)                                                                                                 \
    (&(const graft_pass){                                                                                              \
        .size = sizeof(graft_pass), .name = #rewrite_, .rules = GRAFT_RULES(GRAFT_RULE("Relu(n=Neg(x))", rewrite_))})

GRAFT_PLUGIN(.name = "bad-patches", .passes = (const graft_pass *const[]){
                                        PASS(wrong_type), PASS(wrong_operands), PASS(cycle), PASS(removed_value),
                                        PASS(dropped_value), PASS(unknown_op), PASS(unknown_name), NULL})
