/* The one path by which a graph changes: check the patch, ask the hooks, apply it. */
#include "core/rewrite/commit/commit.h"
#include "core/rewrite/edit/edit.h"

static void ask_hooks(const struct commit *commit)
{
    graft_patch *patch = commit->patch;
    for (const struct commit_hook *hook = patch->match->run->hooks; hook->check && patch_is_sound(patch); hook++) {
        g_autofree char *reason = NULL;
        enum hook_verdict verdict = hook->check(commit, hook->data, &reason);
        if (verdict == HOOK_DECLINES)
            patch_refuse(patch, "%s", reason);
        if (verdict == HOOK_REFUTES) {
            graft_blame(patch->match, "%s", reason);
            patch->match->differs = true;
        }
    }
}

static bool try_to_commit(graft_patch *patch)
{
    g_autoptr(GPtrArray) placed = g_ptr_array_new();
    g_autoptr(GPtrArray) constants = g_ptr_array_new();
    g_autoptr(GPtrArray) reads = g_ptr_array_new();
    struct commit commit = {.patch = patch, .placed = placed, .constants = constants, .reads = reads};
    if (patch->edits)
        edits_check(&commit);
    else
        commit_check(&commit);
    ask_hooks(&commit);
    if (!patch_is_sound(patch))
        return false;
    if (match_ends_trial(patch->match))
        return false;
    if (patch->edits)
        return edits_apply(&commit);
    commit_apply(&commit);
    return true;
}

/* A patch that the user has asked for fails the pass. Any other is a refusal, for --explain. */
static void report_refusal(graft_patch *patch)
{
    graft_match *match = patch->match;
    const struct unknown_attr *unknown = &match->model->unknown_attr;
    const char *cause;
    graft_patch_outlook(patch, &cause);
    if (patch->task) {
        graft_fail(match, "%s: %s", patch->task, cause);
    } else if (patch->edits) {
        graft_fail(match, "%s", cause);
    } else if (patch->refusal) {
        match_explain(match, match->root, WHOLE_MATCH, patch->refusal);
    } else if (unknown->node && match_wants_reasons(match)) {
        g_autofree char *reason =
            g_strdup_printf("'%s' of %s is not known", unknown->name, graft_node_label(unknown->node));
        match_explain(match, match->root, WHOLE_MATCH, reason);
    }
}

bool graft_patch_commit(graft_patch *patch)
{
    struct pass_run *run = patch->match->run;
    bool committed = patch_is_sound(patch) && run->rewrites != run->rewrite_limit && try_to_commit(patch);
    run->rewrites += committed;
    if (!committed && !patch_is_sound(patch))
        report_refusal(patch);
    patch_reset(patch);
    return committed;
}
