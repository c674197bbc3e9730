#include "core/rewrite/dry-run.h"

struct attempt {
    graft_match match;
    const struct dry_run *dry_run;
    bool is_accepted;
};

static void keep_reason(void *reason, const graft_rule *rule G_GNUC_UNUSED, const graft_node *node G_GNUC_UNUSED,
                        int progress G_GNUC_UNUSED, const char *text)
{
    g_free(*(char **)reason);
    *(char **)reason = g_strdup(text);
}

static bool call_rule(void *data)
{
    struct attempt *attempt = data;
    const struct dry_run *dry_run = attempt->dry_run;
    graft_match *match = &attempt->match;
    /* Most attempts never get here, so they allocate nothing. */
    if (!match->called)
        match_init(match);
    match->called = true;
    match->patch.graph = match->root->graph;
    patch_reset(&match->patch);
    if (match->rule->rewrite(match, &match->patch) != GRAFT_REWRITTEN)
        patch_refuse(&match->patch, "the rule gives no reason");
    if (patch_is_sound(&match->patch))
        attempt->is_accepted = !dry_run->accepted || dry_run->accepted(match, dry_run->data);
    else
        graft_patch_commit(&match->patch); /* explains the refusal */
    return attempt->is_accepted || match->mistake;
}

bool dry_run_at(const struct dry_run *dry_run, const graft_node *node)
{
    if (!dry_run->reason && !dry_run->looks_ahead && !matcher_may_match(dry_run->rule->pattern, node))
        return false;
    graft_model *model = node_model(node);
    struct unknown_attr of_caller = model->unknown_attr;
    struct pass_run run = dry_run->run;
    run.rewrite_limit = 0;
    run.explain = dry_run->reason ? keep_reason : NULL;
    run.data = dry_run->reason;
    struct attempt attempt = {{.model = model, .run = &run, .root = node, .is_dry = true}, dry_run, false};
    graft_match *match = &attempt.match;
    match->matcher.found = call_rule;
    match->matcher.data = &attempt;
    match->matcher.looks_ahead = dry_run->looks_ahead;
    match_select_rule(match, dry_run->rule);
    matcher_run(&match->matcher, node);

    g_autofree char *miss = match->matcher.miss;
    if (dry_run->reason && (match->mistake || !match->called))
        keep_reason(dry_run->reason, NULL, NULL, 0, match->mistake ? match->mistake : miss);
    if (match->called)
        match_clear(match);
    model->unknown_attr = of_caller;
    return attempt.is_accepted;
}
